// Generator: text from a language model.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/runtime/model.h"
#include "weft/serialization/data/tokenizer.h"

namespace weft::tasks {

/// What is unset is as the model's makers chose it, and else greedy.
struct GenerationOptions {
  int64_t max_tokens = 512;
  /// 0 always takes the likeliest token.
  std::optional<double> temperature;
  /// Draws among so many of the likeliest, or with 0 among all.
  std::optional<int64_t> top_k;
  /// And of those, among the fewest whose chances reach this sum.
  std::optional<double> top_p;
  /// Above 1, makes the tokens so far less likely, those of the prompt too.
  std::optional<double> repetition_penalty;
  /// Without one, each call draws others.
  std::optional<uint64_t> seed;
  /// The text ends before the first of these.
  std::vector<std::string> stop;
  /// Applies no chat template to a prompt, and obeys the special tokens that it spells.
  bool raw = false;
  /// Is called after each token with the new text, which is whole characters and may be empty. To
  /// return false cancels the rest.
  std::function<bool(std::string_view)> on_text;
};

struct Generation {
  enum class End : uint8_t {
    /// The model or a stop string ended it.
    Stop,
    /// It reached `max_tokens`, or all that the model takes.
    Length,
    Cancelled,
  };

  std::string text;
  End end = End::Stop;
  std::vector<int64_t> prompt_token_ids;
  /// With the one that ended it.
  std::vector<int64_t> token_ids;
  /// Of the prompt's tokens that it had not read before, and of the tokens after the first. 0 if
  /// there were none.
  double prefill_tokens_per_second = 0;
  double decode_tokens_per_second = 0;
};

/// One object, with the names of the fields for keys.
std::string to_json(const Generation& generation);

/// It remembers the tokens of its last call, and a prompt that starts with them costs only the
/// rest. One thread at a time. A copy shares the weights, and goes on by itself.
class Generator {
 public:
  /// Throws InvalidArgument unless it is a language model with a tokenizer.
  explicit Generator(const ComputationGraph& model, const ModelOptions& options = {});

  // These throw TooLong for a prompt that leaves no room.

  /// Answers it as a user's message, if the model has a chat template. Otherwise continues it.
  Generation generate(std::string_view prompt, const GenerationOptions& options = {});
  /// The assistant's next message.
  Generation reply(const std::vector<ChatMessage>& messages, const GenerationOptions& options = {});
  /// Continues a text, whether or not the model chats.
  Generation complete(std::string_view text, const GenerationOptions& options = {});
  Generation complete(std::vector<int64_t> tokens, const GenerationOptions& options = {});

  bool has_chat_template() const;
  const Tokenizer& tokenizer() const;

 private:
  struct Shared;

  Generation run(std::vector<int64_t> tokens, bool continues_text,
                 const GenerationOptions& options);
  /// The scores of the token that follows these.
  Tensor scores_after(std::span<const int64_t> tokens);

  std::shared_ptr<const Shared> shared_;
  /// Empty for an imported model without a past, which reads all tokens again for each.
  std::optional<Runner> runner_;
  std::vector<int64_t> read_;
};

}  // namespace weft::tasks
