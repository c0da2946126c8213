#include "weft/serialization/data/tokenizer/trie.h"

#include <algorithm>
#include <queue>
#include <span>

namespace weft::internal {

Trie::Trie(std::vector<Entry> entries) : nodes_(1), labels_(1, '\0') {
  std::ranges::stable_sort(entries, {}, &Entry::first);
  // For each node in order, the entries below it and its depth.
  std::queue<std::pair<std::span<const Entry>, size_t>> waiting;
  waiting.emplace(entries, 0);
  for (size_t node = 0; !waiting.empty(); ++node, waiting.pop()) {
    std::span<const Entry> below = waiting.front().first;
    const size_t depth = waiting.front().second;
    for (; !below.empty() && below[0].first.size() == depth; below = below.subspan(1))
      nodes_[node].value = below[0].second;
    nodes_[node].first_child = nodes_.size();
    while (!below.empty()) {
      const char label = below[0].first[depth];
      const size_t count =
          std::ranges::find_if(below,
                               [&](const Entry& entry) { return entry.first[depth] != label; }) -
          below.begin();
      waiting.emplace(below.first(count), depth + 1);
      below = below.subspan(count);
      ++nodes_[node].children;
      nodes_.emplace_back();
      labels_ += label;
    }
  }
}

}  // namespace weft::internal
