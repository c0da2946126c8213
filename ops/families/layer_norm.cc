// Normalisation of the last axis. Besides its result, the op gives each row's mean and
// variance, which only its gradient reads.
#include "weft/ops/cpu/loops/layer_norm.h"

#include <algorithm>

#include "weft/core/system/threads.h"
#include "weft/ops/cpu/loops/finish.h"
#include "weft/ops/families/compositions.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/neural.h"
#include "weft/ops/select.h"

namespace weft {
namespace internal {
namespace {

Types infer_layer_norm(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  const TensorType& x = inputs[0];
  require_rank(x, 1);
  require_vector(inputs[1], x[-1], "scale");
  require_vector(inputs[2], x[-1], "shift");
  if (x[-1] == 0) throw InvalidArgument(x, " has no features to normalise");
  require_epsilon(attributes);
  const TensorType per_row{DType::F32, {x.sizes.begin(), x.sizes.end() - 1}};
  return {like(x), per_row, per_row};
}

Gradients layer_norm_gradient(const Backward& node) {
  const Values gradients =
      emit_all("layer_norm_backward",
               {node.inputs[0], node.inputs[1], node.results[1], node.results[2], node.gradient()},
               node.attributes);
  return {gradients.begin(), gradients.end()};
}

/// The input as a matrix, cut into blocks of rows. The cut does not depend on the number of
/// threads, so neither do the sums.
class RowBlocks {
 public:
  explicit RowBlocks(KernelRequest& request)
      : columns(request.inputs[0].shape[-1]),
        rows(request.inputs[0].shape.num_elements() / columns),
        count(std::clamp<int64_t>(std::min(rows * columns / 4096, rows / 4), 1, 64)),
        epsilon_(static_cast<float>(request.attributes->real("epsilon"))) {
    request.require_row_major();
  }

  /// Calls `body(block, its rows, the number of its first)`.
  template <typename Body>
  void for_each(const KernelArguments& arguments, const Body& body) const {
    parallel_for(count, 1, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t first = rows * block / count;
        body(block,
             NormRows{rows * (block + 1) / count - first, columns, epsilon_,
                      arguments.input(0) + first * columns, arguments.input(1)},
             first);
      }
    });
  }

  int64_t columns;
  int64_t rows;
  int64_t count;

 private:
  float epsilon_;
};

Kernel prepare_layer_norm(KernelRequest& request) {
  request.in_place = {{.result = 0, .input = 0}};
  return {"weft:layer_norm", [blocks = RowBlocks(request)](const KernelArguments& arguments) {
            blocks.for_each(arguments, [&](int64_t, const NormRows& rows, int64_t first) {
              normalize_rows(rows, arguments.input(2), arguments.result(0) + first * rows.columns,
                             arguments.result(1) + first, arguments.result(2) + first);
            });
          }};
}

/// Inputs: x, scale, means, variances, the result's gradient.
Kernel prepare_layer_norm_backward(KernelRequest& request) {
  const RowBlocks blocks(request);
  request.in_place = {{.result = 0, .input = 4}, {.result = 0, .input = 0}};
  request.scratch_bytes = 2 * blocks.count * blocks.columns * int64_t{sizeof(float)};
  return {"weft:layer_norm", [blocks](const KernelArguments& arguments) {
            const auto share = [&](size_t result, int64_t block) {
              return block == 0 ? arguments.result(result)
                                : static_cast<float*>(arguments.scratch) +
                                      (2 * block + result - 1) * blocks.columns;
            };
            blocks.for_each(arguments, [&](int64_t block, const NormRows& rows, int64_t first) {
              const int64_t start = first * rows.columns;
              normalize_rows_backward(rows, arguments.input(2) + first, arguments.input(3) + first,
                                      {arguments.input(4) + start, arguments.result(0) + start,
                                       share(1, block), share(2, block)});
            });
            for (int64_t block = 1; block < blocks.count; ++block) {
              for (const size_t result : {1, 2})
                add_into(arguments.result(result), share(result, block), blocks.columns);
            }
          }};
}

}  // namespace

std::vector<Op> layer_norm_ops() {
  return {
      {"layer_norm",
       {3},
       infer_layer_norm,
       layer_norm_gradient,
       selecting(Work::LayerNorm, prepare_layer_norm)},
      {.name = "layer_norm_backward",
       .inputs = {5},
       .infer = infer_norm_gradients,
       .prepare = selecting(Work::LayerNormBackward, prepare_layer_norm_backward),
       .decompose =
           [](const Values& in, const Attributes& attributes) {
             return norm_gradients(in[0], in[1], in[4], -1, in[0].rank() - 1,
                                   attributes.real("epsilon"));
           },
       .compiler_only = true},
  };
}

}  // namespace internal

Value layer_norm(Value x, Value scale, Value shift, double epsilon) {
  return internal::emit("layer_norm", {x, scale, shift}, {{"epsilon", epsilon}});
}

}  // namespace weft
