// Ops on the last axis, as language models have them.
//
// rms_norm (x, scale): x over its root mean square, times the scale.
// rotate (x, turns): turns the pairs (i, i + n / 2) in each run of n features. `turns` has the
// leading
//   axes of x, and n numbers: the cosines and then the sines. It gets no gradient. With "inverse"
//   it turns the other way.
#include "weft/ops/cpu/loops/features.h"

#include "weft/core/system/threads.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

Types infer_rms_norm(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  require_rank(inputs[0], 1);
  require_vector(inputs[1], inputs[0][-1], "scale");
  if (inputs[0][-1] == 0) throw InvalidArgument(inputs[0], " has no features to normalise");
  require_epsilon(attributes);
  return {like(inputs[0])};
}

Value inverse_root(Value x, const Attributes& attributes) {
  return 1 / sqrt(mean(square(x), {-1}, true) + attributes.real("epsilon"));
}

Values decompose_rms_norm(const Values& inputs, const Attributes& attributes) {
  return {inputs[0] * inverse_root(inputs[0], attributes) * inputs[1]};
}

Gradients rms_norm_gradient(const Backward& node) {
  const Value x = node.inputs[0];
  return {emit("rms_norm_backward", {x, node.inputs[1], node.gradient()}, node.attributes),
          node.gradient() * x * inverse_root(x, node.attributes)};
}

Values decompose_rms_norm_backward(const Values& inputs, const Attributes& attributes) {
  const Value inverse = inverse_root(inputs[0], attributes);
  const Value normal = inputs[0] * inverse;
  const Value of_normal = inputs[2] * inputs[1];
  return {(of_normal - normal * mean(of_normal * normal, {-1}, true)) * inverse};
}

/// A kernel that calls `body(arguments, row)` for each row of its result.
template <typename Body>
Kernel by_rows(const char* name, const KernelRequest& request, Body body) {
  constexpr int64_t kLeastElements = 16384;
  const Shape matrix = as_matrix(request.results[0].shape);
  return {name, [=](const KernelArguments& arguments) {
            parallel_for(matrix[0], 1 + kLeastElements / matrix[1],
                         [&](int64_t begin, int64_t end) {
                           for (int64_t row = begin; row < end; ++row) body(arguments, row);
                         });
          }};
}

/// Also for its gradient, which is a third input.
Kernel prepare_rms_norm(KernelRequest& request) {
  request.require_row_major();
  request.in_place = {{.result = 0, .input = request.inputs.size() > 2 ? 2U : 0U}};
  return by_rows("weft:rms_norm", request,
                 [count = request.inputs[0].shape[-1],
                  epsilon = static_cast<float>(request.attributes->real("epsilon"))](
                     const KernelArguments& arguments, int64_t row) {
                   const int64_t at = row * count;
                   if (arguments.inputs.size() == 2)
                     return rms_normalize(arguments.input(0) + at, arguments.input(1), count,
                                          epsilon, arguments.result() + at);
                   rms_normalize_backward(arguments.input(0) + at, arguments.input(1),
                                          arguments.input(2) + at, count, epsilon,
                                          arguments.result() + at);
                 });
}

Types infer_rotate(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  is_set(attributes, "inverse");
  const TensorType& x = inputs[0];
  const TensorType& turns = inputs[1];
  require_rank(x, 1);
  require_rank(turns, x.rank(), x.rank());
  const int64_t run = turns[-1].is_number() ? turns[-1].number() : 0;
  if (run == 0 || run % 2 != 0 || !x[-1].is_number() || x[-1] == 0 || x[-1].number() % run != 0 ||
      !may_equal({x.sizes.begin(), x.sizes.end() - 1},
                 {turns.sizes.begin(), turns.sizes.end() - 1}))
    throw InvalidArgument("the turns ", turns, " do not suit ", x);
  return {like(x)};
}

Values decompose_rotate(const Values& inputs, const Attributes& attributes) {
  const int64_t run = inputs[1].fixed_size(-1);
  SizeList sizes = sizes_of(inputs[0]);
  sizes.back() = inputs[0].fixed_size(-1) / run;
  sizes.emplace_back(run);
  const Values halves = split(reshape(inputs[0], sizes), -1, 2);
  const Values turns = split(unsqueeze(inputs[1], -2), -1, 2);
  const Value sine = is_set(attributes, "inverse") ? -turns[1] : turns[1];
  return {reshape(
      concatenate(
          {halves[0] * turns[0] - halves[1] * sine, halves[1] * turns[0] + halves[0] * sine}, -1),
      sizes_of(inputs[0]))};
}

Gradients rotate_gradient(const Backward& node) {
  return {emit("rotate", {node.gradient(), node.inputs[1]},
               {{"inverse", int64_t{!is_set(node.attributes, "inverse")}}})};
}

Kernel prepare_rotate(KernelRequest& request) {
  const Layout given = request.inputs[0];
  const Shape matrix = as_matrix(given.shape);
  request.require_row_major();
  // Queries and keys are often columns of one product, and are read where they lie.
  const std::optional<Layout> rows = given.reshaped(matrix);
  const bool is_in_columns = rows && rows->strides[1] == 1 && rows->strides[0] > matrix[1];
  if (is_in_columns) request.inputs[0] = given;
  if (!is_in_columns) request.in_place = {{.result = 0, .input = 0}};
  return by_rows("weft:rotate", request,
                 [count = matrix[1], step = is_in_columns ? rows->strides[0] : matrix[1],
                  run = request.inputs[1].shape[-1],
                  sign = is_set(*request.attributes, "inverse") ? -1.0F : 1.0F](
                     const KernelArguments& arguments, int64_t row) {
                   rotate_pairs(arguments.input(0) + row * step, arguments.input(1) + row * run,
                                count / run, run / 2, sign, arguments.result() + row * count);
                 });
}

}  // namespace

std::vector<Op> feature_ops() {
  return {
      {"rms_norm", {2}, infer_rms_norm, rms_norm_gradient, prepare_rms_norm, decompose_rms_norm},
      {.name = "rms_norm_backward",
       .inputs = {3},
       .infer = infer_rms_norm,
       .prepare = prepare_rms_norm,
       .decompose = decompose_rms_norm_backward,
       .compiler_only = true},
      {"rotate", {2}, infer_rotate, rotate_gradient, prepare_rotate, decompose_rotate}};
}

}  // namespace weft::internal
