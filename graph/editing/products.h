// The matrix products of a graph that can take a low-rank adapter.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/graph/graph_data.h"

namespace weft::internal {

struct AdaptableProduct {
  /// Its weight, which only such products read, or else its one vertex.
  std::string name;
  std::vector<std::string> vertices;
  int64_t in = 0;
  int64_t out = 0;
  /// Whether the matrix is [out, in], and not [in, out].
  bool has_output_rows = false;
  /// What 1 in the matrix stands for. It is not 1 where the matrix holds whole steps, and later
  /// vertices apply their scale.
  double unit = 1;
  /// Where the matrix is a constant and no weight: its elements.
  std::function<Tensor()> constant;
};

/// In the order of their vertices. Adapters that the graph has are passed over.
std::vector<AdaptableProduct> find_adaptable_products(GraphData graph);

}  // namespace weft::internal
