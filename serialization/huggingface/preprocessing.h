// What a folder's small files say about the inputs and outputs of its model.
#pragma once

#include <filesystem>
#include <optional>

#include "weft/graph/metadata.h"
#include "weft/serialization/io/json_fields.h"

namespace weft::internal::hub {

/// Reads the file of that name, which may be absent, and puts its path into the errors of
/// `use(fields)`.
template <typename Use>
auto with_settings(const std::filesystem::path& path, const Use& use) {
  const nlohmann::json json = read_json_if_any(path);
  return with_context([&] { return path; }, [&] { return use(JsonFields(json, "the file")); });
}

/// From tokenizer.json, or from the vocabulary files that came before it. Empty if there is
/// neither.
std::string read_tokenizer(const std::filesystem::path& folder);
/// All but the tokenizer itself. With `generates`, also generation_config.json.
TextPreprocessing read_text_settings(const std::filesystem::path& folder, bool generates);

/// One of sentence-transformers' dense layers after the pooling.
struct SentenceLayer {
  std::filesystem::path folder;
  bool has_tanh = false;
};
/// From modules.json. Sets the pooling, and returns the layers that come before any normalising.
std::vector<SentenceLayer> read_sentence_modules(const std::filesystem::path& folder,
                                                 TextPreprocessing& text);

/// From preprocessor_config.json. Steps that weft lacks are noted as missing.
void read_picture_settings(const std::filesystem::path& folder, bool is_convolutional,
                           Metadata& metadata);

}  // namespace weft::internal::hub
