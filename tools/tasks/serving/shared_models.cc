#include "weft/tools/tasks/serving/shared_models.h"

#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/serving/independence.h"

namespace weft::tasks {
namespace {

// A larger batch gains little speed, and makes its first caller wait longer.
constexpr double kMostJoinedRows = 64;
constexpr double kMostJoinedFloats = 1 << 21;
constexpr double kMostJoinedTokens = 2048;

}  // namespace

SharedModel::SharedModel(Model model, Traffic& traffic)
    : model_(std::move(model)),
      joins_(has_independent_rows(model_)),
      batcher_(traffic, std::bind_front(&SharedModel::run_joined, this)) {}

NamedTensors SharedModel::run(const NamedTensors& inputs) {
  const int64_t rows = common_rows(inputs);
  // The default of an input that is left out may have one row for all.
  if (!joins_ || rows < 1 || inputs.size() != model_.graph().inputs().size())
    return batcher_.run(inputs, "", 1);
  std::string key;
  double share = static_cast<double>(rows) / kMostJoinedRows;
  for (const auto& [name, tensor] : inputs) {
    key += join_text(name.size(), ':', name, tensor.dtype(), tensor.shape().with_size(0, 0));
    share =
        std::max(share, static_cast<double>(tensor.num_elements()) /
                            (is_floating(tensor.dtype()) || tensor.rank() > 2 ? kMostJoinedFloats
                                                                              : kMostJoinedTokens));
  }
  return batcher_.run(inputs, std::move(key), share);
}

std::vector<NamedTensors> SharedModel::run_joined(
    const std::vector<const NamedTensors*>& calls) const {
  if (calls.size() == 1) return {model_.run(*calls[0])};
  NamedTensors inputs;
  for (const std::string& name : calls[0]->names()) {
    std::vector<Tensor> parts(calls.size());
    std::ranges::transform(calls, parts.begin(),
                           [&](const NamedTensors* call) { return call->at(name); });
    inputs.set(name, join_rows(parts));
  }
  const NamedTensors outputs = model_.run(inputs);
  std::vector<NamedTensors> results;
  for (int64_t row = 0; const NamedTensors* call : calls) {
    const int64_t first = std::exchange(row, row + common_rows(*call));
    results.push_back(rows_of(outputs, first, row));
  }
  return results;
}

SharedTextModel::SharedTextModel(TextModel model, Traffic& traffic)
    : model_(std::move(model)),
      on_tensors_(model_.model(), traffic),
      batcher_(traffic, std::bind_front(&SharedTextModel::run_joined, this)) {}

Tensor SharedTextModel::run(const Texts& texts) {
  double tokens = 0;
  for (const EncodedText& text : texts) tokens += static_cast<double>(text.ids.size());
  return batcher_.run(texts, "", on_tensors_.joins() ? tokens / kMostJoinedTokens : 1);
}

std::vector<Tensor> SharedTextModel::run_joined(const std::vector<const Texts*>& calls) const {
  Texts texts;
  for (const Texts* call : calls) texts.insert(texts.end(), call->begin(), call->end());
  const Tensor outputs = model_.run(texts);
  std::vector<Tensor> results;
  for (int64_t row = 0; const Texts* call : calls) {
    const int64_t first = std::exchange(row, row + std::ssize(*call));
    results.push_back(outputs.rows(first, row));
  }
  return results;
}

}  // namespace weft::tasks
