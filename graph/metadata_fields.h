// The fields of Metadata, and the names under which they are stored. Every format reads this list.
#pragma once

#include <array>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/core/error.h"
#include "weft/graph/metadata.h"

namespace weft::internal {

/// The property that names preprocessing which the model's file held, but which weft cannot apply.
inline constexpr const char* kMissingPreprocessing = "weft.missing_preprocessing";

/// A field's name, and the way to the field of that name in a protobuf message. Only a caller that
/// uses `get`, `set` or `edit` compiles them, so this header needs no protobuf.
template <typename Get, typename Set, typename Edit>
struct MetadataField {
  const char* name;
  Get get;
  Set set;
  Edit edit;
};
template <typename Get, typename Set, typename Edit>
MetadataField(const char*, Get, Set, Edit) -> MetadataField<Get, Set, Edit>;

template <typename T, typename Struct>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Struct>;

#define WEFT_FIELD(name)                                                                           \
  visit(MetadataField{#name, [](const auto& message) -> decltype(auto) { return message.name(); }, \
                      [](auto& message, const auto& value) { message.set_##name(value); },         \
                      [](auto& message) { return message.mutable_##name(); }},                     \
        settings.name)

// Each calls `visit(MetadataField, member)` for every member.

void metadata_fields(MaybeConst<ImagePreprocessing> auto& settings, const auto& visit) {
  WEFT_FIELD(fit);
  WEFT_FIELD(shorter_side);
  WEFT_FIELD(filter);
  WEFT_FIELD(height);
  WEFT_FIELD(width);
  WEFT_FIELD(bgr);
  WEFT_FIELD(scale);
  WEFT_FIELD(mean);
  WEFT_FIELD(deviation);
}

void metadata_fields(MaybeConst<TableColumn> auto& settings, const auto& visit) {
  WEFT_FIELD(name);
  WEFT_FIELD(categories);
  WEFT_FIELD(mean);
  WEFT_FIELD(deviation);
  WEFT_FIELD(marks_missing);
  WEFT_FIELD(is_constant);
  WEFT_FIELD(decimal);
  WEFT_FIELD(unit);
  WEFT_FIELD(dates);
  WEFT_FIELD(is_indexed);
  WEFT_FIELD(input);
}

void metadata_fields(MaybeConst<TableTarget> auto& settings, const auto& visit) {
  WEFT_FIELD(name);
  WEFT_FIELD(output);
  WEFT_FIELD(class_names);
  WEFT_FIELD(mean);
  WEFT_FIELD(deviation);
  WEFT_FIELD(decimal);
  WEFT_FIELD(unit);
}

void metadata_fields(MaybeConst<TablePreprocessing> auto& settings, const auto& visit) {
  WEFT_FIELD(columns);
  WEFT_FIELD(missing);
  WEFT_FIELD(unknown_category);
  WEFT_FIELD(target);
  WEFT_FIELD(target_mean);
  WEFT_FIELD(target_deviation);
  WEFT_FIELD(target_decimal);
  WEFT_FIELD(target_unit);
  WEFT_FIELD(missing_markers);
  WEFT_FIELD(further_targets);
}

void metadata_fields(MaybeConst<TextPreprocessing> auto& settings, const auto& visit) {
  WEFT_FIELD(tokenizer);
  WEFT_FIELD(max_tokens);
  WEFT_FIELD(prefix);
  WEFT_FIELD(lower_case);
  WEFT_FIELD(columns);
  WEFT_FIELD(pooling);
  WEFT_FIELD(normalizes);
  WEFT_FIELD(chat_template);
  WEFT_FIELD(bos_token);
  WEFT_FIELD(eos_token);
  WEFT_FIELD(pad_token);
  WEFT_FIELD(unk_token);
  WEFT_FIELD(generates);
  WEFT_FIELD(stop_tokens);
  WEFT_FIELD(temperature);
  WEFT_FIELD(top_k);
  WEFT_FIELD(top_p);
  WEFT_FIELD(repetition_penalty);
}

#undef WEFT_FIELD

// Each list is in the order of the enumerators.

constexpr std::array<std::string_view, 3> names_of(ImagePreprocessing::Fit) {
  return {"refuse", "stretch", "crop"};
}
constexpr std::array<std::string_view, 3> names_of(ImagePreprocessing::Filter) {
  return {"bilinear", "bicubic", "nearest"};
}
constexpr std::array<std::string_view, 3> names_of(TablePreprocessing::Gap) {
  return {"fill", "refuse", "as_trained"};
}

template <typename Enum>
std::string stored_name(Enum value) {
  return std::string(names_of(value).at(static_cast<size_t>(value)));
}

/// Sets `value`, the setting called `setting`, to the enumerator of that name.
template <typename Enum>
void read_name(std::string_view name, std::string_view setting, Enum& value) {
  const auto names = names_of(value);
  for (size_t position = 0; position < names.size(); ++position) {
    if (names[position] != name) continue;
    value = static_cast<Enum>(position);
    return;
  }
  throw FormatError("the preprocessing's '", setting, "' is '", name, "', not one of ", names);
}

}  // namespace weft::internal
