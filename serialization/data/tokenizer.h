// Tokenizer: text to token ids and back, as a tokenizer.json says.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/chat_template.h"

namespace weft {

/// The most bytes of one text.
inline constexpr size_t kMostTextBytes = size_t{16} << 20;

struct EncodingOptions {
  /// Adds what the model expects around a text, such as [CLS] and [SEP].
  bool adds_frame = true;
  /// Takes a special token that the text spells for that token. Otherwise it is just letters.
  bool raw = false;
};

struct FramedTokens {
  std::vector<int64_t> ids;
  /// For each, BERT's `token_type_ids`.
  std::vector<int64_t> types;
};

/// It neither pads nor cuts, whatever the file says. Any number of threads may use one, and copies
/// share it.
class Tokenizer {
 public:
  /// The one that the model stores. Throws InvalidArgument if it has none.
  explicit Tokenizer(const ComputationGraph& model);
  /// These throw FormatError, and Unsupported for a part that weft lacks.
  static Tokenizer from_json(std::string_view json);
  static Tokenizer from_file(const std::filesystem::path& path);

  /// Throws InvalidArgument unless the text is UTF-8.
  std::vector<int64_t> encode(std::string_view text, const EncodingOptions& options = {}) const;
  /// Adds no frame, and obeys only the special tokens that the template wrote.
  std::vector<int64_t> encode(const ChatText& chat) const;
  /// Frames the ids of a text, or of a pair.
  FramedTokens frame(std::span<const int64_t> first,
                     std::optional<std::span<const int64_t>> second = {}) const;

  /// Leaves out ids that stand for nothing. A broken character becomes U+FFFD.
  std::string decode(std::span<const int64_t> ids, bool keeps_special = false) const;

  /// One more than the largest id.
  int64_t size() const;
  std::optional<int64_t> find(std::string_view token) const;

 private:
  struct State;
  explicit Tokenizer(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace weft
