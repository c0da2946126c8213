// Placing blocks in the order of their steps is quick, and reuses memory that is still in the
// cache. Where that wastes room, the largest blocks are placed first instead.
#include "weft/graph/compiler/arena.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

namespace weft::internal {
namespace {

/// Hands out ranges of a block that grows as it must, taking the tightest gap that fits.
class Allocator {
 public:
  int64_t allocate(int64_t bytes) {
    const auto best = by_length_.lower_bound({bytes, 0});
    if (best == by_length_.end()) {
      const int64_t offset = take_gap_before(size_);
      size_ = offset + bytes;
      return offset;
    }
    const auto [length, offset] = *best;
    remove(offset, length);
    if (length > bytes) insert(offset + bytes, length - bytes);
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    int64_t end = offset + bytes;
    if (const auto next = by_offset_.find(end); next != by_offset_.end()) {
      end += next->second;
      remove(next->first, next->second);
    }
    offset = take_gap_before(offset);
    insert(offset, end - offset);
  }

  int64_t size() const { return size_; }

 private:
  /// Removes the gap that ends at `end`, if there is one, and returns where it began.
  int64_t take_gap_before(int64_t end) {
    const auto after = by_offset_.lower_bound(end);
    if (after == by_offset_.begin()) return end;
    const auto [offset, length] = *std::prev(after);
    if (offset + length != end) return end;
    remove(offset, length);
    return offset;
  }

  void insert(int64_t offset, int64_t length) {
    by_offset_.emplace(offset, length);
    by_length_.emplace(length, offset);
  }

  void remove(int64_t offset, int64_t length) {
    by_offset_.erase(offset);
    by_length_.erase({length, offset});
  }

  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_length_;
  int64_t size_ = 0;
};

struct Extent {
  int64_t size = 0;
  /// The most bytes in use at one step, which no packing can beat.
  int64_t least = 0;
};

Extent pack_in_order(std::span<ArenaBlock> blocks) {
  Allocator allocator;
  std::multimap<size_t, const ArenaBlock*> live;
  int64_t in_use = 0;
  int64_t least = 0;
  for (ArenaBlock& block : blocks) {
    while (!live.empty() && live.begin()->first < block.first) {
      const ArenaBlock* dead = live.extract(live.begin()).mapped();
      allocator.release(dead->offset, dead->bytes);
      in_use -= dead->bytes;
    }
    block.offset = allocator.allocate(block.bytes);
    live.emplace(block.last, &block);
    in_use += block.bytes;
    least = std::max(least, in_use);
  }
  return {allocator.size(), least};
}

/// Takes quadratic time.
int64_t pack_largest_first(std::span<ArenaBlock> blocks) {
  std::vector<ArenaBlock*> waiting;
  waiting.reserve(blocks.size());
  for (ArenaBlock& block : blocks) waiting.push_back(&block);
  std::ranges::stable_sort(waiting, std::greater(), &ArenaBlock::bytes);

  std::vector<ArenaBlock> placed;  // By offset.
  int64_t size = 0;
  for (ArenaBlock* block : waiting) {
    block->offset = 0;
    for (const ArenaBlock& other : placed) {
      if (other.offset >= block->offset + block->bytes) break;
      if (other.first <= block->last && block->first <= other.last)
        block->offset = std::max(block->offset, other.offset + other.bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, block->offset, {}, &ArenaBlock::offset), *block);
    size = std::max(size, block->offset + block->bytes);
  }
  return size;
}

}  // namespace

int64_t pack_arena(std::span<ArenaBlock> blocks) {
  constexpr size_t kMostSorted = 4096;
  const auto [size, least] = pack_in_order(blocks);
  if (size - least <= least / 32 || blocks.size() > kMostSorted) return size;
  std::vector<ArenaBlock> sorted(blocks.begin(), blocks.end());
  const int64_t tighter = pack_largest_first(sorted);
  if (tighter >= size) return size;
  std::ranges::copy(sorted, blocks.begin());
  return tighter;
}

}  // namespace weft::internal
