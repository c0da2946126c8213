#include "weft/serialization/data/tokenizer/frames.h"

#include <algorithm>

namespace weft::internal {
namespace {

int64_t checked_id(int64_t id) {
  if (id < 0 || id >= kMostTokens) throw FormatError(id, " is no token's id");
  return id;
}

/// From a pair of a spelling and an id.
int64_t read_framing_token(const JsonFields& fields, std::string_view key) {
  const nlohmann::json& pair = fields.at(key);
  if (!pair.is_array() || pair.size() != 2)
    throw FormatError("'", key, "' must be a token and its id");
  return checked_id(json_as<int64_t>(pair[1], key));
}

}  // namespace

std::vector<Frames::Slot> Frames::read_template(const JsonFields& fields, std::string_view key) {
  constexpr size_t kMostSlots = 64;
  std::vector<Slot> slots;
  for (const JsonFields& part : fields.parts(key)) {
    const JsonFields piece = part.part(part.has("Sequence") ? "Sequence" : "SpecialToken");
    const auto type = piece.get<int64_t>("type_id", 0);
    if (part.has("Sequence")) {
      slots.push_back({piece.text("id") == "A" ? kFirst : kSecond, type});
    } else {
      for (const int64_t id :
           fields.part("special_tokens").part(piece.text("id")).get<TokenIds>("ids"))
        slots.push_back({checked_id(id), type});
    }
    if (slots.size() > kMostSlots)
      throw FormatError("'", key, "' has more than the limit of ", kMostSlots, " parts");
  }
  return slots;
}

void Frames::read(const JsonFields& fields) {
  const std::string type = fields.text("type");
  if (type == "ByteLevel") return;
  if (type == "Sequence") {
    for (const JsonFields& step : read_sequence(fields, "processors")) read(step);
    return;
  }
  if (single_.size() > 1)
    throw Unsupported("two of its steps add tokens, which weft does not implement");
  if (type == "TemplateProcessing") {
    single_ = read_template(fields, "single");
    pair_ = read_template(fields, "pair");
    return;
  }
  if (type != "BertProcessing" && type != "RobertaProcessing") fields.refuse("type");
  const int64_t separator = read_framing_token(fields, "sep");
  pair_ = single_ = {{read_framing_token(fields, "cls")}, {kFirst}, {separator}};
  const int64_t second = type == "BertProcessing" ? 1 : 0;
  if (second == 0) pair_.push_back({separator});
  pair_.insert(pair_.end(), {{kSecond, second}, {separator, second}});
}

FramedTokens Frames::apply(std::span<const int64_t> first,
                           std::optional<std::span<const int64_t>> second) const {
  if (second && std::ranges::count(pair_, kSecond, &Slot::id) == 0)
    throw InvalidArgument("the tokenizer takes no pairs of texts");
  FramedTokens framed;
  for (const Slot& slot : second ? pair_ : single_) {
    const std::span<const int64_t> ids = slot.id == kFirst    ? first
                                         : slot.id == kSecond ? second.value_or(first.first(0))
                                                              : std::span(&slot.id, 1);
    framed.ids.insert(framed.ids.end(), ids.begin(), ids.end());
    framed.types.resize(framed.ids.size(), slot.type);
  }
  return framed;
}

}  // namespace weft::internal
