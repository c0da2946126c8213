// weft's side of read_csv.py: from a file to batches of a model's input, as `weft run` reads them.
#include <fstream>

#include "bench/harness/serve.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/data/examples.h"

namespace {

using namespace weft;

constexpr const char* kPath = "table.csv";

/// A graph for every column but "y". It leaves numbers as they are, so that they can be compared.
ComputationGraph graph_for_table() {
  Metadata metadata = Examples(kPath, {.target = "y"}).fit_metadata();
  TablePreprocessing table = metadata.table.value_or(TablePreprocessing{});
  for (TableColumn& column : table.columns) column = {column.name, column.categories};
  metadata.table = table;
  GraphBuilder g;
  const auto features = g.input("features", {"batch", table.num_features()});
  return g.build({g.add("same", ActivationVertex{}, features)}, {.metadata = metadata});
}

bench::Contender prepare(const NamedTensors& inputs) {
  const Tensor& text = inputs.at("text");
  std::ofstream(kPath).write(static_cast<const char*>(text.data()), text.num_bytes());
  const ComputationGraph graph = graph_for_table();

  std::vector<float> all;
  InputReader reader(graph, {kPath});
  while (const auto batch = reader.next()) {
    const auto values = batch->inputs.at("features").values<float>();
    all.insert(all.end(), values.begin(), values.end());
  }
  const auto read = [graph] {
    for (InputReader timed(graph, {kPath}); timed.next();) {
    }
  };
  return {read, {{"features", Tensor::of({std::ssize(all)}, all)}}};
}

}  // namespace

int main() {
  return bench::serve(
      {{"decimals", prepare}, {"integers", prepare}, {"mixed", prepare}, {"european", prepare}});
}
