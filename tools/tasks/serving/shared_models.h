// Models that join the calls of several threads, where their rows are independent.
#pragma once

#include "weft/tools/tasks/serving/batcher.h"
#include "weft/tools/tasks/text_model.h"

namespace weft::tasks {

class SharedModel {
 public:
  SharedModel(Model model, Traffic& traffic);

  NamedTensors run(const NamedTensors& inputs);
  bool joins() const { return joins_; }

 private:
  std::vector<NamedTensors> run_joined(const std::vector<const NamedTensors*>& calls) const;

  Model model_;
  bool joins_;
  Batcher<NamedTensors, NamedTensors> batcher_;
};

class SharedTextModel {
 public:
  using Texts = std::vector<EncodedText>;

  SharedTextModel(TextModel model, Traffic& traffic);

  Tensor run(const Texts& texts);
  const TextModel& model() const { return model_; }
  /// For texts that are padded already.
  SharedModel& on_tensors() { return on_tensors_; }

 private:
  std::vector<Tensor> run_joined(const std::vector<const Texts*>& calls) const;

  TextModel model_;
  SharedModel on_tensors_;
  Batcher<Texts, Tensor> batcher_;
};

}  // namespace weft::tasks
