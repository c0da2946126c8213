// Reading the JSON of a request, and writing that of a reply.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "weft/core/error.h"

namespace weft::server {

using Json = nlohmann::json;

/// A tree of this many takes under 1 GiB.
inline constexpr int64_t kMostJsonValues = 4'000'000;

/// Throws FormatError, and Refusal for a text past the limits.
Json parse_json(std::string_view text);
/// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json);

/// The members of an object, of which one that is null counts as absent. All that is wrong with
/// them throws InvalidArgument, naming the member.
class Members {
 public:
  /// `title` says what the object is, as in "each input".
  Members(const Json& object, std::string_view title);

  const Json* find(std::string_view key) const;
  const Json& at(std::string_view key) const;
  const Json& list(std::string_view key) const;
  /// It is empty if it is absent.
  Members part(std::string_view key) const;

  /// T is bool, int64_t, double or std::string.
  template <typename T>
  std::optional<T> optional(std::string_view key) const {
    const Json* const found = find(key);
    return found == nullptr ? std::nullopt : std::optional(as<T>(*found, key));
  }
  template <typename T>
  T required(std::string_view key) const {
    return as<T>(at(key), key);
  }
  template <typename T>
  std::vector<T> list_of(std::string_view key) const {
    return all_as<T>(list(key), key);
  }

  template <typename T>
  static T as(const Json& value, std::string_view key);
  template <typename T>
  static std::vector<T> all_as(const Json& list, std::string_view key) {
    std::vector<T> all;
    for (const Json& value : list) all.push_back(as<T>(value, key));
    return all;
  }

 private:
  const Json& object_;
};

}  // namespace weft::server
