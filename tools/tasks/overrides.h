// Preprocessing and class names, in place of those that a model stores.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::tasks {

/// What is left unset stays as the model has it. graph/metadata.h gives the meaning of each.
struct Overrides {
  enum class Preset : uint8_t {
    /// `imagenet_preprocessing()`, with both lengths in proportion if the model fixes another size.
    ImageNet,
    /// A centre crop, and pixels / 255.
    Plain,
  };

  /// The other settings for pictures apply on top of it.
  std::optional<Preset> preset;
  /// Give both or neither.
  int64_t height = 0;
  int64_t width = 0;
  int64_t shorter_side = 0;
  std::optional<ImagePreprocessing::Fit> fit;
  std::optional<ImagePreprocessing::Filter> filter;
  std::optional<double> scale;
  std::vector<double> mean;
  std::vector<double> deviation;
  bool bgr = false;

  std::vector<std::string> class_names;

  /// For a model that takes a table.
  std::optional<TablePreprocessing::Gap> missing;
  std::optional<TablePreprocessing::Gap> unknown_category;
};

/// Throws InvalidArgument for a size that the model does not take, or for another number of class
/// names than it has scores.
ComputationGraph with_overrides(ComputationGraph model, const Overrides& overrides);

/// Reads a file with one name per line. A number and a tab may stand before each.
std::vector<std::string> read_class_names(const std::filesystem::path& path);

}  // namespace weft::tasks
