#include "weft/ops/fields.h"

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

void FieldWriter::write(std::string_view name, int64_t value) { set(name, value); }
void FieldWriter::write(std::string_view name, double value) { set(name, value); }
void FieldWriter::write(std::string_view name, const Tensor& value) { set(name, value); }
void FieldWriter::write(std::string_view name, std::string_view value) {
  set(name, std::string(value));
}
void FieldWriter::write(std::string_view name, const std::vector<int64_t>& values) {
  set(name, values);
}
void FieldWriter::write(std::string_view name, const std::vector<double>& values) {
  set(name, values);
}
void FieldWriter::write(std::string_view name, const std::vector<std::string>& values) {
  set(name, values);
}

void FieldWriter::set(std::string_view name, Attribute value) {
  attributes_.set(join_text(prefix_, name), std::move(value));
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
