// Packs blocks with known lifetimes into one arena.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::internal {

struct ArenaBlock {
  /// Above zero.
  int64_t bytes = 0;
  /// The first and the last step that use it.
  size_t first = 0;
  size_t last = 0;
  int64_t offset = 0;
};

/// Sets the offsets so that no two blocks in use at one step overlap, and returns the arena's size.
/// The blocks must be in the order of their first steps.
int64_t pack_arena(std::span<ArenaBlock> blocks);

}  // namespace weft::internal
