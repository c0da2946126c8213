// Service: one model that answers many callers at once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/tools/tasks/generator.h"
#include "weft/tools/tasks/prediction.h"

namespace weft::tasks {

/// Any number of threads may use one, and copies share it. Calls that come together run as one
/// batch, if the model treats each row by itself and is not quantised, so that only rounding can
/// differ. A call that fails does so alone. Only a few calls compute at a time, and the rest wait.
class Service {
 public:
  struct Counts {
    /// Of both kinds of `run`, and of the batches of `predict`.
    int64_t calls = 0;
    /// What those were joined into.
    int64_t batches = 0;
  };
  using Ask = std::function<Generation(Generator&)>;

  /// It lifts a batch size that is fixed at 1, and makes the first call.
  explicit Service(ComputationGraph model, const TextOptions& text = {},
                   const ModelOptions& options = {});

  const ComputationGraph& graph() const;
  /// Whether it is a language model with a tokenizer.
  bool generates() const;
  Counts counts() const;

  /// As `Model::run`.
  NamedTensors run(const NamedTensors& inputs) const;

  /// As for TextModel. These throw InvalidArgument for a model without a tokenizer.
  const TextEncoder& encoder() const;
  Tensor run(const std::vector<EncodedText>& texts) const;

  /// What `write_predictions` gives in JSON lines, for a file with this content. Of the options,
  /// `outputs` and `compile` are not heeded. Throws InvalidArgument past 100,000 rows, or 4,000,000
  /// numbers of results.
  std::string predict(std::string_view content, PredictionOptions options = {}) const;

  /// Calls `ask` with a Generator that no other caller has meanwhile.
  Generation generate(const Ask& ask) const;
  /// Throws what `generate` would throw before its first token, and computes nothing.
  void check(const Ask& ask) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weft::tasks
