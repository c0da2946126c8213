#include "weft/graph/fields.h"

#include <algorithm>

namespace weft::detail {

std::string_view name_at(std::span<const std::string_view> names, size_t index) {
  if (index >= names.size()) throw InvalidArgument(index, " is the number of none of ", names);
  return names[index];
}

size_t index_of_name(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw InvalidArgument("'", name, "' is not one of ", names);
  return found - names.begin();
}

void FieldReader::require_all_read() const {
  for (const auto& [name, value] : attributes_) {
    if (std::ranges::count(read_, name) == 0)
      throw InvalidArgument("it has no setting '", name, "'");
  }
}

bool FieldReader::mentions(const std::string& key) const {
  return std::ranges::any_of(attributes_, [&](const auto& attribute) {
    return attribute.first == key || attribute.first.starts_with(key + '.');
  });
}

}  // namespace weft::detail
