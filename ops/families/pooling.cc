// Max and average pooling.
#include "weft/ops/cpu/loops/pooling.h"

#include <algorithm>
#include <limits>

#include "weft/core/system/threads.h"
#include "weft/ops/cpu/integer/kernels.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/sliding.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"
#include "weft/ops/select.h"

namespace weft {
namespace internal {
namespace {

constexpr int64_t kFloatsPerThread = 16384;

/// Only an average has the attribute "count_padding".
bool is_max(const Attributes& attributes) { return !attributes.contains("count_padding"); }

Types infer_pool(const Types& inputs, const Attributes& attributes) {
  const TensorType& x = inputs[0];
  if ((x.dtype != DType::U8 && x.dtype != DType::I8) || !is_max(attributes)) require_f32(inputs);
  require_rank(x, 3, 5);
  TensorType result{x.dtype, {x[0], x[1]}};
  for (const SlidingAxis& axis : slide(x.sizes, attributes.integers("kernel"), attributes)) {
    if (std::max(axis.before, axis.after) >= axis.span()) {
      throw InvalidArgument("padding of ", std::max(axis.before, axis.after),
                            " would fill a whole window of ", axis.span());
    }
    result.sizes.push_back(axis.output);
  }
  return {result};
}

PoolShape::Axis lay_windows(const SlidingAxis& axis, int64_t floats_per_cell, bool count_padding) {
  const int64_t input = axis.input.number();
  PoolShape::Axis laid{.step = axis.dilation * floats_per_cell};
  for (int64_t output = 0; output < axis.output.number(); ++output) {
    const int64_t start = output * axis.stride - axis.before;
    const auto cells_before = [&](int64_t position) {
      const int64_t cells = (position - start + axis.dilation - 1) / axis.dilation;
      return std::clamp<int64_t>(cells, 0, axis.kernel);
    };
    const int64_t count = cells_before(input) - cells_before(0);
    laid.windows.push_back({(start + cells_before(0) * axis.dilation) * floats_per_cell, count,
                            count_padding ? cells_before(input + axis.after) : count});
  }
  return laid;
}

PoolShape lay_out(const KernelRequest& request, int64_t input_pitch, int64_t result_pitch) {
  const Attributes& attributes = *request.attributes;
  const Shape& x = request.inputs[0].shape;
  std::vector<SlidingAxis> axes = slide(to_sizes(x), attributes.integers("kernel"), attributes);
  axes.insert(axes.begin(), 3 - axes.size(), SlidingAxis{});

  PoolShape shape{.is_max = is_max(attributes),
                  .channels = x[1],
                  .result_pitch = result_pitch,
                  .image_floats = input_pitch};
  const bool count_padding = !shape.is_max && attributes.integer("count_padding") != 0;
  for (int i = 2; i >= 0; --i) {
    shape.axes[i] = lay_windows(axes[i], shape.image_floats, count_padding);
    shape.image_floats *= axes[i].input.number();
  }
  return shape;
}

Kernel prepare_pool(KernelRequest& request) {
  return {"weft:pool", [shape = lay_out(request, request.read_cells(), request.write_cells()),
                        images = request.inputs[0].shape[0]](const KernelArguments& arguments) {
            const int64_t lines = shape.lines_per_image();
            parallel_for(images * lines, 1 + kFloatsPerThread * lines / shape.image_floats,
                         [&](int64_t begin, int64_t end) {
                           pool_lines(shape, arguments.input(0), arguments.result(), begin, end);
                         });
          }};
}

/// Windows may overlap, so a thread takes whole images.
Kernel prepare_pool_backward(KernelRequest& request) {
  for (Layout& input : request.inputs) input = input.channels_last();
  request.results[0] = request.results[0].channels_last();
  const int64_t channels = request.inputs[0].shape[1];
  return {"weft:pool", [shape = lay_out(request, channels, channels),
                        images = request.inputs[0].shape[0]](const KernelArguments& arguments) {
            const PoolGradient data{arguments.input(0), arguments.input(1), arguments.input(2),
                                    arguments.result()};
            parallel_for(images, 1 + kFloatsPerThread / shape.image_floats,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t i = begin; i < end; ++i)
                             pool_backward_image(shape, data, i);
                         });
          }};
}

Gradients pool_gradient(const Backward& node) {
  return {
      emit("pool_backward", {node.inputs[0], node.results[0], node.gradient()}, node.attributes)};
}

/// For each window, its cell at the row-major position `cell` of the kernel. Padding holds `fill`.
Value cell_of_windows(Value x, const std::vector<SlidingAxis>& axes, int64_t cell, double fill) {
  for (int64_t i = std::ssize(axes); i-- > 0; cell /= axes[i].kernel) {
    const SlidingAxis& axis = axes[i];
    const int64_t first = cell % axis.kernel * axis.dilation;
    x = slice(pad_axis(x, i + 2, axis.before, axis.after + axis.stride, fill), i + 2, first,
              first + (axis.output.number() - 1) * axis.stride + 1, axis.stride);
  }
  return x;
}

/// The backward op is linear in its last input, so its gradient is the pooling again. For a
/// maximum, that picks the cells which won in the first input.
Gradients pool_backward_gradient(const Backward& node) {
  const Value g = node.gradient();
  if (!is_max(node.attributes)) return {{}, {}, emit("pool", {g}, node.attributes)};
  const std::vector<int64_t>& kernel = node.attributes.integers("kernel");
  const std::vector<SlidingAxis> axes = slide(g.type().sizes, kernel, node.attributes);
  constexpr double kNever = std::numeric_limits<double>::quiet_NaN();
  Value picked = scalar_like(g, 0);
  for (int64_t cell = Shape(kernel).num_elements(); cell-- > 0;) {
    picked = where(equal(cell_of_windows(node.inputs[0], axes, cell, kNever), node.inputs[1]),
                   cell_of_windows(g, axes, cell, 0), picked);
  }
  return {{}, {}, picked};
}

Attributes pool_attributes(Value x, const Extent& kernel, const Window& window, bool ceil_mode) {
  Attributes attributes = window_attributes(window, x);
  attributes.set("kernel", kernel.expand(x.rank() - 2, "kernel", 1));
  attributes.set("ceil_mode", int64_t{ceil_mode});
  return attributes;
}

}  // namespace

std::vector<Op> pooling_ops() {
  return {
      {"pool",
       {1},
       infer_pool,
       pool_gradient,
       [of_floats = selecting(Work::Pool, prepare_pool)](KernelRequest& request) {
         return request.inputs[0].dtype == DType::F32 ? of_floats(request)
                                                      : prepare_byte_pool(request);
       }},
      {.name = "pool_backward",
       .inputs = {3},
       .infer = infer_like_first,
       .gradient = pool_backward_gradient,
       .prepare = selecting(Work::PoolBackward, prepare_pool_backward),
       .compiler_only = true},
  };
}

}  // namespace internal

Value max_pool(Value x, const Extent& kernel, const Window& window, bool ceil_mode) {
  return internal::emit("pool", {x}, internal::pool_attributes(x, kernel, window, ceil_mode));
}

Value average_pool(Value x, const Extent& kernel, const Window& window, bool ceil_mode,
                   bool count_padding) {
  Attributes attributes = internal::pool_attributes(x, kernel, window, ceil_mode);
  attributes.set("count_padding", int64_t{count_padding});
  return internal::emit("pool", {x}, attributes);
}

}  // namespace weft
