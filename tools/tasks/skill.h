// How well a model does on a sample, for settling what its file leaves unsaid.
//
// A skill goes from 0, no better than always giving one answer, to 1, never wrong.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/examples.h"

namespace weft::tasks {

struct Skill {
  double value = 0;
  /// In the order for which it holds.
  std::vector<std::string> class_names;
};

/// With `may_reorder`, the class names take another order if the model plainly follows that.
Skill measure_skill(const ComputationGraph& graph, const Examples& examples, bool may_reorder);

struct Features {
  Tensor values;
  std::vector<int64_t> classes;
};

/// That tensor of the graph for some of the pictures, and their classes.
Features sample_features(const ComputationGraph& graph, const std::string& tensor,
                         const ImagePreprocessing& image, const Examples& examples,
                         int64_t most = 96);

/// How well they tell the classes apart by the nearest mean.
double separation_skill(const Features& sample);

}  // namespace weft::tasks
