// What the handles stand for, and how arguments become weft's own types.
#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "tools/c/exclusive.h"
#include "tools/c/handles.h"
#include "weft/graph/runtime/model.h"

// NOLINTBEGIN(readability-identifier-naming): weft_c.h names these.
struct weft_graph {
  static constexpr const char* kName = "weft_graph";
  weft_graph(weft::ComputationGraph described);

  weft::ComputationGraph graph;
  weft_description description;
  // What that points to.
  std::deque<std::vector<int64_t>> shapes;
  std::vector<weft_tensor> ports;
  std::vector<const char*> class_names;
  /// It is made when it is first asked for.
  std::string json;
  std::mutex json_mutex;
};

struct weft_results {
  static constexpr const char* kName = "weft_results";
  weft::NamedTensors tensors;
};
// NOLINTEND(readability-identifier-naming)

namespace weft::c {

/// weft_c.h leaves 0 unused, so that a forgotten `dtype` is found.
inline int32_t number_of(DType dtype) { return static_cast<int32_t>(dtype) + 1; }

NamedTensors view_all(const weft_tensor* tensors, size_t count, const char* name);
ModelOptions model_options(const weft_model_options* given);

}  // namespace weft::c
