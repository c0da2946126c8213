// The results are cut into tiles, each a run along one axis, whose totals live on the stack. Where
// tiles are too few to occupy many threads, the reduced elements are also cut into parts, whose
// totals meet in the scratch memory. All cuts depend on the shape alone, never on the threads.
#include "weft/core/loops/reduction.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "weft/core/error.h"
#include "weft/core/loops/folds.h"
#include "weft/core/loops/loops.h"
#include "weft/core/loops/strides.h"
#include "weft/core/system/threads.h"

namespace weft::internal {
namespace {

constexpr int64_t kTotalBytes = 8;
constexpr int64_t kWidestTile = 4096;
constexpr int64_t kStagedElements = 2048;
/// The fewest elements worth a task of their own.
constexpr int64_t kGrain = 1 << 16;
constexpr int64_t kEnoughTasks = 64;

int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

/// Either the kept axes or the reduced ones, merged where they can be. The last is the fastest.
struct Axes {
  AxisVector sizes;
  Strides source_strides;
  Strides result_strides;
  int64_t count = 1;

  void add(int64_t size, int64_t source_stride, int64_t result_stride) {
    count *= size;
    if (!sizes.empty() && source_strides.back() == source_stride * size &&
        result_strides.back() == result_stride * size) {
      sizes.back() *= size;
      source_strides.back() = source_stride;
      result_strides.back() = result_stride;
    } else {
      sizes.push_back(size);
      source_strides.push_back(source_stride);
      result_strides.push_back(result_stride);
    }
  }
};

struct ReductionTile {
  int64_t width;
  /// Of its first result, in elements.
  int64_t source_offset;
  int64_t result_offset;
};

}  // namespace

struct Reduction::Implementation {
  ReduceOp op;
  DType dtype;
  DType folded;
  Axes kept;
  Axes reduced;
  /// Whether the elements of one result lie closer together than those of neighbouring results.
  bool by_rows;
  int64_t tile_width;
  int64_t tiles_per_line;
  int64_t tiles;
  int64_t part_length;
  int64_t parts;
  void (*fold)(const Fold&);

  void cut_into_tasks() {
    const int64_t line = kept.sizes.back();
    const int64_t length = std::max<int64_t>(reduced.count, 1);
    const int64_t widest =
        by_rows ? std::clamp<int64_t>(kGrain / length, 1, kWidestTile) : kWidestTile;
    tile_width = std::clamp<int64_t>(line, 1, widest);
    tiles_per_line = divide_up(line, tile_width);
    tiles = kept.count == 0 ? 0 : kept.count / line * tiles_per_line;
    // Each part costs a row of totals, which must stay small beside the rows it reads.
    const int64_t shortest_part = std::max<int64_t>(kGrain / tile_width, 64);
    const int64_t most_parts =
        std::min(length / shortest_part, kEnoughTasks / std::max<int64_t>(tiles, 1));
    part_length = divide_up(length, std::max<int64_t>(most_parts, 1));
    parts = divide_up(length, part_length);
  }

  ReductionTile tile_at(int64_t index) const {
    const int64_t line = kept.sizes.back();
    const int64_t start = index % tiles_per_line * tile_width;
    const AxisVector at = coordinates_of(index / tiles_per_line * line + start, kept.sizes);
    return {std::min(tile_width, line - start), offset_of(at, kept.source_strides),
            offset_of(at, kept.result_strides)};
  }

  /// Folds a matrix that is strided or of another type, a buffer at a time.
  void fold_staged(const Fold& whole, int64_t column_stride) const {
    alignas(64) std::byte buffer[kStagedElements * kTotalBytes];
    const BlockFunction copy = find_copy(folded, dtype);
    const int64_t width = std::min(whole.columns, kStagedElements);
    const int64_t height = kStagedElements / width;
    for (int64_t row = 0; row < whole.rows; row += height) {
      for (int64_t column = 0; column < whole.columns; column += width) {
        const int64_t rows = std::min(height, whole.rows - row);
        const int64_t columns = std::min(width, whole.columns - column);
        void* const first = element(whole.source, row * whole.row_stride + column * column_stride);
        copy({rows, columns, {{{buffer, columns, 1}, {first, whole.row_stride, column_stride}}}});
        auto* const totals = static_cast<std::byte*>(whole.totals);
        fold({buffer, rows, columns, columns, totals + (by_rows ? row : column) * kTotalBytes});
      }
    }
  }

  void fold_part(const void* source, const ReductionTile& tile, int64_t part,
                 std::byte* totals) const {
    clear(totals, tile.width);
    const int64_t kept_stride = kept.source_strides.back();
    const int64_t reduced_stride = reduced.source_strides.back();
    const int64_t end = std::min(reduced.count, (part + 1) * part_length);
    for (int64_t next = part * part_length; next < end;) {
      const AxisVector at = coordinates_of(next, reduced.sizes);
      const int64_t length = std::min(reduced.sizes.back() - at.back(), end - next);
      const void* first =
          element(source, tile.source_offset + offset_of(at, reduced.source_strides));
      const Fold matrix = by_rows ? Fold{first, tile.width, length, kept_stride, totals}
                                  : Fold{first, length, tile.width, reduced_stride, totals};
      const int64_t column_stride = by_rows ? reduced_stride : kept_stride;
      if (column_stride == 1 && folded == dtype) {
        fold(matrix);
      } else {
        fold_staged(matrix, column_stride);
      }
      next += length;
    }
  }

  void clear(std::byte* totals, int64_t count) const {
    uint64_t empty = empty_total(op, total_type(dtype));
    find_copy(DType::U64, DType::U64)({1, count, {{{totals, 0, 1}, {&empty, 0, 0}}}});
  }

  void store(std::byte* totals, const ReductionTile& tile, void* result) const {
    const Block::Operand to{element(result, tile.result_offset), 0, kept.result_strides.back()};
    find_copy(dtype, total_type(dtype))({1, tile.width, {to, {totals, 0, 1}}});
  }

  void* element(const void* first, int64_t offset) const {
    return static_cast<std::byte*>(const_cast<void*>(first)) + offset * element_bytes(dtype);
  }
};

Reduction::Reduction(ReduceOp op, DType dtype, const Shape& source_shape,
                     const Strides& source_strides, const Shape& result_shape,
                     const Strides& result_strides) {
  auto plan = std::make_shared<Implementation>(Implementation{op, dtype, folded_type(op, dtype)});
  for (const int64_t axis : axes_by_stride(source_shape, source_strides)) {
    const int64_t size = source_shape.sizes()[axis];
    if (result_shape[axis] == 1) {
      plan->reduced.add(size, source_strides[axis], 0);
    } else {
      plan->kept.add(size, source_strides[axis], result_strides[axis]);
    }
  }
  if (plan->reduced.count == 0 && (op == ReduceOp::Min || op == ReduceOp::Max)) {
    throw InvalidArgument("cannot take the ", op == ReduceOp::Min ? "minimum" : "maximum",
                          " of no elements, reducing ", source_shape, " to ", result_shape);
  }
  plan->by_rows = plan->kept.sizes.empty() ||
                  (!plan->reduced.sizes.empty() && std::abs(plan->reduced.source_strides.back()) <
                                                       std::abs(plan->kept.source_strides.back()));
  if (plan->kept.sizes.empty()) plan->kept.add(1, 1, 1);
  if (plan->reduced.sizes.empty()) plan->reduced.add(1, 1, 0);
  plan->cut_into_tasks();
  const FoldFunctions folds = find_folds(op, plan->folded);
  plan->fold = plan->by_rows ? folds.each_row : folds.each_column;
  implementation_ = std::move(plan);
}

int64_t Reduction::scratch_bytes() const {
  const Implementation& plan = *implementation_;
  return plan.parts == 1 ? 0 : plan.tiles * plan.parts * plan.tile_width * kTotalBytes;
}

void Reduction::run(const void* source, void* result, void* scratch) const {
  const Implementation& plan = *implementation_;
  const auto saved_totals = [&](int64_t task) {
    return static_cast<std::byte*>(scratch) + task * plan.tile_width * kTotalBytes;
  };
  const int64_t grain = divide_up(kGrain, plan.tile_width * plan.part_length);
  parallel_for(plan.tiles * plan.parts, grain, [&](int64_t begin, int64_t end) {
    alignas(64) std::byte totals[kWidestTile * kTotalBytes];
    for (int64_t task = begin; task < end; ++task) {
      const ReductionTile tile = plan.tile_at(task / plan.parts);
      plan.fold_part(source, tile, task % plan.parts, totals);
      if (plan.parts == 1) {
        plan.store(totals, tile, result);
      } else {
        std::memcpy(saved_totals(task), totals, tile.width * kTotalBytes);
      }
    }
  });
  if (plan.parts == 1) return;

  const auto fold_parts = find_folds(plan.op, total_type(plan.dtype)).each_column;
  for (int64_t index = 0; index < plan.tiles; ++index) {
    const ReductionTile tile = plan.tile_at(index);
    std::byte* const totals = saved_totals(index * plan.parts);
    fold_parts({saved_totals(index * plan.parts + 1), plan.parts - 1, tile.width, plan.tile_width,
                totals});
    plan.store(totals, tile, result);
  }
}

}  // namespace weft::internal
