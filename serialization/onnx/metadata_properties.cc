#include "weft/serialization/onnx/metadata_properties.h"

#include <cmath>
#include <ranges>

#include <nlohmann/json.hpp>

#include "weft/graph/metadata_fields.h"
#include "weft/serialization/io/json_fields.h"
#include "weft/serialization/io/json_survey.h"

namespace weft::internal {
namespace {

/// For writing only: it finds a key by going through them all.
using Json = nlohmann::ordered_json;

constexpr const char* kClassNames = "weft.class_names";
constexpr const char* kImage = "weft.image";
constexpr const char* kTable = "weft.table";
constexpr const char* kText = "weft.text";
/// Far more than these values need, and far less than would exhaust the stack.
constexpr size_t kMaxDepth = 16;

void require_utf8(const std::string& text, std::string_view name) {
  try {
    std::ignore = Json(text).dump();
  } catch (const Json::type_error&) {
    throw Unsupported("the metadata's '", name,
                      "' holds text that is not UTF-8, which ONNX needs: ",
                      Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
}

template <typename T>
Json write(const T& value, std::string_view name) {
  if constexpr (std::same_as<T, std::string>) {
    require_utf8(value, name);
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return stored_name(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (!std::isfinite(value)) throw Unsupported("the metadata's '", name, "' is ", value);
    return value;
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(write(element, name));
    return list;
  } else {
    Json object = Json::object();
    metadata_fields(value, [&](const auto& field, const auto& member) {
      object[field.name] = write(member, field.name);
    });
    return object;
  }
}

template <typename T>
void read(const nlohmann::json& json, std::string_view name, T& value) {
  if constexpr (std::is_enum_v<T>) {
    read_name(json_as<std::string>(json, name), name, value);
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    value = json_as<T>(json, name);
  } else if constexpr (std::ranges::range<T>) {
    if (!json.is_array()) throw FormatError("'", name, "' must be a list");
    for (const auto& element : json) read(element, name, value.emplace_back());
  } else {
    if (!json.is_object()) throw FormatError("'", name, "' must be an object");
    // To pass over a setting that a later version added would be to preprocess wrongly.
    for (const auto& item : json.items()) {
      bool is_known = false;
      metadata_fields(value, [&](const auto& field, auto& member) {
        if (item.key() != field.name) return;
        read(item.value(), field.name, member);
        is_known = true;
      });
      if (!is_known) throw FormatError("the setting '", item.key(), "' is unknown");
    }
  }
}

template <typename T>
void parse(const std::string& key, const std::string& text, T& value) {
  with_context([&] { return join_text("the metadata '", key, "'"); },
               [&] {
                 survey_json(text, kMaxDepth);
                 read(nlohmann::json::parse(text), key, value);
               });
}

}  // namespace

std::map<std::string, std::string> to_properties(const Metadata& metadata) {
  std::map<std::string, std::string> properties = metadata.properties;
  for (const auto& [key, value] : properties) {
    if (key == kClassNames || key == kImage || key == kTable || key == kText) {
      throw Unsupported("the property '", key, "' has a name that weft keeps for its own use");
    }
    require_utf8(key, "properties");
    require_utf8(value, key);
  }
  if (!metadata.class_names.empty()) {
    properties[kClassNames] = write(metadata.class_names, "class_names").dump();
  }
  if (metadata.image) properties[kImage] = write(*metadata.image, "image").dump();
  if (metadata.table) properties[kTable] = write(*metadata.table, "table").dump();
  if (metadata.text) properties[kText] = write(*metadata.text, "text").dump();
  return properties;
}

Metadata from_properties(const std::map<std::string, std::string>& properties) {
  Metadata metadata;
  for (const auto& [key, text] : properties) {
    if (key == kClassNames) {
      parse(key, text, metadata.class_names);
    } else if (key == kImage) {
      parse(key, text, metadata.image.emplace());
    } else if (key == kTable) {
      parse(key, text, metadata.table.emplace());
    } else if (key == kText) {
      parse(key, text, metadata.text.emplace());
    } else {
      metadata.properties.emplace(key, text);
    }
  }
  return metadata;
}

}  // namespace weft::internal
