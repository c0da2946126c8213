#include "weft/core/named_tensors.h"

#include "weft/core/error.h"

namespace weft {

NamedTensors::NamedTensors(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) {
    if (find(entry.name) != nullptr)
      throw InvalidArgument("two tensors are named '", entry.name, "'");
    set(entry.name, entry.tensor);
  }
}

NamedTensors::NamedTensors() noexcept = default;
NamedTensors::NamedTensors(const NamedTensors&) = default;
NamedTensors::NamedTensors(NamedTensors&&) noexcept = default;
NamedTensors& NamedTensors::operator=(NamedTensors&&) noexcept = default;
NamedTensors::~NamedTensors() = default;

// Copying member by member could run out of memory between the two, and leave them at odds.
NamedTensors& NamedTensors::operator=(const NamedTensors& other) {
  return *this = NamedTensors(other);
}

void NamedTensors::set(std::string name, Tensor tensor) {
  const auto [place, is_new] = positions_.try_emplace(name, entries_.size());
  if (!is_new) {
    entries_[place->second].tensor = std::move(tensor);
    return;
  }
  try {
    entries_.push_back({std::move(name), std::move(tensor)});
  } catch (...) {
    positions_.erase(place);
    throw;
  }
}

const Tensor& NamedTensors::at(std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  throw InvalidArgument("no tensor is named '", name, "'; the names are ", names());
}

const Tensor* NamedTensors::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &entries_[found->second].tensor;
}

std::vector<std::string> NamedTensors::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const Entry& entry : entries_) names.push_back(entry.name);
  return names;
}

}  // namespace weft
