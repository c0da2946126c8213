// Decides whether each output is shown as classes or as values.
#pragma once

#include "weft/serialization/data/input_reader.h"
#include "weft/tools/tasks/results/writer.h"

namespace weft::tasks {

struct PresentationOptions {
  DataKind kind = DataKind::Arrays;
  bool has_several_inputs = false;
  std::string id_column;
  /// 0 if the user did not ask for classes.
  int64_t top = 0;
  int64_t default_top = 1;
  bool values_only = false;
};

/// For `outputs`, which are tensors of `graph`. An output is shown as classes if the graph
/// names them, the first if it is given pictures, and any output of the form [rows, classes] if
/// `top` is set.
Presentation present(const ComputationGraph& graph, const std::vector<NamedType>& outputs,
                     const PresentationOptions& options);

}  // namespace weft::tasks
