#include "weft/graph/compiler/internal/constants.h"

#include <algorithm>

namespace weft::internal {
std::shared_ptr<const void> ConstantCache::arranged(const Tensor& constant, const Layout& layout) {
  std::shared_ptr<const Entry> entry;
  for (auto [known, end] = entries_.equal_range(constant.data()); known != end && !entry; ++known) {
    entry = known->second.lock();
    if (entry && (Layout::of(entry->source) != Layout::of(constant) || entry->layout != layout))
      entry.reset();
  }
  if (!entry) {
    std::erase_if(entries_, [](const auto& known) { return known.second.expired(); });
    entry = std::make_shared<const Entry>(Entry{constant, layout, arrange(constant, layout)});
    entries_.emplace(constant.data(), entry);
  }
  return {entry, entry->bytes.data()};
}

}  // namespace weft::internal
