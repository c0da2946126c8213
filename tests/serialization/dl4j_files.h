// Writes small files as Deeplearning4j's ModelSerializer does.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "weft/graph/computation_graph.h"

namespace weft::test {

/// As Java's DataOutputStream writes them.
std::string java_string(const std::string& text);
std::string big_endian(const Tensor& tensor);
/// An ND4J array [1, count] of f16, f32 or f64.
std::string nd4j_row(const std::vector<double>& values, DType dtype = DType::F32);
/// What starts a normalizer.bin of that type.
std::string normalizer_header(const std::string& type);

// JSON, in which ' stands for ".

/// An object of one of Deeplearning4j's classes.
std::string object(const std::string& type, const std::string& fields = "");
/// A MultiLayerNetwork.
std::string sequence_of(const std::vector<std::string>& layers);

class Dl4jFile : public testing::Test {
 protected:
  using Entries = std::map<std::string, std::string>;

  static Entries entries_of(std::string configuration, const std::vector<double>& parameters);
  std::filesystem::path zip(const Entries& entries) const;
  /// `others` add to the two usual entries, or replace them.
  ComputationGraph imported(const std::string& configuration, const std::vector<double>& parameters,
                            Entries others = {}) const;

  const ScratchFolder folder_;
};

}  // namespace weft::test
