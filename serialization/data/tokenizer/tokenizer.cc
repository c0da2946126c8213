#include "weft/serialization/data/tokenizer.h"

#include <algorithm>
#include <map>
#include <mutex>

#include <xxhash.h>

#include "weft/core/text/unicode.h"
#include "weft/graph/editing/text_models.h"
#include "weft/serialization/data/tokenizer/added_tokens.h"
#include "weft/serialization/data/tokenizer/frames.h"
#include "weft/serialization/io/descriptor.h"

namespace weft {

using namespace internal;

namespace {

WordModel make_word_model(const JsonFields& fields, TokenTable& vocabulary) {
  // Older files leave the type to be told from the fields.
  const std::string type = fields.text("type", fields.has("merges")            ? "BPE"
                                               : fields.at("vocab").is_array() ? "Unigram"
                                                                               : "WordPiece");
  if (type == "BPE") return make_byte_pairs(fields, vocabulary);
  if (type == "Unigram") return make_unigram(fields, vocabulary);
  if (type != "WordPiece") fields.refuse("type");
  return make_word_piece(fields, vocabulary);
}

void require_encodable(std::string_view text) {
  if (text.size() > kMostTextBytes)
    throw InvalidArgument("the text is longer than the limit of ", kMostTextBytes >> 20, " MiB");
  require_utf8(text);
}

}  // namespace

struct Tokenizer::State {
  explicit State(const JsonFields& file) {
    const auto read = [&](std::string_view key, const auto& use) {
      if (file.has(key))
        with_context([&] { return join_text('\'', key, '\''); }, [&] { use(file.part(key)); });
    };
    file.at("model");
    read("model", [&](const JsonFields& fields) { model = make_word_model(fields, vocabulary); });
    read("normalizer", [&](const JsonFields& fields) { normalizer = make_normalizer(fields); });
    read("pre_tokenizer", [&](const JsonFields& fields) { splitter = make_splitter(fields); });
    read("post_processor", [&](const JsonFields& fields) { frames = Frames(fields); });
    read("decoder", [&](const JsonFields& fields) { joiner = make_joiner(fields); });
    with_context([] { return "'added_tokens'"; }, [&] { add_tokens(file.parts("added_tokens")); });
  }

  void add_tokens(const std::vector<JsonFields>& list) {
    std::vector<AddedToken> plain;
    std::vector<AddedToken> normal;
    std::vector<AddedToken> of_chats;
    for (const JsonFields& fields : list) {
      AddedToken token = {fields.text("content"),       fields.get<int64_t>("id"),
                          fields.get("special", false), fields.get("single_word", false),
                          fields.get("lstrip", false),  fields.get("rstrip", false)};
      if (const int32_t known = vocabulary.find(token.spelling); known != kNoToken)
        token.id = known;
      vocabulary.add_whole(token.spelling, token.id, token.is_special);
      const bool is_normalized = fields.get("normalized", !token.is_special);
      if (token.is_special || !is_normalized) of_chats.push_back(token);
      if (is_normalized && normalizer)
        vocabulary.respell(token.spelling = normalizer(token.spelling), token.id);
      (is_normalized ? normal : plain).push_back(token);
    }
    before_normalizing = AddedTokens(std::move(plain));
    after_normalizing = AddedTokens(std::move(normal));
    in_chats = AddedTokens(std::move(of_chats));
  }

  /// For the text between the tokens that are found first.
  void encode_piece(Word piece, bool raw, TokenIds& ids) const {
    std::string normal;
    if (normalizer) piece.text = normal = normalizer(piece.text);
    const WordSink encode_word = [&](Word word) { model(word.text, raw, ids); };
    after_normalizing.cut(
        piece, [&](std::string_view) { return raw; }, ids,
        [&](Word rest) { splitter ? splitter(rest, encode_word) : encode_word(rest); });
  }

  TokenTable vocabulary;
  WordModel model;
  // These three may be empty.
  Normalizer normalizer;
  Splitter splitter;
  Joiner joiner;
  Frames frames;
  AddedTokens before_normalizing;
  AddedTokens after_normalizing;
  /// Has all the special ones, since only before normalising is it known who wrote them.
  AddedTokens in_chats;
};

Tokenizer::Tokenizer(const ComputationGraph& model) {
  require_tokenizer(model);
  // Parsing takes far longer than a short text does, so those of one model that live at one time
  // share their tables.
  static std::mutex mutex;
  static std::map<std::pair<uint64_t, uint64_t>, std::weak_ptr<const State>> living;
  const std::string& json = model.metadata().text->tokenizer;
  const XXH128_hash_t hash = XXH3_128bits(json.data(), json.size());
  const std::pair key(hash.low64, hash.high64);
  std::unique_lock lock(mutex);
  state_ = living[key].lock();
  if (state_) return;
  lock.unlock();
  *this = with_context([] { return "the model's tokenizer"; }, [&] { return from_json(json); });
  lock.lock();
  std::erase_if(living, [](const auto& entry) { return entry.second.expired(); });
  living[key] = state_;
}

Tokenizer Tokenizer::from_json(std::string_view json) {
  const nlohmann::json file = parse_json(json);
  return Tokenizer(std::make_shared<const State>(JsonFields(file, "tokenizer.json")));
}

Tokenizer Tokenizer::from_file(const std::filesystem::path& path) {
  const std::string json = read_settings_file(path);
  return about_file(path, [&] { return from_json(json); });
}

std::vector<int64_t> Tokenizer::encode(std::string_view text,
                                       const EncodingOptions& options) const {
  require_encodable(text);
  TokenIds ids;
  state_->before_normalizing.cut(
      {text, true}, [&](std::string_view) { return options.raw; }, ids,
      [&](Word piece) { state_->encode_piece(piece, options.raw, ids); });
  return options.adds_frame ? frame(ids).ids : ids;
}

std::vector<int64_t> Tokenizer::encode(const ChatText& chat) const {
  require_encodable(chat.text);
  if (chat.origins.size() != chat.text.size())
    throw InvalidArgument("the chat has ", chat.text.size(), " bytes, but ", chat.origins.size(),
                          " origins");
  const auto is_templates_own = [&](std::string_view token) {
    return std::string_view(chat.origins)
               .substr(token.data() - chat.text.data(), token.size())
               .find_first_not_of(ChatText::Template) == std::string_view::npos;
  };
  TokenIds ids;
  state_->in_chats.cut({chat.text, true}, is_templates_own, ids,
                       [&](Word piece) { state_->encode_piece(piece, false, ids); });
  return ids;
}

FramedTokens Tokenizer::frame(std::span<const int64_t> first,
                              std::optional<std::span<const int64_t>> second) const {
  return state_->frames.apply(first, second);
}

std::string Tokenizer::decode(std::span<const int64_t> ids, bool keeps_special) const {
  std::vector<std::string> parts;
  for (const int64_t id : ids) {
    const std::string_view spelling = state_->vocabulary.spelling(id);
    if (!spelling.empty() && (keeps_special || !state_->vocabulary.is_special(id)))
      parts.emplace_back(spelling);
  }
  if (state_->joiner) state_->joiner(parts);
  std::string text;
  for (const std::string& part : parts)
    text.append(state_->joiner || &part == parts.data() ? "" : " ").append(part);
  return text;
}

int64_t Tokenizer::size() const { return state_->vocabulary.size(); }

std::optional<int64_t> Tokenizer::find(std::string_view token) const {
  const int32_t id = state_->vocabulary.find_whole(token);
  return id == kNoToken ? std::nullopt : std::optional<int64_t>(id);
}

}  // namespace weft
