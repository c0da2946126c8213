// From texts to a model's inputs, by the tokenizer that it stores.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/serialization/data/tokenizer.h"

namespace weft {

/// How a file holds its texts.
enum class TextLayout : uint8_t { Lines, JsonLines, Table };

struct TextOptions {
  /// The column of a table that holds the text, or the two that hold a pair. By default those that
  /// the model was trained on.
  std::vector<std::string> columns;
  /// If positive, a lower limit than the model's own.
  int64_t max_tokens = 0;
  /// Cuts the end off a text that is too long, or off the longer of a pair. Otherwise it is
  /// refused.
  bool truncates = false;
  /// As in EncodingOptions.
  bool raw = false;
  /// By default the extension tells, since any content could be lines of text.
  std::optional<TextLayout> layout;
};

/// A text has more tokens than the model takes.
class TooLong : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

struct EncodedText : FramedTokens {
  bool was_cut = false;
};

/// Any number of threads may use one.
class TextEncoder {
 public:
  /// Throws InvalidArgument if the model has no tokenizer, or needs more than `input_ids`,
  /// `attention_mask`, `token_type_ids` and `position_ids`.
  explicit TextEncoder(const ComputationGraph& model, TextOptions options = {});

  /// Throws TooLong.
  EncodedText encode(std::string_view text, std::optional<std::string_view> second = {}) const;
  /// The inputs for one batch. The rows are padded at their ends, to at least `length`.
  NamedTensors inputs(std::span<const EncodedText> texts, int64_t length = 0) const;
  /// The length that a text must be padded to when it is alone.
  int64_t length_of(const EncodedText& text) const;

  const Tokenizer& tokenizer() const { return tokenizer_; }
  int64_t max_tokens() const { return options_.max_tokens; }

 private:
  Tokenizer tokenizer_;
  TextOptions options_;
  std::vector<NamedType> inputs_;
  std::string prefix_;
  bool lower_case_ = false;
  int64_t padding_ = 0;
  /// 0 if the model takes any.
  int64_t fixed_length_ = 0;
  bool is_blind_to_padding_ = false;
};

}  // namespace weft
