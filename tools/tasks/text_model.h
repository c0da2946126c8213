// TextModel: a vector or class scores for each text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/graph/runtime/model.h"
#include "weft/serialization/data/text_input.h"

namespace weft::tasks {

/// The model with an output that has one row for each text. A classifier stays as it is, and the
/// hidden states of an encoder are pooled. Throws Unsupported for a model that labels each token.
ComputationGraph for_whole_texts(const ComputationGraph& model);

/// Any number of threads may use one, and copies share it.
class TextModel {
 public:
  explicit TextModel(const ComputationGraph& model, const TextOptions& text = {},
                     const ModelOptions& options = {});

  /// The first output of `for_whole_texts`, in the order of the texts. It batches them by length.
  /// An error names the position of its text.
  Tensor run(const std::vector<std::string>& texts) const;
  /// The same for what `encoder` gave, which may be pairs.
  Tensor run(std::span<const EncodedText> texts) const;

  const TextEncoder& encoder() const { return encoder_; }
  const Model& model() const { return model_; }
  const ComputationGraph& graph() const { return model_.graph(); }

 private:
  Model model_;
  TextEncoder encoder_;
};

}  // namespace weft::tasks
