// Looking things up by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::internal {

/// Whether `name` fits `pattern`, in which `*` stands for any text.
inline bool matches(std::string_view pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  for (size_t rest = star; rest <= name.size(); ++rest) {
    if (matches(pattern.substr(star + 1), name.substr(rest))) return true;
  }
  return false;
}

/// Whether `pattern` fits `name`, or the vertex or block that it lies in.
inline bool matches_within(std::string_view pattern, std::string_view name) {
  return matches(pattern, name) || matches(std::string(pattern) + ".*", name);
}

/// The `name` of each item.
template <typename Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

}  // namespace weft::internal
