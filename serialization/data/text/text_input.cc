#include "weft/serialization/data/text_input.h"

#include <algorithm>

#include "weft/core/text/unicode.h"
#include "weft/core/text/wording.h"
#include "weft/graph/editing/text_models.h"

namespace weft {

using namespace internal;

TextEncoder::TextEncoder(const ComputationGraph& model, TextOptions options)
    : tokenizer_(model), options_(std::move(options)), inputs_(model.inputs()) {
  if (options_.max_tokens < 0) throw InvalidArgument("`.max_tokens` is ", options_.max_tokens);
  const TextPreprocessing& text = *model.metadata().text;
  prefix_ = text.prefix;
  lower_case_ = text.lower_case;
  padding_ = tokenizer_.find(text.pad_token).value_or(0);
  for (const auto& [name, type] : inputs_) {
    const bool is_known = name == kTokensInput || name == kMaskInput || name == kTypesInput ||
                          name == kPositionsInput;
    if ((!is_known && inputs_.size() > 1) || type.rank() != 2)
      throw InvalidArgument("no text gives the model's input '", name, "' ", type);
    if (type[1].is_number()) fixed_length_ = type[1].number();
    is_blind_to_padding_ |= name == kMaskInput || is_language_model(model);
  }
  if (options_.max_tokens == 0) options_.max_tokens = INT32_MAX;
  for (const int64_t limit : {text.max_tokens, fixed_length_}) {
    if (limit > 0) options_.max_tokens = std::min(options_.max_tokens, limit);
  }
}

EncodedText TextEncoder::encode(std::string_view text,
                                std::optional<std::string_view> second) const {
  const auto ids_of = [&](std::string_view part) {
    require_utf8(part);
    return tokenizer_.encode(lower_case_ ? lower_case(part) : part,
                             {.adds_frame = false, .raw = options_.raw});
  };
  std::vector<int64_t> first_ids = ids_of(join_text(prefix_, text));
  std::vector<int64_t> second_ids = second ? ids_of(*second) : std::vector<int64_t>();
  const auto framed = [&] {
    return second ? tokenizer_.frame(first_ids, second_ids) : tokenizer_.frame(first_ids);
  };
  EncodedText encoded = {framed()};
  const int64_t excess = std::ssize(encoded.ids) - max_tokens();
  if (excess <= 0) return encoded;
  const int64_t room = std::ssize(first_ids) + std::ssize(second_ids) - excess;
  if (!options_.truncates || room < 1) {
    throw TooLong("the text has ", text::counted(std::ssize(encoded.ids), "token"),
                  ", but the model takes ", text::grouped(max_tokens()),
                  room < 1 ? "" : "; `.truncates` cuts it");
  }
  std::vector<int64_t>& shorter = first_ids.size() > second_ids.size() ? second_ids : first_ids;
  shorter.resize(std::min(std::ssize(shorter), room / 2));
  (&shorter == &first_ids ? second_ids : first_ids).resize(room - std::ssize(shorter));
  return {framed(), true};
}

int64_t TextEncoder::length_of(const EncodedText& text) const {
  return std::max({std::ssize(text.ids), fixed_length_, int64_t{1}});
}

NamedTensors TextEncoder::inputs(std::span<const EncodedText> texts, int64_t length) const {
  length = std::min(length, max_tokens());
  for (const EncodedText& text : texts) length = std::max(length, length_of(text));
  NamedTensors all;
  for (const auto& [name, type] : inputs_) {
    const bool takes_tokens = name == kTokensInput || inputs_.size() == 1;
    Tensor tensor = Tensor::full(DType::I64, {std::ssize(texts), length},
                                 takes_tokens ? static_cast<double>(padding_) : 0);
    for (int64_t* row = tensor.mutable_values<int64_t>().data(); const EncodedText& text : texts) {
      if (!is_blind_to_padding_ && std::ssize(text.ids) != length)
        throw InvalidArgument("the model has no input '", kMaskInput,
                              "', so its texts cannot be padded");
      for (size_t i = 0; i < text.ids.size(); ++i) {
        row[i] = takes_tokens              ? text.ids[i]
                 : name == kMaskInput      ? 1
                 : name == kPositionsInput ? static_cast<int64_t>(i)
                 : i < text.types.size()   ? text.types[i]
                                           : 0;
      }
      row += length;
    }
    all.set(name, tensor.cast(type.dtype));
  }
  return all;
}

}  // namespace weft
