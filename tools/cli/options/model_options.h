// The flags that say how a model takes pictures, and what its classes are called.
#pragma once

#include <cstdint>
#include <string>

#include "tools/cli/command.h"
#include "weft/graph/computation_graph.h"

namespace weft::cli {

class MetadataFlags {
 public:
  void attach(Command& command);

  /// Overrides what the graph stores, as far as flags were given.
  void apply(ComputationGraph& graph) const;

 private:
  bool describes_pictures() const;
  ImagePreprocessing pictures(const ComputationGraph& graph) const;

  std::string preset_;
  std::string size_;
  int64_t shorter_side_ = 0;
  std::string fit_;
  std::string filter_;
  std::string scale_;
  std::string mean_;
  std::string deviation_;
  bool bgr_ = false;
  std::string classes_;
};

/// ImageNet's preprocessing, with the crop kept in proportion if the graph fixes another size.
ImagePreprocessing imagenet_for(const ComputationGraph& graph);

/// Whether these names suit the graph's first output. One score stands for the second of two.
bool fits_first_output(const std::vector<std::string>& class_names, const ComputationGraph& graph);

/// Throws UsageError unless the name ends in .weft or .onnx, and IoError if it cannot be written.
void require_model_name(const std::string& path);

}  // namespace weft::cli
