#include "weft/graph/evaluation/internal/predictions.h"

#include <algorithm>
#include <numeric>

#include "weft/graph/internal/names.h"
#include "weft/graph/internal/settings.h"
#include "weft/graph/internal/text_table.h"
#include "weft/graph/training/internal/trainer_core.h"

namespace weft::internal {

std::string labelled_output(const ComputationGraph& graph, const DataSource& data) {
  if (data.size() <= 0) throw InvalidArgument("there are no examples to evaluate on");
  const int64_t first = 0;
  const NamedTensors labels = read_rows(data, {&first, 1}, Random(0)).labels;
  if (labels.size() != 1) {
    throw InvalidArgument("one set of labels can be measured at a time, but the data has ",
                          quoted_list(labels.names()));
  }
  const std::vector<std::string> outputs = names_of(graph.outputs());
  const std::string& name = labels.begin()->name;
  if (name.empty() && outputs.size() == 1) return outputs[0];
  if (std::ranges::count(outputs, name) == 0) {
    throw InvalidArgument("name the labels for one of the outputs ", quoted_list(outputs));
  }
  return name;
}

void for_each_prediction(const Model& model, const DataSource& data, int64_t batch_size,
                         const PredictionVisitor& visit) {
  require_at_least("batch_size", batch_size, 1);
  const std::string output = labelled_output(model.graph(), data);
  for (int64_t first = 0; first < data.size(); first += batch_size) {
    std::vector<int64_t> rows(std::min(batch_size, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    with_context([&] { return join_text("the batch that starts at row ", first); },
                 [&] {
                   const Batch batch = read_rows(data, rows, Random(0).fork(first));
                   const Model::MaskedOutputs results = model.run_with_masks(batch.inputs);
                   const Tensor* mask = results.masks.find(output);
                   visit(results.outputs.at(output), batch.labels.begin()->tensor,
                         mask ? std::optional(*mask) : std::nullopt);
                 });
  }
}

std::vector<uint8_t> presence(const std::optional<Tensor>& mask, const Shape& examples) {
  if (!mask) return std::vector<uint8_t>(examples.num_elements(), 1);
  if (mask->shape() != examples) {
    throw InvalidArgument("the mask is ", describe(*mask), ", but the examples are ", examples);
  }
  return mask->cast(DType::Bool).to_vector<uint8_t>();
}

}  // namespace weft::internal
