#include "weft/tools/tasks/text/text_training.h"

#include <algorithm>

#include "weft/graph/editing/lora.h"
#include "weft/graph/editing/products.h"
#include "weft/graph/editing/text_models.h"
#include "weft/graph/wiring.h"
#include "weft/tools/tasks/stored_table.h"

namespace weft::tasks {

int64_t language_batch_size(const DataSource& data) {
  int64_t longest = 1;
  for (int64_t row = 0; row < data.size(); ++row) longest = std::max(longest, data.length(row));
  return std::clamp<int64_t>(1024 / longest, 1, 8);
}

ComputationGraph adapted_to_text(ComputationGraph model, const Examples& examples,
                                 AdaptationOptions& options) {
  using namespace internal;
  require_tokenizer(model);
  if (options.features.empty() &&
      (!has_row_per_text(model) || model.outputs()[0].name == kSentenceVector)) {
    // A vector of length 1 is too faint for a fresh layer to learn from quickly.
    if (!has_row_per_text(model) || tensors_of(model).contains(kHiddenStates))
      model = with_pooling(model, false);
    options.features = kSentenceVector;
  }
  Metadata metadata = model.metadata();
  Metadata fitted = examples.fit_metadata();
  metadata.text->columns = std::move(fitted.text->columns);
  if (!metadata.table || options.new_head || !options.features.empty()) {
    metadata.table = std::move(fitted.table);
    forget_target_scales(metadata);
  }
  // transformers calls the classes so when nobody has named them.
  if (!metadata.class_names.empty() && metadata.class_names[0] == "LABEL_0" &&
      examples.class_names() != metadata.class_names)
    metadata.class_names.clear();
  model.set_metadata(std::move(metadata));
  return model;
}

ComputationGraph with_adapters(const Adapted& model, const TrainingOptions& options) {
  const ComputationGraph& graph = model.graph;
  LoraOptions lora = {options.lora_patterns, options.lora_rank,
                      options.lora_alpha.value_or(2.0 * static_cast<double>(options.lora_rank)),
                      options.seed};
  if (lora.patterns.empty()) {
    std::vector<internal::AdaptableProduct> products =
        internal::find_adaptable_products(graph.data());
    if (!products.empty() && (products.back().vertices[0] == model.head ||
                              (internal::is_language_model(graph) &&
                               graph.outputs()[0].type[-1] == products.back().out)))
      products.pop_back();
    if (products.empty()) throw UsageError("`.lora_rank` needs a model with dense layers");
    for (const internal::AdaptableProduct& product : products)
      lora.patterns.push_back(product.name);
  }
  ComputationGraph adapted = add_lora(graph, lora);
  if (!model.head.empty()) adapted.unfreeze(model.head);
  return adapted;
}

}  // namespace weft::tasks
