// A model's results against a reference, such as another framework's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

struct Reference {
  /// By the names of the model's tensors.
  NamedTensors arrays;
  /// What to compute: the outputs that were asked for, and the inner tensors that the file names.
  std::vector<std::string> outputs;
  Notes notes;
};

/// Reads an .npz file of arrays by name, or the .npy file of one output. With `outputs`, only those
/// are compared. Throws InvalidArgument for a name that the model lacks, or if nothing is left.
Reference read_reference(const ComputationGraph& model, const std::filesystem::path& path,
                         const std::vector<std::string>& outputs = {});

/// An element may be off by absolute + relative * |expected|. If neither is set, it may be off by
/// 1e-4 of the largest expected magnitude, or 2e-3 for 16-bit floats. Integers must be equal.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
};

struct Comparison {
  /// The names of the arrays that have another shape, or an element beyond the tolerance.
  std::vector<std::string> differing;
  /// The worst element of each array, as a table for people.
  std::string table;
};

Comparison compare(const NamedTensors& outputs, const NamedTensors& expected,
                   const Tolerance& tolerance = {});

}  // namespace weft::tasks
