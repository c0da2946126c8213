// Folders from before tokenizer.json get one, as transformers would write it.
#include <sstream>

#include "weft/serialization/huggingface/preprocessing.h"

namespace weft::internal::hub {
namespace {

using Json = nlohmann::json;

bool has_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::vector<std::string> lines_of(const std::filesystem::path& path) {
  std::istringstream text(read_settings_file(path));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);)
    lines.push_back(line.substr(0, line.find_last_not_of('\r') + 1));
  return lines;
}

/// Adds those of `specials` that the vocabulary has, and what added_tokens.json lists.
void add_whole_tokens(const std::filesystem::path& folder, const std::vector<std::string>& specials,
                      Json& file) {
  const Json& vocabulary = file["model"]["vocab"];
  Json& added = file["added_tokens"] = Json::array();
  for (const std::string& token : specials) {
    if (vocabulary.contains(token))
      added.push_back({{"content", token},
                       {"id", vocabulary[token]},
                       {"special", true},
                       {"lstrip", token == "<mask>"}});
  }
  const Json further = read_json_if_any(folder / "added_tokens.json");
  for (const auto& entry : further.items())
    added.push_back({{"content", entry.key()}, {"id", entry.value()}});
}

Json word_piece_file(const std::filesystem::path& folder, const JsonFields& settings) {
  Json vocabulary = Json::object();
  for (int64_t id = 0; const std::string& token : lines_of(folder / "vocab.txt"))
    vocabulary[token] = id++;
  const auto framing = [&](const char* token) {
    return Json::array({token, vocabulary.value(token, Json())});
  };
  const bool lowers = settings.get("do_lower_case", true);
  Json file = {{"normalizer",
                {{"type", "BertNormalizer"},
                 {"lowercase", lowers},
                 {"strip_accents", settings.get("strip_accents", lowers)},
                 {"handle_chinese_chars", settings.get("tokenize_chinese_chars", true)}}},
               {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
               {"post_processor",
                {{"type", "BertProcessing"}, {"cls", framing("[CLS]")}, {"sep", framing("[SEP]")}}},
               {"decoder", {{"type", "WordPiece"}}}};
  file["model"] = {{"type", "WordPiece"}, {"unk_token", "[UNK]"}, {"vocab", std::move(vocabulary)}};
  add_whole_tokens(folder, {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}, file);
  return file;
}

Json byte_pair_file(const std::filesystem::path& folder, const JsonFields& settings,
                    bool is_roberta) {
  std::vector<std::string> merges = lines_of(folder / "merges.txt");
  std::erase_if(
      merges, [](const std::string& line) { return line.empty() || line.starts_with("#version"); });
  Json file = {
      {"pre_tokenizer",
       {{"type", "ByteLevel"}, {"add_prefix_space", settings.get("add_prefix_space", false)}}},
      {"decoder", {{"type", "ByteLevel"}}},
      {"model",
       {{"type", "BPE"}, {"vocab", read_json_if_any(folder / "vocab.json")}, {"merges", merges}}}};
  const auto framing = [&](const char* token) {
    return Json::array({token, file["model"]["vocab"].value(token, Json())});
  };
  if (is_roberta)
    file["post_processor"] = {
        {"type", "RobertaProcessing"}, {"cls", framing("<s>")}, {"sep", framing("</s>")}};
  add_whole_tokens(folder,
                   is_roberta ? std::vector<std::string>{"<s>", "<pad>", "</s>", "<unk>", "<mask>"}
                              : std::vector<std::string>{"<|endoftext|>"},
                   file);
  return file;
}

}  // namespace

std::string read_tokenizer(const std::filesystem::path& folder) {
  if (has_file(folder / "tokenizer.json")) return read_settings_file(folder / "tokenizer.json");
  const std::string family = with_settings(folder / "config.json", [](const JsonFields& config) {
    return config.text("tokenizer_class", config.text("model_type", ""));
  });
  const Json json = read_json_if_any(folder / "tokenizer_config.json");
  const JsonFields settings(json, "tokenizer_config.json");
  const std::string kind = settings.text("tokenizer_class", family);
  const auto is = [&](const char* type, const std::string& name) {
    return kind == type || kind == name + "Tokenizer" || kind == name + "TokenizerFast";
  };
  // Other tokenizers have files of these names too, but cut words in their own ways.
  if ((is("bert", "Bert") || is("distilbert", "DistilBert")) && has_file(folder / "vocab.txt"))
    return word_piece_file(folder, settings).dump();
  if ((is("gpt2", "GPT2") || is("roberta", "Roberta")) && has_file(folder / "merges.txt"))
    return byte_pair_file(folder, settings, is("roberta", "Roberta")).dump();
  return {};
}

}  // namespace weft::internal::hub
