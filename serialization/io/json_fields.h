// JSON from files that may be damaged.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "weft/core/error.h"

namespace weft::internal {

inline constexpr int64_t kMostSettingsBytes = int64_t{128} << 20;

/// The bytes of a file of settings, without a byte-order mark. Errors name it.
std::string read_settings_file(const std::filesystem::path& path);

/// Throws FormatError for text that is not JSON, or is past the limits on size and nesting.
nlohmann::json parse_json(std::string_view text);
/// Both at once, for a file that must hold an object or, with `is_list`, a list. One that is not
/// there gives an empty one.
nlohmann::json read_json_if_any(const std::filesystem::path& path, bool is_list = false);

/// `value` as a bool, an int64_t, a double, a std::string or a std::vector of those. Throws
/// FormatError, calling it `name`.
template <typename T>
T json_as(const nlohmann::json& value, std::string_view name) {
  const auto require = [&](bool holds, std::string_view expected) {
    if (!holds) throw FormatError("'", name, "' must be ", expected);
  };
  if constexpr (requires { typename T::allocator_type; } && !std::same_as<T, std::string>) {
    require(value.is_array(), "a list");
    T list;
    for (const nlohmann::json& element : value)
      list.push_back(json_as<typename T::value_type>(element, name));
    return list;
  } else {
    if constexpr (std::same_as<T, std::string>) require(value.is_string(), "text");
    if constexpr (std::same_as<T, bool>) require(value.is_boolean(), "true or false");
    if constexpr (std::same_as<T, int64_t>) require(value.is_number_integer(), "a whole number");
    if constexpr (std::same_as<T, double>) require(value.is_number(), "a number");
    return value.get<T>();
  }
}

/// A view of an object. A field that is null counts as absent. Errors are FormatError.
class JsonFields {
 public:
  JsonFields(const nlohmann::json& object, std::string_view name);

  const nlohmann::json& json() const { return *object_; }
  bool has(std::string_view key) const;
  const nlohmann::json& at(std::string_view key) const;
  template <typename T>
  T get(std::string_view key) const {
    return json_as<T>(at(key), key);
  }
  template <typename T>
  T get(std::string_view key, T usual) const {
    return has(key) ? get<T>(key) : std::move(usual);
  }
  std::string text(std::string_view key) const { return get<std::string>(key); }
  std::string text(std::string_view key, std::string usual) const {
    return get(key, std::move(usual));
  }
  /// A whole number in 1..`most`.
  int64_t count(std::string_view key, int64_t most = 1 << 24) const;

  JsonFields part(std::string_view key) const { return {at(key), key}; }
  /// The objects of a list, or none if it is absent.
  std::vector<JsonFields> parts(std::string_view key) const;

  /// Throws Unsupported, naming the field, if it is there with another value than this JSON.
  void require_usual(std::string_view key, std::string_view usual = "null") const;
  [[noreturn]] void refuse(std::string_view key) const;

 private:
  const nlohmann::json* object_;
};

}  // namespace weft::internal
