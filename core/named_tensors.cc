#include "weft/core/named_tensors.h"

#include <algorithm>

#include "weft/core/error.h"

namespace weft {

NamedTensors::NamedTensors(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) {
    if (find(entry.name) != nullptr)
      throw InvalidArgument("two tensors are named '", entry.name, "'");
    entries_.push_back(entry);
  }
}

void NamedTensors::set(std::string name, Tensor tensor) {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) {
    entries_.push_back({std::move(name), std::move(tensor)});
  } else {
    found->tensor = std::move(tensor);
  }
}

const Tensor& NamedTensors::at(std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  throw InvalidArgument("no tensor is named '", name, "'; the names are ", names());
}

const Tensor* NamedTensors::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? nullptr : &found->tensor;
}

std::vector<std::string> NamedTensors::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const Entry& entry : entries_) names.push_back(entry.name);
  return names;
}

}  // namespace weft
