#include "weft/core/loops/blocks.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>

namespace weft::internal {
namespace {

constexpr int64_t kTileElements = 1024;

struct Tile {
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;

  /// Whether the function gets the tile as one row.
  bool is_packed() const { return columns < kShortestRow; }
};

/// One operand's way between its array and the function.
class Stage {
 public:
  void prepare(const Block::Operand& array, DType stored, DType computed, bool is_source) {
    array_ = array;
    element_bytes_ = element_bytes(stored);
    converts_ = stored != computed;
    copy_ = is_source ? find_copy(computed, stored) : find_copy(stored, computed);
    held_ = {};
  }

  /// Where the function finds the tile, or is to put it.
  Block::Operand place(const Tile& tile) {
    return serves_in_place(tile) ? in_array(tile) : in_buffer(tile);
  }

  void load(const Tile& tile) {
    if (serves_in_place(tile)) return;
    const Block copy{tile.rows, tile.columns, {in_buffer(tile), in_array(tile)}};
    // A broadcast operand gives the same tile again and again.
    if (held_.operands[1].data == copy.operands[1].data && held_.rows >= tile.rows &&
        held_.columns == tile.columns) {
      return;
    }
    copy_(copy);
    held_ = copy;
  }

  void store(const Tile& tile) {
    if (!serves_in_place(tile)) copy_({tile.rows, tile.columns, {in_array(tile), in_buffer(tile)}});
  }

 private:
  bool serves_in_place(const Tile& tile) const {
    return !converts_ && array_.column_stride == 1 &&
           (!tile.is_packed() || tile.rows == 1 || array_.row_stride == tile.columns);
  }

  Block::Operand in_array(const Tile& tile) const {
    const int64_t offset = tile.row * array_.row_stride + tile.column * array_.column_stride;
    return {static_cast<std::byte*>(array_.data) + offset * element_bytes_, array_.row_stride,
            array_.column_stride};
  }

  Block::Operand in_buffer(const Tile& tile) { return {buffer_, tile.columns, 1}; }

  alignas(64) std::byte buffer_[kTileElements * sizeof(double)];
  Block::Operand array_;
  int64_t element_bytes_;
  bool converts_;
  BlockFunction copy_;
  Block held_;
};

bool is_transposed(const Block::Operand& operand) {
  return operand.row_stride != 0 && std::abs(operand.row_stride) < std::abs(operand.column_stride);
}

void run_tiles(BlockFunction function, std::initializer_list<DType> types, bool in_float,
               const Block& block) {
  if (block.rows == 0 || block.columns == 0) return;
  Stage stages[kMaxOperands];
  int operands = 0;
  int64_t width = std::min(block.columns, kTileElements);
  for (const DType type : types) {
    const Block::Operand& operand = block.operands[operands];
    stages[operands].prepare(operand, type, in_float ? computed_type(type) : type, operands > 0);
    // Tiles of 16 rows use the whole of each cache line that a transposed operand touches.
    if (is_transposed(operand)) {
      width = std::min(width, kTileElements / std::min<int64_t>(block.rows, 16));
    }
    ++operands;
  }
  const int64_t height = kTileElements / width;

  for (int64_t row = 0; row < block.rows; row += height) {
    for (int64_t column = 0; column < block.columns; column += width) {
      const Tile tile{row, column, std::min(height, block.rows - row),
                      std::min(width, block.columns - column)};
      Block dense =
          tile.is_packed() ? Block{1, tile.rows * tile.columns} : Block{tile.rows, tile.columns};
      for (int i = 0; i < operands; ++i) dense.operands[i] = stages[i].place(tile);
      for (int i = 1; i < operands; ++i) stages[i].load(tile);
      function(dense);
      stages[0].store(tile);
    }
  }
}

}  // namespace

void run_staged(BlockFunction function, std::initializer_list<DType> types, const Block& block) {
  run_tiles(function, types, /*in_float=*/false, block);
}

void run_in_float(BlockFunction function, std::initializer_list<DType> types, const Block& block) {
  run_tiles(function, types, /*in_float=*/true, block);
}

}  // namespace weft::internal
