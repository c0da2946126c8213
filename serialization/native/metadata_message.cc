#include "weft/serialization/native/metadata_message.h"

#include "weft/graph/metadata_fields.h"
#include "weft/proto/model_file.pb.h"

namespace weft::internal {
namespace {

void write_settings(const auto& settings, auto& message) {
  metadata_fields(settings, [&]<typename T>(const auto& field, const T& member) {
    if constexpr (std::is_enum_v<T>) {
      field.set(message, stored_name(member));
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      field.set(message, member);
    } else if constexpr (std::is_aggregate_v<typename T::value_type>) {
      for (const auto& element : member) write_settings(element, *field.edit(message)->Add());
    } else {
      field.edit(message)->Add(member.begin(), member.end());
    }
  });
}

void read_settings(const auto& message, auto& settings) {
  metadata_fields(settings, [&]<typename T>(const auto& field, T& member) {
    const auto& stored = field.get(message);
    if constexpr (std::is_enum_v<T>) {
      read_name(stored, field.name, member);
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      member = stored;
    } else if constexpr (std::is_aggregate_v<typename T::value_type>) {
      for (const auto& element : stored) read_settings(element, member.emplace_back());
    } else {
      member.assign(stored.begin(), stored.end());
    }
  });
}

}  // namespace

void write_metadata(const Metadata& metadata, proto::Metadata* out) {
  out->mutable_class_names()->Add(metadata.class_names.begin(), metadata.class_names.end());
  if (metadata.image) write_settings(*metadata.image, *out->mutable_image());
  if (metadata.table) write_settings(*metadata.table, *out->mutable_table());
  if (metadata.text) write_settings(*metadata.text, *out->mutable_text());
  for (const auto& [name, value] : metadata.properties) {
    auto* property = out->add_properties();
    property->set_name(name);
    property->set_value(value);
  }
}

Metadata read_metadata(const proto::Metadata& stored) {
  Metadata metadata = {.class_names = {stored.class_names().begin(), stored.class_names().end()}};
  if (stored.has_image()) read_settings(stored.image(), metadata.image.emplace());
  if (stored.has_table()) read_settings(stored.table(), metadata.table.emplace());
  if (stored.has_text()) read_settings(stored.text(), metadata.text.emplace());
  for (const auto& property : stored.properties()) {
    if (!metadata.properties.emplace(property.name(), property.value()).second) {
      throw FormatError("the property '", property.name(), "' appears twice");
    }
  }
  return metadata;
}

}  // namespace weft::internal
