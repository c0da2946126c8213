#include "weft/ops/cpu/loops/winograd.h"

#include <algorithm>
#include <array>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/winograd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

using Image = WinogradShape::Image;
template <size_t Count>
using Line = std::array<Vector, Count>;

// The polynomials are evaluated at 0, a, -a, b, -b and infinity. These two round less than the
// textbook's 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;
// One over the product of each point's distances to the others.
constexpr float kZeroScale = 1 / (kAA * kBB);
constexpr float kAScale = 1 / (2 * kAA * (kAA - kBB));
constexpr float kBScale = 1 / (2 * kBB * (kBB - kAA));

HWY_INLINE Vector times(float factor, Vector x) { return hn::Mul(splat(factor), x); }
HWY_INLINE Vector plus(Vector sum, float factor, Vector x) {
  return hn::MulAdd(splat(factor), x, sum);
}

// The transforms along one axis. A tile is the `moments` of its planes, and its gradient goes back
// by `evaluate`.

HWY_INLINE Line<6> from_patch(const Line<6>& d) {
  const Vector even_a = plus(d[4], -kBB, d[2]);
  const Vector odd_a = plus(d[3], -kBB, d[1]);
  const Vector even_b = plus(d[4], -kAA, d[2]);
  const Vector odd_b = plus(d[3], -kAA, d[1]);
  return {plus(plus(d[4], -(kAA + kBB), d[2]), kAA * kBB, d[0]),
          plus(even_a, kA, odd_a),
          plus(even_a, -kA, odd_a),
          plus(even_b, kB, odd_b),
          plus(even_b, -kB, odd_b),
          plus(plus(d[5], -(kAA + kBB), d[3]), kAA * kBB, d[1])};
}

/// The values at the six points of the polynomial with these coefficients.
template <size_t Count>
HWY_INLINE Line<6> evaluate(const Line<Count>& coefficients) {
  const auto every_other = [&](size_t first, float square) HWY_ATTR {
    Vector sum = coefficients[first];
    float power = square;
    for (size_t i = first + 2; i < Count; i += 2, power *= square)
      sum = plus(sum, power, coefficients[i]);
    return sum;
  };
  const Vector even_a = every_other(0, kAA);
  const Vector odd_a = every_other(1, kAA);
  const Vector even_b = every_other(0, kBB);
  const Vector odd_b = every_other(1, kBB);
  return {coefficients.front(),    plus(even_a, kA, odd_a),  plus(even_a, -kA, odd_a),
          plus(even_b, kB, odd_b), plus(even_b, -kB, odd_b), coefficients.back()};
}

/// The transpose of `evaluate`.
template <size_t Count>
HWY_INLINE Line<Count> moments(const Line<6>& values) {
  const Line<2> at_a = {hn::Add(values[1], values[2]), hn::Sub(values[1], values[2])};
  const Line<2> at_b = {hn::Add(values[3], values[4]), hn::Sub(values[3], values[4])};
  Line<Count> sums = {hn::Add(hn::Add(values[0], at_a[0]), at_b[0])};
  float power_a = kA;
  float power_b = kB;
  HWY_UNROLL(4)
  for (size_t i = 1; i < Count; ++i, power_a *= kA, power_b *= kB) {
    const Vector start =
        i + 1 == Count ? plus(values[5], power_a, at_a[i % 2]) : times(power_a, at_a[i % 2]);
    sums[i] = plus(start, power_b, at_b[i % 2]);
  }
  return sums;
}

HWY_INLINE Line<6> scale_points(const Line<6>& v) {
  return {times(kZeroScale, v[0]), times(kAScale, v[1]), times(kAScale, v[2]),
          times(kBScale, v[3]),    times(kBScale, v[4]), v[5]};
}

template <size_t Kernel>
HWY_INLINE Line<6> from_weights(const Line<Kernel>& weights) {
  return scale_points(evaluate(weights));
}

template <size_t Kernel>
HWY_INLINE Line<Kernel> to_weight_gradient(const Line<6>& values) {
  return moments<Kernel>(scale_points(values));
}

/// Applies a transform along both axes of a square, whose cells are numbered in row-major order.
template <size_t In, size_t Out, Line<Out> (*Transform)(const Line<In>&), typename Load,
          typename Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  std::array<Line<In>, Out> half;
  HWY_UNROLL(6)
  for (size_t column = 0; column < In; ++column) {
    Line<In> cells;
    HWY_UNROLL(6)
    for (size_t row = 0; row < In; ++row) cells[row] = load(row * In + column);
    const Line<Out> done = Transform(cells);
    HWY_UNROLL(6)
    for (size_t row = 0; row < Out; ++row) half[row][column] = done[row];
  }
  HWY_UNROLL(6)
  for (size_t row = 0; row < Out; ++row) {
    const Line<Out> done = Transform(half[row]);
    HWY_UNROLL(6)
    for (size_t column = 0; column < Out; ++column) store(row * Out + column, done[column]);
  }
}

/// The address of each cell of a tile's square in `data`, or `outside` for those past the edges.
template <size_t Side, typename Float>
HWY_INLINE std::array<Float*, Side * Side> locate(const WinogradShape& shape, int64_t tile,
                                                  Float* data, Float* outside) {
  // Only patches are six cells wide, and only they lie in the input.
  const Image& image = Side == 6 ? shape.input : shape.output;
  const int64_t strip = tile / shape.tiles_across();
  const int64_t top =
      strip % shape.tiles_down() * shape.tile_side() - (Side == 6 ? shape.pad_top : 0);
  const int64_t left =
      tile % shape.tiles_across() * shape.tile_side() - (Side == 6 ? shape.pad_left : 0);
  const int64_t first_row = strip / shape.tiles_down() * image.height;
  std::array<Float*, Side * Side> cells;
  HWY_UNROLL(6)
  for (size_t row = 0; row < Side; ++row) {
    const size_t width = top + row < static_cast<size_t>(image.height) ? image.width : 0;
    const int64_t start = (first_row + top + row) * image.width + left;
    HWY_UNROLL(6)
    for (size_t column = 0; column < Side; ++column) {
      cells[row * Side + column] =
          left + column < width ? data + (start + column) * image.pitch : outside;
    }
  }
  return cells;
}

/// A thread's scratch space: the planes of a block's patches and of its tiles, each [tile,
/// channel].
struct Planes {
  Planes(const WinogradShape& shape, float* scratch)
      : patches(scratch),
        tiles(patches + WinogradShape::kPlanes * shape.input.plane_floats()),
        zeros(tiles + WinogradShape::kPlanes * shape.output.plane_floats()) {
    std::fill_n(zeros, std::max(shape.input.channels, shape.output.channels), 0.0F);
  }

  float* patches;
  float* tiles;
  float* zeros;
};

/// Whether a patch holds a number that is not finite, or that dwarfs all those of some window.
///
/// Between them the planes at the four corners have a part of every cell, and every window has one
/// of the four cells in the middle. Magnitudes are compared as integers, which puts NaN on top.
HWY_INLINE bool is_wild(const WinogradShape& shape, const std::array<const float*, 36>& cells,
                        const float* zeros, const float* row) {
  constexpr int32_t kFactor512 = 9 << 23;
  constexpr int32_t kNearOverflow = (127 + 100) << 23;
  const hn::RebindToSigned<FloatTag> bits;
  std::array<const float*, 4> middle = {cells[14], cells[15], cells[20], cells[21]};
  for (const float*& cell : middle) {
    // Past an edge, those windows that count have the cell before it.
    for (const size_t other : {14, 13, 8, 7}) cell = cell == zeros ? cells[other] : cell;
  }
  const int64_t plane = shape.input.plane_floats();
  const std::array corners = {row, row + 5 * plane, row + 30 * plane, row + 35 * plane};
  auto peak = hn::Zero(bits);
  std::array peaks = {peak, peak, peak, peak};
  for (WholeLanes lanes{0}; lanes.offset < shape.input.channels; lanes.offset += kLanes) {
    HWY_UNROLL(4)
    for (size_t i = 0; i < 4; ++i) {
      peak = hn::Max(peak, hn::BitCast(bits, hn::Abs(lanes.load(corners[i]))));
      peaks[i] = hn::Max(peaks[i], hn::BitCast(bits, hn::Abs(lanes.load(middle[i]))));
    }
  }
  const int32_t largest = hn::ReduceMax(bits, peak);
  const auto least = hn::Set(bits, largest - kFactor512);
  return largest >= kNearOverflow || std::ranges::any_of(peaks, [&](auto each) HWY_ATTR {
           return hn::AllTrue(bits, hn::Lt(each, least));
         });
}

/// Transforms the squares of `count` tiles into `planes`. For patches, it can set `are_wild`.
template <size_t Side, Line<6> (*Transform)(const Line<Side>&)>
void fill_planes(const WinogradShape& shape, const float* data, int64_t first, int64_t count,
                 const float* zeros, float* planes, bool* are_wild = nullptr) {
  const Image image = Side == 6 ? shape.input : shape.output;
  const int64_t plane = image.plane_floats();
  for (int64_t tile = 0; tile < count; ++tile) {
    const auto cells = locate<Side>(shape, first + tile, data, zeros);
    for (int64_t channel = 0; channel < image.channels; channel += kLanes) {
      const WholeLanes lanes{channel};
      float* const row = planes + tile * image.channels;
      transform_square<Side, 6, Transform>(
          [&](size_t cell) HWY_ATTR { return lanes.load(cells[cell]); },
          [&](size_t cell, Vector value) HWY_ATTR { lanes.store(value, row + cell * plane); });
    }
    if constexpr (Side == 6) {
      if (are_wild != nullptr)
        are_wild[tile] = is_wild(shape, cells, zeros, planes + tile * image.channels);
    }
  }
}

/// c = a b, or c += a b. The rows of b and c are contiguous and `columns` long.
struct Product {
  const float* a;
  int64_t a_row_step;
  int64_t a_depth_step;
  const float* b;
  float* c;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

template <bool Adds, int Rows, int Vectors>
HWY_INLINE void multiply_in_registers(const Product& product, int64_t first_row,
                                      int64_t first_column) {
  const float* a = product.a + first_row * product.a_row_step;
  const float* b = product.b + first_column;
  float* const c = product.c + first_row * product.columns + first_column;
  const auto place = [&](int i) {
    return c + i / Vectors * product.columns + i % Vectors * kLanes;
  };
  Line<Rows * Vectors> sums;
  HWY_UNROLL(16)
  for (int i = 0; i < Rows * Vectors; ++i)
    sums[i] = Adds ? hn::LoadU(FloatTag(), place(i)) : splat(0);
  HWY_UNROLL(4)
  for (int64_t k = 0; k < product.depth; ++k, a += product.a_depth_step, b += product.columns) {
    HWY_UNROLL(16)
    for (int i = 0; i < Rows * Vectors; ++i) {
      sums[i] = plus(sums[i], a[i / Vectors * product.a_row_step],
                     hn::LoadU(FloatTag(), b + i % Vectors * kLanes));
    }
  }
  HWY_UNROLL(16)
  for (int i = 0; i < Rows * Vectors; ++i) hn::StoreU(sums[i], FloatTag(), place(i));
}

/// It computes whole groups of `Rows` rows.
template <bool Adds, int Rows>
HWY_INLINE void multiply_planes(const Product product) {
  int64_t column = 0;
  for (; column + 2 * kLanes <= product.columns; column += 2 * kLanes) {
    for (int64_t row = 0; row < product.rows; row += Rows)
      multiply_in_registers<Adds, Rows, 2>(product, row, column);
  }
  for (int64_t row = 0; column < product.columns && row < product.rows; row += Rows) {
    multiply_in_registers<Adds, Rows, 1>(product, row, column);
  }
}

// As many rows as the registers hold and as divide a block's tiles, or any count of channels.
constexpr int kTileRows = kLanes == 16 ? 8 : 6;
constexpr int kChannelRows = kLanes == 16 ? 8 : 4;

template <size_t Kernel>
void weights(const WinogradShape& shape, const float* weight, bool flipped, float* planes) {
  const int64_t count = shape.input.channels * shape.output.channels;
  const int64_t plane = shape.weight_plane_floats();
  for (WholeLanes lanes{0}; lanes.offset < count; lanes.offset += kLanes) {
    transform_square<Kernel, 6, from_weights<Kernel>>(
        [&](size_t cell) HWY_ATTR {
          return lanes.load(weight + (flipped ? Kernel * Kernel - 1 - cell : cell) * count);
        },
        [&](size_t cell, Vector value) HWY_ATTR { lanes.store(value, planes + cell * plane); });
  }
}

/// A tile's sums for one vector of output channels, without the transforms.
template <size_t Kernel>
HWY_NOINLINE void sum_directly(const WinogradShape& shape, const WinogradOperands& operands,
                               int64_t tile, const float* zeros, WholeLanes lanes,
                               Line<(7 - Kernel) * (7 - Kernel)>& results) {
  constexpr size_t kSide = 7 - Kernel;
  const auto cells = locate<6>(shape, tile, operands.x, zeros);
  const float* weight = operands.plain_weights;
  Line<kSide * kSide> sums;
  sums.fill(splat(0));
  for (size_t tap = 0; tap < Kernel * Kernel; ++tap) {
    const float* const* const corner = &cells[tap / Kernel * 6 + tap % Kernel];
    for (int64_t in = 0; in < shape.input.channels; ++in, weight += shape.output.channels) {
      const Vector factors = lanes.load(weight);
      HWY_UNROLL(16)
      for (size_t i = 0; i < kSide * kSide; ++i)
        sums[i] = plus(sums[i], corner[i / kSide * 6 + i % kSide][in], factors);
    }
  }
  results = sums;
}

/// With `Direct`, `row` is the zeros that stand for padding, and otherwise the tile's products.
template <size_t Kernel, bool Direct>
void write_tile(const WinogradShape& shape, const WinogradOperands& operands, int64_t tile,
                const float* row) {
  const int64_t plane = shape.output.plane_floats();
  const int64_t channels = shape.output.channels;
  float* const y = operands.y;
  const Finish& finish = operands.finish;
  // A residual with no step between its rows is a second bias.
  const float* const residual = finish.residual.data;
  const int64_t follows_cells = finish.residual.row_step == 0 ? 0 : 1;
  const Vector low = splat(finish.low);
  const Vector high = splat(finish.high);
  const auto cells = locate<7 - Kernel, float>(shape, tile, y, nullptr);
  for (WholeLanes lanes{0}; lanes.offset < channels; lanes.offset += kLanes) {
    const Vector bias = finish.bias != nullptr ? lanes.load(finish.bias) : splat(0);
    const auto store = [&](size_t cell, Vector value) HWY_ATTR {
      if (cells[cell] == nullptr) return;
      value = hn::Add(value, bias);
      if (residual != nullptr)
        value = hn::Add(value, lanes.load(residual + (cells[cell] - y) * follows_cells));
      lanes.store(clamp(value, low, high), cells[cell]);
    };
    if constexpr (Direct) {
      Line<(7 - Kernel) * (7 - Kernel)> sums;
      sum_directly<Kernel>(shape, operands, tile, row, lanes, sums);
      for (size_t cell = 0; cell < sums.size(); ++cell) store(cell, sums[cell]);
    } else {
      transform_square<6, 7 - Kernel, moments<7 - Kernel>>(
          [&](size_t cell) HWY_ATTR { return lanes.load(row + cell * plane); }, store);
    }
  }
  for (float* const cell : cells) {
    if (finish.num_steps > 0 && cell != nullptr)
      finish_steps(finish.from((cell - y) / shape.output.pitch, 0), cell, channels, 1, channels);
  }
}

template <size_t Kernel>
void convolve(const WinogradShape& shape, const WinogradOperands& operands,
              const WinogradPart& part) {
  const Planes planes(shape, part.scratch);
  const int64_t in = shape.input.channels;
  const int64_t out = shape.output.channels;
  if (operands.is_all_direct) {
    for (int64_t tile = part.begin; tile < part.end; ++tile)
      write_tile<Kernel, true>(shape, operands, tile, planes.zeros);
    return;
  }
  std::array<bool, WinogradShape::kBlockTiles> are_wild{};
  const int64_t blocks = (part.end - part.begin - 1) / WinogradShape::kBlockTiles + 1;
  const int64_t block_tiles =
      operands.in_panels ? (part.end - part.begin - 1) / blocks + 1 : WinogradShape::kBlockTiles;
  const int64_t weight_step =
      operands.in_panels ? packed_floats(in, out) : shape.weight_plane_floats();
  for (int64_t first = part.begin; first < part.end; first += block_tiles) {
    const int64_t count = std::min(block_tiles, part.end - first);
    fill_planes<6, from_patch>(shape, operands.x, first, count, planes.zeros, planes.patches,
                               operands.plain_weights != nullptr ? are_wild.data() : nullptr);
    for (int64_t plane = 0; plane < WinogradShape::kPlanes; ++plane) {
      const float* const patches = planes.patches + plane * shape.input.plane_floats();
      const float* const weights = operands.weights + plane * weight_step;
      float* const tiles = planes.tiles + plane * shape.output.plane_floats();
      if (operands.in_panels) {
        Gemm{count, in, out, {patches, in}, {}, weights, tiles, out}.run(nullptr);
      } else {
        // Rows past `count` hold whatever was there, and their products are never read.
        multiply_planes<false, kTileRows>({patches, in, 1, weights, tiles, count, in, out});
      }
    }
    for (int64_t tile = 0; tile < count; ++tile) {
      if (are_wild[tile]) {
        write_tile<Kernel, true>(shape, operands, first + tile, planes.zeros);
      } else {
        write_tile<Kernel, false>(shape, operands, first + tile, planes.tiles + tile * out);
      }
    }
  }
}

template <size_t Kernel>
void correlate(const WinogradShape& shape, const float* x, const float* y_gradient,
               const WinogradPart& part, float* sums) {
  const Planes planes(shape, part.scratch);
  const int64_t in = shape.input.channels;
  std::fill_n(sums, shape.weight_floats(), 0.0F);
  for (int64_t first = part.begin; first < part.end; first += WinogradShape::kBlockTiles) {
    const int64_t count = std::min(WinogradShape::kBlockTiles, part.end - first);
    fill_planes<6, from_patch>(shape, x, first, count, planes.zeros, planes.patches);
    fill_planes<7 - Kernel, evaluate<7 - Kernel>>(shape, y_gradient, first, count, planes.zeros,
                                                  planes.tiles);
    for (int64_t plane = 0; plane < WinogradShape::kPlanes; ++plane) {
      multiply_planes<true, kChannelRows>({planes.patches + plane * shape.input.plane_floats(), 1,
                                           in, planes.tiles + plane * shape.output.plane_floats(),
                                           sums + plane * shape.weight_plane_floats(), in, count,
                                           shape.output.channels});
    }
  }
}

template <size_t Kernel>
void weight_gradient(const WinogradShape& shape, const float* shares, int64_t num_shares,
                     float* gradient) {
  const int64_t count = shape.input.channels * shape.output.channels;
  const int64_t plane = shape.weight_plane_floats();
  for (WholeLanes lanes{0}; lanes.offset < count; lanes.offset += kLanes) {
    const auto total = [&](size_t cell) HWY_ATTR {
      Vector sum = splat(0);
      for (int64_t i = 0; i < num_shares; ++i)
        sum = hn::Add(sum, lanes.load(shares + (i * WinogradShape::kPlanes + cell) * plane));
      return sum;
    };
    transform_square<6, Kernel, to_weight_gradient<Kernel>>(
        total,
        [&](size_t cell, Vector value) HWY_ATTR { lanes.store(value, gradient + cell * count); });
  }
}

bool has_positive_channel(const WinogradShape& shape, const float* weight) {
  const FloatTag tag;
  const int64_t rows = shape.kernel * shape.kernel * shape.input.channels;
  for (WholeLanes lanes{0}; lanes.offset < shape.output.channels; lanes.offset += kLanes) {
    Vector least = splat(0);
    Vector most = splat(0);
    for (int64_t row = 0; row < rows && !hn::AllTrue(tag, hn::Lt(least, splat(0))); ++row) {
      least = hn::Min(least, lanes.load(weight + row * shape.output.channels));
      most = hn::Max(most, lanes.load(weight + row * shape.output.channels));
    }
    if (!hn::AllFalse(tag, hn::And(hn::Ge(least, splat(0)), hn::Gt(most, splat(0))))) return true;
  }
  return false;
}

WinogradLoops loops_for_kernel(int64_t kernel) {
  if (kernel == 3)
    return {weights<3>, convolve<3>, correlate<3>, weight_gradient<3>, has_positive_channel};
  return {weights<5>, convolve<5>, correlate<5>, weight_gradient<5>, has_positive_channel};
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(loops_for_kernel);

WinogradLoops winograd_loops(int64_t kernel) { return WEFT_DISPATCH(loops_for_kernel)(kernel); }

}  // namespace weft::internal
#endif
