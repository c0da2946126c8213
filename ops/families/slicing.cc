// Ops that cut tensors apart and put them together.
#include <algorithm>

#include "weft/ops/cpu/copy.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft {
namespace internal {
namespace {

/// Positions begin, begin + step, ...
struct Run {
  int64_t begin = 0;
  int64_t count = 0;
};

Run clamp_slice(int64_t size, int64_t begin, int64_t end, int64_t step) {
  const auto clamp = [size](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + size : at, 0, size);
  };
  const int64_t length = clamp(end) - clamp(begin);
  return {clamp(begin), length <= 0 ? 0 : (length - 1) / step + 1};
}

Types infer_slice(const Types& inputs, const Attributes& attributes) {
  TensorType result = like(inputs[0]);
  Size& size = result.sizes[axis_attribute(attributes, result.rank())];
  require_vector(inputs[1], 2, "range");
  const Size& begin = unpack_sizes(inputs[1])[0];
  const Size& end = unpack_sizes(inputs[1])[1];
  const int64_t step = attributes.integer("step");
  if (step < 1) throw InvalidArgument("the step must be at least 1, not ", step);
  if (size.is_number() && begin.is_number() && end.is_number()) {
    const Run run = clamp_slice(size.number(), begin.number(), end.number(), step);
    size = run.count;
    if (const std::optional<Sizes>& contents = inputs[0].contents) {
      result.contents.emplace();
      for (int64_t i = 0; i < run.count; ++i)
        result.contents->push_back((*contents)[run.begin + i * step]);
    }
  } else if (begin != 0 || end != kToEnd || step != 1) {
    size = {};
  }
  return {result};
}

Run slice_run(int64_t size, const Tensor& range, const Attributes& attributes) {
  const std::span<const int64_t> ends = range.values<int64_t>();
  return clamp_slice(size, ends[0], ends[1], attributes.integer("step"));
}

Gradients slice_gradient(const Backward& node) {
  const int axis = axis_attribute(node.attributes, node.inputs[0].rank());
  const int64_t size = node.inputs[0].fixed_size(axis);
  const Run run = slice_run(size, *constant_of(node.inputs[1]), node.attributes);
  Value g = node.gradient();
  if (const int64_t step = std::min(node.attributes.integer("step"), size); step > 1) {
    SizeList spread = sizes_of(g);
    spread[axis] = run.count * step;
    g = reshape(pad_axis(unsqueeze(g, axis + 1), axis + 1, 0, step - 1), spread);
    g = slice(g, axis, 0, size - run.begin);
  }
  return {pad_axis(g, axis, run.begin, size - run.begin - g.fixed_size(axis))};
}

Kernel prepare_slice(KernelRequest& request) {
  const Layout& x = request.inputs[0];
  const int axis = axis_attribute(*request.attributes, x.shape.rank());
  const Run run = slice_run(x.shape[axis], *request.constants[1], *request.attributes);
  Strides& strides = request.results[0].strides = x.strides;
  if (run.count > 1) strides[axis] *= request.attributes->integer("step");
  request.views.push_back({.offset = run.begin * x.strides[axis]});
  return {};
}

Types infer_split(const Types& inputs, const Attributes& attributes) {
  constexpr int64_t kMostParts = 1 << 16;
  TensorType part = like(inputs[0]);
  Size& size = part.sizes[axis_attribute(attributes, part.rank())];
  const int64_t count = attributes.integer("count");
  if (count < 1 || count > kMostParts || (size.is_number() && size.number() % count != 0)) {
    throw InvalidArgument("axis ", attributes.integer("axis"), " of ", inputs[0],
                          " cannot be cut into ", count, " equal parts");
  }
  if (count > 1) size = size.is_number() ? size.number() / count : Size();
  return Types(count, part);
}

Gradients split_gradient(const Backward& node) {
  Values parts;
  for (size_t i = 0; i < node.results.size(); ++i) parts.push_back(node.gradient(i));
  return {concatenate(parts, node.attributes.integer("axis"))};
}

Kernel prepare_split(KernelRequest& request) {
  const Layout& x = request.inputs[0];
  const int axis = axis_attribute(*request.attributes, x.shape.rank());
  for (size_t i = 0; i < request.results.size(); ++i) {
    Layout& part = request.results[i];
    part.strides = x.strides;
    request.views.push_back({i, static_cast<int64_t>(i) * part.shape[axis] * x.strides[axis]});
  }
  return {};
}

/// The compiler may name the joined size with the attribute "length".
Types infer_concatenate(const Types& inputs, const Attributes& attributes) {
  TensorType result = inputs[0];
  const int axis = axis_attribute(attributes, result.rank());
  for (const TensorType& part : std::span(inputs).subspan(1)) {
    require_same_dtype(inputs[0], part);
    for (int i = 0; i < result.rank(); ++i) {
      std::optional<Size> size;
      if (part.rank() == result.rank()) {
        size = i == axis ? add_sizes(result[i], part[i]) : unify(result[i], part[i]);
      }
      if (!size) throw InvalidArgument(inputs[0], " and ", part, " may differ only on axis ", axis);
      result.sizes[i] = *size;
    }
    if (!part.contents) result.contents.reset();
    if (result.contents) std::ranges::copy(*part.contents, std::back_inserter(*result.contents));
  }
  if (attributes.contains("length") && result[axis] == Size())
    result.sizes[axis] = attributes.text("length");
  return {result};
}

Gradients concatenate_gradient(const Backward& node) {
  const int64_t axis = node.attributes.integer("axis");
  Gradients gradients;
  for (int64_t end = 0; const Value part : node.inputs) {
    const int64_t begin = std::exchange(end, end + part.fixed_size(axis));
    gradients.emplace_back(slice(node.gradient(), axis, begin, end));
  }
  return gradients;
}

/// Gives the result the order of axes of the largest input, and returns it.
const Layout& follow_largest_input(KernelRequest& request, size_t count) {
  const Layout& largest =
      *std::ranges::max_element(std::span(request.inputs).first(count), {}, &Layout::bytes);
  Layout& result = request.results[0];
  if (!largest.is_broadcast())
    result = Layout::ordered(result.dtype, result.shape, largest.order());
  return result;
}

/// Copies `part` into the block of `whole` that starts `offset` elements in.
StridedCopy copy_into(const Layout& part, const Layout& whole, int64_t offset) {
  return {part, Layout{whole.dtype, part.shape, whole.strides}, 0, offset};
}

Kernel prepare_concatenate(KernelRequest& request) {
  const Layout& result = follow_largest_input(request, request.inputs.size());
  const int axis = axis_attribute(*request.attributes, result.shape.rank());
  std::vector<StridedCopy> copies;
  for (int64_t position = 0; const Layout& part : request.inputs) {
    copies.push_back(copy_into(part, result, position * result.strides[axis]));
    position += part.shape[axis];
  }
  return {"weft:copy", [copies](const KernelArguments& arguments) {
            for (size_t i = 0; i < copies.size(); ++i) {
              copies[i].run(arguments.inputs[i], arguments.results[0]);
            }
          }};
}

/// Inputs: the tensor, the cells before, the cells after, the scalar to fill them with.
Types infer_pad(const Types& inputs, const Attributes&) {
  TensorType result = like(inputs[0]);
  require_same_dtype(result, inputs[3]);
  require_rank(inputs[3], 0, 0);
  for (const TensorType& side : {inputs[1], inputs[2]}) {
    require_vector(side, result.rank(), "list of paddings");
    for (int axis = 0; const Size& cells : unpack_sizes(side)) {
      if (cells.is_number() && cells.number() < 0) {
        throw InvalidArgument("padding cannot be negative, but is ", *side.contents);
      }
      result.sizes[axis] = add_sizes(result.sizes[axis], cells);
      ++axis;
    }
  }
  return {result};
}

Gradients pad_gradient(const Backward& node) {
  const Value x = node.inputs[0];
  Value g = node.gradient();
  for (int axis = 0; const int64_t before : constant_of(node.inputs[1])->values<int64_t>()) {
    if (g.fixed_size(axis) != x.fixed_size(axis))
      g = slice(g, axis, before, before + x.fixed_size(axis));
    ++axis;
  }
  return {g};
}

Kernel prepare_pad(KernelRequest& request) {
  const Layout& result = follow_largest_input(request, 1);
  int64_t offset = 0;
  for (int axis = 0; const int64_t before : request.constants[1]->values<int64_t>()) {
    offset += before * result.strides[axis++];
  }
  return {"weft:copy",
          [fill = StridedCopy(request.inputs[3].broadcast_to(result.shape), result),
           copy = copy_into(request.inputs[0], result, offset)](const KernelArguments& arguments) {
            fill.run(arguments.inputs[3], arguments.results[0]);
            copy.run(arguments.inputs[0], arguments.results[0]);
          }};
}

Types infer_flip(const Types& inputs, const Attributes& attributes) {
  axis_attribute(attributes, inputs[0].rank());
  return {like(inputs[0])};
}

Gradients flip_gradient(const Backward& node) {
  return {flip(node.gradient(), node.attributes.integer("axis"))};
}

Kernel prepare_flip(KernelRequest& request) {
  const Layout& result = follow_largest_input(request, 1);
  Layout backwards = request.inputs[0];
  const int axis = axis_attribute(*request.attributes, result.shape.rank());
  const int64_t last = (result.shape[axis] - 1) * backwards.strides[axis];
  backwards.strides[axis] *= -1;
  return {"weft:copy",
          [copy = StridedCopy(backwards, result, last)](const KernelArguments& arguments) {
            copy.run(arguments.inputs[0], arguments.results[0]);
          }};
}

}  // namespace

std::vector<Op> slicing_ops() {
  return {
      {"slice", {2}, infer_slice, slice_gradient, prepare_slice},
      {"split", {1}, infer_split, split_gradient, prepare_split},
      {"concatenate", {1, Op::kAny}, infer_concatenate, concatenate_gradient, prepare_concatenate},
      {"pad", {4}, infer_pad, pad_gradient, prepare_pad},
      {"flip", {1}, infer_flip, flip_gradient, prepare_flip},
  };
}

}  // namespace internal

using internal::emit;
using internal::pack_sizes;

Value slice(Value x, int64_t axis, const ValueOrNumber& begin, const ValueOrNumber& end,
            int64_t step) {
  return emit("slice", {x, pack_sizes(x.builder(), {begin, end})},
              {{"axis", axis}, {"step", step}});
}

std::vector<Value> split(Value x, int64_t axis, int64_t count) {
  return internal::emit_all("split", {x}, {{"axis", axis}, {"count", count}});
}

Value concatenate(const std::vector<Value>& parts, int64_t axis) {
  if (parts.size() == 1 && normalize_axis(axis, parts[0].rank()) >= 0) return parts[0];
  return emit("concatenate", parts, {{"axis", axis}});
}

Value flip(Value x, int64_t axis) { return emit("flip", {x}, {{"axis", axis}}); }

Value pad(Value x, const SizeList& before, const SizeList& after, double fill) {
  return emit("pad", {x, pack_sizes(x.builder(), before), pack_sizes(x.builder(), after),
                      scalar_like(x, fill)});
}

Value pad_axis(Value x, int64_t axis, const ValueOrNumber& before, const ValueOrNumber& after,
               double fill) {
  SizeList befores(x.rank(), 0);
  SizeList afters(x.rank(), 0);
  befores[normalize_axis(axis, x.rank())] = before;
  afters[normalize_axis(axis, x.rank())] = after;
  return pad(x, befores, afters, fill);
}

}  // namespace weft
