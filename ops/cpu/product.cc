#include "weft/ops/cpu/product.h"

#include "weft/core/loops/strides.h"
#include "weft/ops/cpu/finishing.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/ir/sliding.h"

namespace weft::internal {
namespace {

int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

/// Products of one shape, cut into blocks of the result for the threads.
class SharedProduct {
 public:
  /// `shape` has no addresses. The operands are the kernel's inputs `left` and `1 - left`.
  SharedProduct(KernelRequest& request, const Gemm& shape, Finishing finishing, size_t left = 0,
                std::vector<int64_t> left_offsets = {0}, std::vector<int64_t> right_offsets = {0})
      : shape_(shape),
        finishing_(std::move(finishing)),
        left_(left),
        is_packed_(request.inputs[1 - left].packing != nullptr),
        left_offsets_(std::move(left_offsets)),
        right_offsets_(std::move(right_offsets)),
        threads_(threads_for(1.0 * std::max<int64_t>(shape.rows, 4) * shape.depth * shape.columns *
                             std::ssize(left_offsets_))),
        grid_(shape.rows, shape.depth, shape.columns,
              std::ssize(left_offsets_) < 2 * threads_ ? threads_ : 1, is_packed_) {
    shape_.result_step = std::max(shape.result_step, shape.columns);

    if (const auto gate = finishing_.lone_gate(); gate && shape.depth <= Gemm::kDepthAtOnce)
      request.in_place.push_back({.result = 0, .input = *gate});
    const bool needs_scratch = !is_packed_ || shape.left.row_step == 1;
    scratch_floats_ = needs_scratch ? Gemm::kScratchFloats : 0;
    request.scratch_bytes = threads_ * scratch_floats_ * int64_t{sizeof(float)};
  }

  void operator()(const KernelArguments& arguments) const {
    const Finish finish = finishing_.bind(arguments);
    const int64_t blocks = grid_.size();
    share_tasks(std::ssize(left_offsets_) * blocks, threads_, scratch_floats_, arguments.scratch,
                [&](int64_t task, float* scratch) {
                  const int64_t index = task / blocks;
                  Gemm gemm = shape_;
                  gemm.left.data = arguments.input(left_) + left_offsets_[index];
                  (is_packed_ ? gemm.panels : gemm.right.data) =
                      arguments.input(1 - left_) + right_offsets_[index];
                  gemm.result = arguments.result() + index * gemm.rows * gemm.columns;
                  gemm.finish = finish.from(index * gemm.rows, 0);
                  const auto [first_row, rows, first_column, columns] = grid_[task % blocks];
                  if (rows == 0 || columns == 0) return;
                  gemm = gemm.part(first_row, rows, first_column, columns);
                  if (grid_.halves_rows()) gemm.next_panels = gemm.panels;
                  gemm.run(scratch);
                });
  }

 private:
  Gemm shape_;
  Finishing finishing_;
  size_t left_;
  bool is_packed_;
  std::vector<int64_t> left_offsets_;
  std::vector<int64_t> right_offsets_;
  int64_t threads_;
  Grid grid_;
  int64_t scratch_floats_ = 0;
};

/// A product that is much deeper than its result is large, as a weight's gradient is. Each thread
/// takes part of the depth, so that none reads what another does, and their results are summed.
class DeepProduct {
 public:
  static bool suits(const Gemm& shape) {
    const int64_t threads = threads_of(shape);
    // Cutting the result instead has every thread read the whole of the smaller operand.
    return threads > 1 && 2 * threads * std::max(shape.rows, shape.columns) <= shape.depth;
  }

  DeepProduct(KernelRequest& request, const Gemm& shape, size_t left)
      : shape_(shape),
        left_(left),
        threads_(threads_of(shape)),
        scratch_floats_(Gemm::kScratchFloats + divide_up(shape.rows * shape.columns, 16) * 16) {
    shape_.result_step = shape.columns;
    request.scratch_bytes = threads_ * scratch_floats_ * int64_t{sizeof(float)};
  }

  void operator()(const KernelArguments& arguments) const {
    float* const result = arguments.result();
    const auto share = [&](int64_t task) {
      return static_cast<float*>(arguments.scratch) + task * scratch_floats_ + Gemm::kScratchFloats;
    };
    share_tasks(threads_, threads_, scratch_floats_, arguments.scratch,
                [&](int64_t task, float* scratch) {
                  const int64_t first = shape_.depth * task / threads_;
                  Gemm gemm = shape_;
                  gemm.depth = shape_.depth * (task + 1) / threads_ - first;
                  gemm.left.data = arguments.input(left_) + first * gemm.left.column_step;
                  gemm.right.data = arguments.input(1 - left_) + first * gemm.right.row_step;
                  gemm.result = task == 0 ? result : share(task);
                  gemm.run(scratch);
                });
    parallel_for(shape_.rows * shape_.columns, 8192, [&](int64_t begin, int64_t end) {
      for (int64_t task = 1; task < threads_; ++task) {
        add_into(result + begin, share(task) + begin, end - begin);
      }
    });
  }

 private:
  static int64_t threads_of(const Gemm& shape) {
    return threads_for(1.0 * shape.rows * shape.depth * shape.columns);
  }

  Gemm shape_;
  size_t left_;
  int64_t threads_;
  int64_t scratch_floats_;
};

/// Whether the right operand is best packed beforehand, rather than by each thread as it goes.
bool packs_first(const KernelRequest& request, const Gemm& shape) {
  return request.constants[1] != nullptr ||
         (shape.rows >= std::max<int64_t>({256, shape.depth, shape.columns}));
}

/// The steps of an operand seen as one matrix of that shape.
Matrix steps_as(Layout& operand, const Shape& matrix) {
  if (!operand.reshaped(matrix)) operand = operand.as_row_major();
  Layout seen = *operand.reshaped(matrix);
  const Layout before = seen;
  const Matrix steps = matrix_steps(seen);
  if (seen != before) operand = operand.as_row_major();
  return steps;
}

bool is_pointwise(const KernelRequest& request, const Shape& x, const Shape& weight) {
  const auto is_plain = [](const SlidingAxis& axis) {
    return axis.stride == 1 && axis.before == 0 && axis.after == 0;
  };
  return weight.num_elements() == weight[0] * x[1] && weight[1] == x[1] && x.num_elements() > 0 &&
         std::ranges::all_of(slide(to_sizes(x), {1}, *request.attributes), is_plain);
}

/// Makes the image channels-last, and so a matrix with this many rows.
int64_t as_cells(Layout& image) {
  image = image.channels_last();
  return image.shape.num_elements() / image.shape[1];
}

/// The product of the image that is the first input with the weight, or forwards its transpose.
Kernel prepare_pointwise(KernelRequest& request, bool is_forward) {
  const Shape& x = request.inputs[0].shape;
  Gemm shape{.rows = x.num_elements() / x[1],
             .depth = x[1],
             .columns = request.results[0].shape[1],
             .left = {nullptr, request.read_cells()},
             .result_step = request.write_cells()};
  const std::optional<Finishing> finishing =
      is_forward ? Finishing::prepare(request, 1) : Finishing();
  if (!finishing) return {};
  Layout& weight = request.inputs[1];
  if (packs_first(request, shape)) {
    weight = in_panels(weight, 1, shape.depth, shape.columns, is_forward);
  } else {
    const Matrix steps = steps_as(weight, {weight.shape[0], weight.shape[1]});
    shape.right = is_forward ? steps.transposed() : steps;
  }
  return {"weft:gemm", SharedProduct(request, shape, *finishing)};
}

}  // namespace

Matrix matrix_steps(Layout& operand) {
  const auto step = [&](int back) {
    const int axis = operand.shape.rank() - back;
    return operand.shape[axis] == 1 ? 1 : operand.strides[axis];
  };
  if (step(1) != 1 && step(2) != 1) operand = operand.as_row_major();
  return {nullptr, step(2), step(1)};
}

std::vector<int64_t> matrix_offsets(const Layout& operand, const Shape& batch) {
  const Layout spread = operand.broadcast_to(batch.append({operand.shape[-2], operand.shape[-1]}));
  const Shape starts = batch.append({1, 1});
  std::vector<int64_t> offsets(batch.num_elements());
  for (int64_t i = 0; i < std::ssize(offsets); ++i)
    offsets[i] = offset_of(coordinates_of(i, starts.sizes()), spread.strides);
  return offsets;
}

Layout in_panels(const Layout& weight, int64_t count, int64_t depth, int64_t columns,
                 bool transposed) {
  const int64_t floats = packed_floats(depth, columns);
  const auto pack = [=](const Tensor& plain, float* packed) {
    const Tensor stack =
        plain.reshape(transposed ? Shape{count, columns, depth} : Shape{count, depth, columns});
    Layout layout = Layout::of(stack);
    Matrix steps = matrix_steps(layout);
    const Tensor source = layout == Layout::of(stack) ? stack : stack.contiguous();
    steps.data = static_cast<const float*>(source.data());
    if (transposed) steps = steps.transposed();
    // Neighbouring panels are packed together, so that a row's cache lines are used up.
    const int64_t width = 4 * panel_width();
    const int64_t parts = divide_up(columns, width);
    parallel_for(count * parts, 1 + 16384 / (depth * width), [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t column = part % parts * width;
        Matrix matrix = steps.from(0, column);
        matrix.data += part / parts * layout.strides[0];
        pack_panels(matrix, depth, std::min(width, columns - column),
                    packed + part / parts * floats + column * depth);
      }
    });
  };
  const auto unpack = [=, shape = weight.shape](const float* packed) {
    const Tensor by_column = columns_of_panels(packed, depth, columns);
    return (transposed ? by_column : by_column.transpose({1, 0})).reshape(shape);
  };
  return own_packing(weight, join_text("panels ", count, ' ', depth, ' ', transposed),
                     count * floats, pack, count == 1 ? Unpack(unpack) : nullptr);
}

Tensor columns_of_panels(const float* panels, int64_t depth, int64_t columns) {
  const int64_t width = panel_width();
  const int64_t count = divide_up(columns, width);
  return Tensor::view(DType::F32, {count, width, depth}, {width * depth, 1, width},
                      const_cast<float*>(panels))
      .clone()
      .reshape({count * width, depth})
      .rows(0, columns);
}

Kernel prepare_own_matmul(KernelRequest& request, bool transposes_right) {
  Layout& left = request.inputs[0];
  Layout& right = request.inputs[1];
  const Shape& result = request.results[0].shape;
  const std::optional<Finishing> finishing = Finishing::prepare(request, -1);
  if (!finishing) return {};
  Gemm shape{.rows = result[-2], .depth = left.shape[-1], .columns = result[-1]};
  const auto right_steps = [&] {
    return transposes_right ? matrix_steps(right).transposed() : matrix_steps(right);
  };
  if (right.shape.rank() > 2) {
    shape.left = matrix_steps(left);
    shape.right = right_steps();
    const Shape batch = result.take(result.rank() - 2);
    return {"weft:gemm", SharedProduct(request, shape, *finishing, 0, matrix_offsets(left, batch),
                                       matrix_offsets(right, batch))};
  }
  shape.rows = result.num_elements() / shape.columns;
  shape.left = steps_as(left, {shape.rows, shape.depth});
  if (packs_first(request, shape)) {
    right = in_panels(right, 1, shape.depth, shape.columns, transposes_right);
  } else {
    shape.right = right_steps();
    if (request.inputs.size() == 2 && request.epilogue.empty() && DeepProduct::suits(shape))
      return {"weft:deep_gemm", DeepProduct(request, shape, 0)};
  }
  return {"weft:gemm", SharedProduct(request, shape, *finishing)};
}

Kernel prepare_pointwise_forward(KernelRequest& request) {
  if (!is_pointwise(request, request.inputs[0].shape, request.inputs[1].shape)) return {};
  return prepare_pointwise(request, true);
}

Kernel prepare_pointwise_backward_data(KernelRequest& request) {
  if (!is_pointwise(request, request.results[0].shape, request.inputs[1].shape)) return {};
  return prepare_pointwise(request, false);
}

Kernel prepare_pointwise_backward_weights(KernelRequest& request) {
  const Shape& weight = request.results[0].shape;
  if (!is_pointwise(request, request.inputs[0].shape, weight)) return {};
  as_cells(request.inputs[0]);
  const Gemm shape{.rows = weight[0],
                   .depth = as_cells(request.inputs[1]),
                   .columns = weight[1],
                   .left = {nullptr, 1, weight[0]},
                   .right = {nullptr, weight[1], 1}};
  if (DeepProduct::suits(shape)) return {"weft:deep_gemm", DeepProduct(request, shape, 1)};
  return {"weft:gemm", SharedProduct(request, shape, Finishing(), 1)};
}

}  // namespace weft::internal
