// Ops that read at positions given by another tensor, and their gradients. With the attribute
// "wraps", a negative position counts from the end.
#include <algorithm>
#include <cstring>

#include "weft/core/system/threads.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

/// Sees the source as [outer, size, inner] and the picked elements as [outer, picks, inner].
/// `take` has one index per pick; `take_along` has one per picked element.
class Picking {
 public:
  /// Also chooses the layouts. A list of indices picks from the axes in the order they lie in.
  Picking(KernelRequest& request, bool is_backward, bool per_element)
      : per_element_(per_element),
        wraps_(is_set(*request.attributes, "wraps")),
        indices_(request.inputs[1].shape) {
    Layout& x = request.inputs[0];
    Layout& result = request.results[0];
    const bool keeps_order = indices_.rank() == 1 && x.is_dense();
    const AxisVector order = x.order();
    request.require_row_major();
    if (keeps_order) {
      x = Layout::ordered(x.dtype, x.shape, order);
      result = Layout::ordered(result.dtype, result.shape, order);
    }
    const Attributes& attributes = *request.attributes;
    const Shape& source = is_backward ? result.shape : x.shape;
    const int axis = axis_attribute(attributes, source.rank());
    size_ = source[axis];
    for (int64_t i = 0, *side = &outer_; i < source.rank(); ++i) {
      const int64_t next = keeps_order ? order[i] : i;
      if (next == axis) {
        side = &inner_;
      } else {
        *side *= source[next];
      }
    }
    picks_ = per_element ? indices_[axis] : indices_.num_elements();
    noun_ = attributes.contains("noun") ? attributes.text("noun") : "index";
  }

  void check(const int64_t* indices) const {
    const int64_t count = indices_.num_elements();
    for (int64_t i = 0; i < count; ++i) {
      if (position(indices[i]) >= 0 && indices[i] < size_) continue;
      const int64_t row = indices_.rank() == 0 ? 0 : i / (count / indices_[0]);
      throw BadRow(row, noun_, ' ', indices[i], " is outside ", wraps_ ? -size_ : 0, "..",
                   size_ - 1);
    }
  }

  int64_t num_picks() const { return outer_ * picks_; }
  int64_t grain() const { return 1 + 32768 / inner_; }

  /// Calls `move(source offset, picked offset, count)` for each run of elements in these picks.
  template <typename Move>
  void walk(const int64_t* indices, int64_t begin, int64_t end, const Move& move) const {
    for (int64_t pick = begin; pick < end; ++pick) {
      const int64_t first = pick / picks_ * size_;
      if (!per_element_) {
        move((first + position(indices[pick % picks_])) * inner_, pick * inner_, inner_);
        continue;
      }
      for (int64_t i = 0; i < inner_; ++i) {
        move((first + position(indices[pick * inner_ + i])) * inner_ + i, pick * inner_ + i, 1);
      }
    }
  }

 private:
  int64_t position(int64_t index) const { return wraps_ && index < 0 ? index + size_ : index; }

  bool per_element_;
  bool wraps_;
  Shape indices_;
  int64_t outer_ = 1;
  int64_t size_ = 1;
  int64_t inner_ = 1;
  int64_t picks_ = 0;
  std::string noun_;
};

void require_indices(const TensorType& indices) {
  if (indices.dtype != DType::I64) throw InvalidArgument("indices must be integers, not ", indices);
}

Types infer_take(const Types& inputs, const Attributes& attributes) {
  require_indices(inputs[1]);
  TensorType result = like(inputs[0]);
  const auto axis = result.sizes.begin() + axis_attribute(attributes, result.rank());
  result.sizes.insert(result.sizes.erase(axis), inputs[1].sizes.begin(), inputs[1].sizes.end());
  if (!inputs[0].contents || !inputs[1].contents) return {result};
  const int64_t size = std::ssize(*inputs[0].contents);
  Sizes contents;
  for (const Size& index : *inputs[1].contents) {
    const int64_t least = is_set(attributes, "wraps") ? -size : 0;
    if (!index.is_number() || index.number() < least || index.number() >= size) return {result};
    contents.push_back((*inputs[0].contents)[(index.number() + size) % size]);
  }
  result.contents = contents;
  return {result};
}

Types infer_take_along(const Types& inputs, const Attributes& attributes) {
  require_indices(inputs[1]);
  const int axis = axis_attribute(attributes, inputs[0].rank());
  Sizes sizes = inputs[0].sizes;
  if (inputs[1].rank() == inputs[0].rank()) sizes[axis] = inputs[1][axis];
  if (!may_equal(sizes, inputs[1].sizes)) {
    throw InvalidArgument(inputs[0], " and the indices ", inputs[1], " may differ only on axis ",
                          axis);
  }
  return {{inputs[0].dtype, sizes}};
}

Kernel prepare_gather(KernelRequest& request, bool per_element) {
  const Picking picking(request, false, per_element);
  const int64_t bytes = element_bytes(request.inputs[0].dtype);
  return {"weft:gather", [picking, bytes](const KernelArguments& arguments) {
            const auto* indices = arguments.input<int64_t>(1);
            const auto copy = [&](int64_t source, int64_t picked, int64_t count) {
              std::memcpy(arguments.result<char>() + picked * bytes,
                          arguments.input<char>(0) + source * bytes, count * bytes);
            };
            picking.check(indices);
            parallel_for(picking.num_picks(), picking.grain(), [&](int64_t begin, int64_t end) {
              picking.walk(indices, begin, end, copy);
            });
          }};
}

/// Inputs: the gradient of the picked elements, the indices, the sizes of the source.
Types infer_scatter_add(const Types& inputs, const Attributes&) {
  require_f32({inputs[0]});
  return {{DType::F32, unpack_sizes(inputs[2])}};
}

Kernel prepare_scatter_add(KernelRequest& request, bool per_element) {
  const int64_t count = request.results[0].shape.num_elements();
  return {"weft:scatter",
          [picking = Picking(request, true, per_element), count](const KernelArguments& arguments) {
            const auto* indices = arguments.input<int64_t>(1);
            const float* gradient = arguments.input(0);
            float* sums = arguments.result();
            picking.check(indices);
            std::fill_n(sums, count, 0.0F);
            picking.walk(indices, 0, picking.num_picks(),
                         [=](int64_t to, int64_t from, int64_t run) {
#pragma omp simd
                           for (int64_t i = 0; i < run; ++i) sums[to + i] += gradient[from + i];
                         });
          }};
}

std::vector<Op> gather_and_scatter(std::string_view name, std::string_view backward_name,
                                   Types (*infer)(const Types&, const Attributes&),
                                   bool per_element) {
  const auto gradient = [backward_name](const Backward& node) {
    const Value x = node.inputs[0];
    const Value sizes = pack_sizes(x.builder(), sizes_of(x));
    const Value g = cast(node.gradient(), DType::F32);
    return Gradients{
        cast(emit(backward_name, {g, node.inputs[1], sizes}, node.attributes), x.dtype())};
  };
  return {
      {name,
       {2},
       infer,
       gradient,
       [=](KernelRequest& request) { return prepare_gather(request, per_element); }},
      {.name = backward_name,
       .inputs = {3},
       .infer = infer_scatter_add,
       .gradient =
           [name](const Backward& node) {
             return Gradients{emit(name, {node.gradient(), node.inputs[1]}, node.attributes)};
           },
       .prepare = [=](KernelRequest& request) { return prepare_scatter_add(request, per_element); },
       .compiler_only = true}};
}

Value emit_gather(std::string_view op, Value x, Value indices, int64_t axis) {
  if (is_integer(indices.dtype())) indices = cast(indices, DType::I64);
  return emit(op, {x, indices}, {{"axis", axis}});
}

}  // namespace

std::vector<Op> gather_ops() {
  std::vector<Op> ops = gather_and_scatter("take", "take_backward", infer_take, false);
  for (Op& op : gather_and_scatter("take_along", "take_along_backward", infer_take_along, true)) {
    ops.push_back(std::move(op));
  }
  return ops;
}

}  // namespace internal

Value take(Value x, Value indices, int64_t axis) {
  return internal::emit_gather("take", x, indices, axis);
}

Value take_along(Value x, Value indices, int64_t axis) {
  return internal::emit_gather("take_along", x, indices, axis);
}

}  // namespace weft
