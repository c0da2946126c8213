#include "weft/tools/tasks/text_model.h"

#include <algorithm>

#include "weft/graph/editing/text_models.h"
#include "weft/tools/tasks/text/by_length.h"

namespace weft::tasks {

ComputationGraph for_whole_texts(const ComputationGraph& model) {
  using namespace internal;
  if (has_row_per_text(model)) return model;
  if (std::ranges::count(model.outputs(), kSentenceVector, &NamedType::name) > 0)
    return model.with_outputs({kSentenceVector});
  const auto& [name, type] = model.outputs()[0];
  if (type.rank() != 3 || !model.metadata().class_names.empty()) {
    throw Unsupported(
        "the output '", name,
        "' has a result for each token, and texts get one each; give `.outputs` the name '",
        kHiddenStates, "' for a vector, or give the model arrays of tokens");
  }
  return with_pooling(model);
}

TextModel::TextModel(const ComputationGraph& model, const TextOptions& text,
                     const ModelOptions& options)
    : model_(for_whole_texts(model), options), encoder_(model_.graph(), text) {}

Tensor TextModel::run(const std::vector<std::string>& texts) const {
  std::vector<EncodedText> encoded;
  encoded.reserve(texts.size());
  for (const std::string& text : texts)
    encoded.push_back(with_context([&] { return join_text("text ", encoded.size()); },
                                   [&] { return encoder_.encode(text); }));
  return run(encoded);
}

Tensor TextModel::run(std::span<const EncodedText> texts) const {
  const auto& [output, type] = graph().outputs()[0];
  if (texts.empty())
    return Tensor::zeros(type.dtype, type.rank() == 1 ? Shape{0} : Shape{0, type[1].number()});
  std::vector<int64_t> lengths;
  for (const EncodedText& text : texts) {
    if (text.ids.empty()) throw InvalidArgument("text ", lengths.size(), " is empty");
    lengths.push_back(encoder_.length_of(text));
  }
  const auto run_rows = [&](std::span<const int64_t> rows, int64_t) {
    std::vector<EncodedText> batch(rows.size());
    std::ranges::transform(rows, batch.begin(), [&](int64_t row) { return texts[row]; });
    return model_.run(encoder_.inputs(batch));
  };
  return run_by_length(lengths, graph().inputs()[0].type[0] == 1 ? 1 : 0, run_rows).at(output);
}

}  // namespace weft::tasks
