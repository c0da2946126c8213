// Trie: finds the keys that a text starts with.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace weft::internal {

class Trie {
 public:
  using Entry = std::pair<std::string_view, int32_t>;

  /// Values are not negative. Of equal keys the last counts, and an empty one never matches.
  explicit Trie(std::vector<Entry> entries = {});

  bool empty() const { return nodes_.size() == 1; }

  /// Calls `visit(length, value)` for each, shortest first.
  template <typename Visit>
  void for_each_prefix(std::string_view text, const Visit& visit) const {
    const Node* node = nodes_.data();
    for (size_t length = 1; length <= text.size(); ++length) {
      const void* const label =
          std::memchr(labels_.data() + node->first_child, text[length - 1], node->children);
      if (label == nullptr) return;
      node = &nodes_[static_cast<const char*>(label) - labels_.data()];
      if (node->value >= 0) visit(length, node->value);
    }
  }

 private:
  struct Node {
    uint32_t first_child = 0;
    uint32_t children = 0;
    int32_t value = -1;
  };

  std::vector<Node> nodes_;
  /// For each node, the byte that leads to it.
  std::string labels_;
};

}  // namespace weft::internal
