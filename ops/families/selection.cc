// Ops that select by data. Their results have room for all that could be selected, filled up with
// zeros, and the last says how much was. So only the slice after them needs a new stage.
#include "weft/ops/selection.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

Types infer_true_positions(const Types& inputs, const Attributes&) {
  require_rank(inputs[0], 1, 1);
  if (inputs[0].dtype != DType::Bool) throw InvalidArgument(inputs[0], " is not bool");
  return {{DType::I64, inputs[0].sizes}, {DType::I64}};
}

Kernel prepare_true_positions(KernelRequest& request) {
  request.require_row_major();
  return {"weft:select", [size = request.inputs[0].shape[0]](const KernelArguments& arguments) {
            auto* const positions = arguments.result<int64_t>();
            int64_t count = 0;
            for (int64_t i = 0; i < size; ++i) {
              positions[count] = i;
              count += arguments.input<uint8_t>(0)[i] != 0 ? 1 : 0;
            }
            std::fill(positions + count, positions + size, 0);
            *arguments.result<int64_t>(1) = count;
          }};
}

/// The input is a matrix of f64 or i64. Results: firsts, counts, inverse, the count.
Types infer_distinct_rows(const Types& inputs, const Attributes& attributes) {
  require_rank(inputs[0], 2, 2);
  attributes.integer("sorted");
  if (inputs[0].dtype != DType::F64 && inputs[0].dtype != DType::I64)
    throw InvalidArgument("it is not defined on ", inputs[0]);
  Types results(3, {DType::I64, {inputs[0][0]}});
  results.push_back({DType::I64});
  return results;
}

/// NaN is the largest number, and equals itself.
template <typename T>
void find_distinct_rows(const KernelArguments& arguments, int64_t rows, int64_t width,
                        bool sorted) {
  const auto is_less = [x = arguments.input<T>(0), width](int64_t left, int64_t right) {
    return std::lexicographical_compare(
        x + left * width, x + (left + 1) * width, x + right * width, x + (right + 1) * width,
        [](T a, T b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
  };
  const std::span order(static_cast<int64_t*>(arguments.scratch), rows);
  const std::span firsts(arguments.result<int64_t>(0), rows);
  const std::span counts(arguments.result<int64_t>(1), rows);
  const std::span inverse(arguments.result<int64_t>(2), rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, [&](int64_t a, int64_t b) { return is_less(a, b) || (!is_less(b, a) && a < b); });
  std::ranges::fill(firsts, 0);
  std::ranges::fill(counts, 0);
  int64_t count = 0;
  for (const int64_t row : order) {
    if (count == 0 || is_less(firsts[count - 1], row)) firsts[count++] = row;
    inverse[row] = firsts[count - 1];
  }
  if (!sorted) std::ranges::sort(firsts.first(count));
  for (int64_t i = 0; i < count; ++i) order[firsts[i]] = i;
  for (int64_t& entry : inverse) ++counts[entry = order[entry]];
  *arguments.result<int64_t>(3) = count;
}

Kernel prepare_distinct_rows(KernelRequest& request) {
  request.require_row_major();
  const Layout& x = request.inputs[0];
  request.scratch_bytes = x.shape[0] * int64_t{sizeof(int64_t)};
  return {"weft:select",
          [find = x.dtype == DType::F64 ? find_distinct_rows<double> : find_distinct_rows<int64_t>,
           shape = x.shape, sorted = is_set(*request.attributes, "sorted")](
              const KernelArguments& arguments) { find(arguments, shape[0], shape[1], sorted); }};
}

/// Inputs: boxes, scores, the most for a class, the overlap, and optionally the least score.
/// The first result holds positions among the scores.
Types infer_suppress(const Types& inputs, const Attributes& attributes) {
  attributes.integer("centred");
  const TensorType& scores = inputs[1];
  require_rank(scores, 3, 3);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype != (i == 2 ? DType::I64 : DType::F32) || (i >= 2 && inputs[i].rank() != 0))
      throw InvalidArgument("input ", i, " cannot be ", inputs[i]);
  }
  if (!may_equal(inputs[0].sizes, {scores[0], scores[2], 4}))
    throw InvalidArgument("the boxes ", inputs[0], " do not suit the scores ", scores);
  return {{DType::I64, scores.sizes}, {DType::I64}};
}

struct Box {
  static Box read(const float* box, bool is_centred) {
    if (is_centred)
      return {box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2};
    return {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]),
            std::max(box[1], box[3])};
  }

  float area() const { return (right - left) * (bottom - top); }

  bool overlaps(const Box& other, float limit) const {
    const float width = std::min(right, other.right) - std::max(left, other.left);
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float shared = width * height;
    return width > 0 && height > 0 && shared / (area() + other.area() - shared) > limit;
  }

  float left, top, right, bottom;
};

/// The boxes that have been chosen, side by side so that a loop over them is one of vectors.
class KeptBoxes {
 public:
  KeptBoxes(float* memory, int64_t capacity) : sides_(memory), capacity_(capacity) {}

  int64_t size() const { return size_; }
  void add(const Box& box) {
    for (int64_t at = size_++; const float side : {box.left, box.top, box.right, box.bottom}) {
      sides_[at] = side;
      at += capacity_;
    }
  }

  /// Most boxes do not touch, which a block at a time shows quickly.
  bool overlap(const Box& box, float limit) const {
    constexpr int64_t kBlock = 32;
    for (int64_t first = 0; first < size_; first += kBlock) {
      const int64_t end = std::min(first + kBlock, size_);
      int touches = 0;
#pragma omp simd reduction(| : touches)
      for (int64_t i = first; i < end; ++i) {
        const Box one = at(i);
        touches |= int{one.left < box.right} & int{box.left < one.right} &
                   int{one.top < box.bottom} & int{box.top < one.bottom};
      }
      for (int64_t i = first; touches != 0 && i < end; ++i) {
        if (box.overlaps(at(i), limit)) return true;
      }
    }
    return false;
  }

 private:
  Box at(int64_t i) const {
    return {sides_[i], sides_[capacity_ + i], sides_[2 * capacity_ + i], sides_[3 * capacity_ + i]};
  }

  float* sides_;
  int64_t capacity_;
  int64_t size_ = 0;
};

void suppress(const KernelArguments& arguments, const Shape& shape, bool is_centred) {
  const int64_t size = shape[2];
  const float* const scores = arguments.input(1);
  const int64_t most = *arguments.input<int64_t>(2);
  const float overlap = *arguments.input(3);
  const auto qualifies = [&](float score) {
    return arguments.inputs.size() > 4 ? score > *arguments.input(4) : !std::isnan(score);
  };
  const auto is_worse = [&](int64_t left, int64_t right) {
    return scores[left] < scores[right] || (scores[left] == scores[right] && left > right);
  };
  auto* const candidates = static_cast<int64_t*>(arguments.scratch);
  auto* const positions = arguments.result<int64_t>();
  int64_t count = 0;
  for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    const float* const boxes = arguments.input(0) + row / shape[1] * size * 4;
    int64_t* end = candidates;
    for (int64_t at = row * size; at < (row + 1) * size; ++at) {
      if (qualifies(scores[at])) *end++ = at;
    }
    std::make_heap(candidates, end, is_worse);
    KeptBoxes kept(reinterpret_cast<float*>(candidates + size), size);
    while (end != candidates && kept.size() < most) {
      std::pop_heap(candidates, end--, is_worse);
      const Box box = Box::read(boxes + (*end - row * size) * 4, is_centred);
      if (kept.overlap(box, overlap)) continue;
      kept.add(box);
      positions[count++] = *end;
    }
  }
  std::fill(positions + count, positions + shape.num_elements(), 0);
  *arguments.result<int64_t>(1) = count;
}

Kernel prepare_suppress(KernelRequest& request) {
  request.require_row_major();
  const Shape& shape = request.inputs[1].shape;
  request.scratch_bytes = shape[2] * int64_t{sizeof(int64_t) + sizeof(Box)};
  return {"weft:select",
          [shape, is_centred = is_set(*request.attributes, "centred")](
              const KernelArguments& arguments) { suppress(arguments, shape, is_centred); }};
}

Value flattened(Value x) { return x.rank() == 1 ? x : reshape(x, {-1}); }
Value in_use(Value padded, Value count) { return slice(flattened(padded), 0, 0, as_size(count)); }

Value true_positions(Value x) {
  const Values found = emit_all("true_positions", {cast(flattened(x), DType::Bool)});
  return in_use(found[0], found[1]);
}

/// Positions in the row-major order of `x`, as rows of one index for each axis.
Value unravel(Value positions, Value x) {
  Values columns(x.rank(), positions);
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const Value size = maximum(size_of(x, axis), 1);
    columns[axis - 1] = columns[axis] / size;
    columns[axis] -= columns[axis - 1] * size;
  }
  if (columns.empty()) return slice(unsqueeze(positions, 1), 1, 0, 0);
  for (Value& column : columns) column = unsqueeze(column, 1);
  return concatenate(columns, 1);
}

}  // namespace

std::vector<Op> selection_ops() {
  std::vector<Op> ops = {
      {"true_positions", {1}, infer_true_positions, nullptr, prepare_true_positions},
      {"distinct_rows", {1}, infer_distinct_rows, nullptr, prepare_distinct_rows},
      {"suppress", {4, 5}, infer_suppress, nullptr, prepare_suppress},
  };
  for (Op& op : ops) op.selects = true;
  return ops;
}

}  // namespace internal

using internal::Values;

Value as_size(Value number) {
  if (!is_integer(number.dtype())) throw InvalidArgument(number.type(), " is not an integer");
  return internal::emit("settle", {cast(reshape(number, {}), DType::I64)});
}

Value nonzero(Value x) { return internal::unravel(internal::true_positions(x), x); }

Value compress(Value x, Value condition, int64_t axis) {
  internal::require_rank(condition.type(), 1, 1);
  return take(x, internal::true_positions(condition), axis);
}

UniqueRows unique_rows(Value x, bool sorted) {
  internal::require_rank(x.type(), 1);
  Value width = internal::materialize(1, x.builder(), DType::I64);
  for (int axis = 1; axis < x.rank(); ++axis) width *= size_of(x, axis);
  Value matrix = reshape(x, {size_of(x, 0), width});
  // This keeps the order of u64.
  if (x.dtype() == DType::U64)
    matrix = cast(matrix, DType::I64) ^ std::numeric_limits<int64_t>::min();
  const Values found = internal::emit_all(
      "distinct_rows", {cast(matrix, is_floating(x.dtype()) ? DType::F64 : DType::I64)},
      {{"sorted", int64_t{sorted}}});
  const Value firsts = internal::in_use(found[0], found[3]);
  return {take(x, firsts, 0), firsts, internal::in_use(found[1], found[3]), found[2]};
}

Value non_max_suppression(Value boxes, Value scores, const Suppression& settings) {
  const auto number = [&](const ValueOrNumber& given, DType dtype) {
    return internal::materialize(given, boxes.builder(), dtype);
  };
  Values inputs = {boxes, scores, number(settings.most_boxes, DType::I64),
                   number(settings.overlap, DType::F32)};
  if (settings.score) inputs.push_back(number(*settings.score, DType::F32));
  const Values found =
      internal::emit_all("suppress", inputs, {{"centred", int64_t{settings.is_centred}}});
  return internal::unravel(internal::in_use(found[0], found[1]), scores);
}

}  // namespace weft
