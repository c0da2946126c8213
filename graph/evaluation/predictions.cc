#include "weft/graph/evaluation/predictions.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "weft/core/text/wording.h"
#include "weft/graph/logits.h"
#include "weft/graph/lowering.h"
#include "weft/graph/names.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/settings.h"
#include "weft/graph/training/trainer_core.h"
#include "weft/ops/ir/op.h"

namespace weft::internal {

std::string labelled_output(const ComputationGraph& graph, const DataSource& data,
                            const EvaluationOptions& options) {
  if (data.size() <= 0) throw InvalidArgument("there are no examples to evaluate on");
  const int64_t first = 0;
  const NamedTensors labels = read_rows(data, {&first, 1}, Random(0)).labels;
  const std::vector<std::string> outputs = names_of(graph.outputs());
  const bool is_only = labels.size() == 1;
  if (is_only && labels.begin()->name.empty() && outputs.size() == 1 && options.output.empty())
    return outputs[0];
  std::string name = options.output.empty() && is_only ? labels.begin()->name : options.output;
  if (std::ranges::count(outputs, name) == 0 || (!is_only && labels.find(name) == nullptr)) {
    throw InvalidArgument("set `output` to one of ", text::quoted_list(outputs),
                          " that has labels among ", text::quoted_list(labels.names()));
  }
  return name;
}

Activation final_squash(const ComputationGraph& graph, const std::string& output) {
  FunctionBuilder builder(lower(graph.data(), {}));
  const Function& function = builder.function();
  const Value result = builder.value(find_port(function.outputs, Role::Data, output)->value);
  if (logits_behind(result, "sigmoid")) return Activation::Sigmoid;
  if (!logits_behind(result, "softmax")) return Activation::Identity;
  // One op is both kinds. Of those that the result comes from, the last is the one just found.
  std::set<ValueId> sources = {result.id()};
  const auto is_source = [&](ValueId value) { return sources.contains(value); };
  for (auto node = function.nodes.rbegin();; ++node) {
    if (std::ranges::none_of(node->results, is_source)) continue;
    if (node->op->name == "softmax") {
      return node->attributes.integer("logarithmic") != 0 ? Activation::LogSoftmax
                                                          : Activation::Softmax;
    }
    sources.insert(node->inputs.begin(), node->inputs.end());
  }
}

void for_each_prediction(const Model& model, const DataSource& data,
                         const EvaluationOptions& options, const PredictionVisitor& visit) {
  const int64_t batch_size = options.batch_size;
  require_at_least("batch_size", batch_size, 1);
  const std::string output = labelled_output(model.graph(), data, options);
  const UsualLayout usual(model.graph(), output);
  for (int64_t first = 0; first < data.size(); first += batch_size) {
    std::vector<int64_t> rows(std::min(batch_size, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    with_context([&] { return join_text("the batch that starts at row ", first); },
                 [&] {
                   const Batch batch = read_rows(data, rows, Random(0).fork(first));
                   const Model::MaskedOutputs results = model.run_with_masks(batch.inputs);
                   const Tensor* mask = results.masks.find(output);
                   visit(usual(results.outputs.at(output)),
                         usual(batch.labels.size() == 1 ? batch.labels.begin()->tensor
                                                        : batch.labels.at(output)),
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
