// The last resort of convolutions, which few shapes reach on a recent CPU, against the definition.
#include "weft/ops/cpu/unfolded_convolution.h"

#include <gtest/gtest.h>

#include "tests/support/graphs.h"
#include "weft/core/loops/strides.h"
#include "weft/core/system/thread_scope.h"
#include "weft/ops/cpu/window_gradients.h"
#include "weft/ops/ir/evaluate.h"

namespace weft::test {
namespace {

struct UnfoldedCase {
  Shape x;
  Shape weight;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};

Tensor run_unfolded(std::string_view name, internal::Kernel (*prepare)(internal::KernelRequest&),
                    const std::vector<Tensor>& inputs, const Attributes& attributes) {
  internal::Op op = internal::find_op(name);
  op.prepare = prepare;
  return internal::evaluate(op, inputs, attributes).value()[0];
}

using Prepare = internal::Kernel (*)(internal::KernelRequest&);

void expect_the_definition(const UnfoldedCase& given,
                           Prepare of_data = internal::prepare_unfolded_backward_data,
                           Prepare of_weights = internal::prepare_unfolded_backward_weights) {
  const int64_t groups = given.x[1] / given.weight[1];
  const auto per_axis = [&](int64_t n) { return std::vector<int64_t>(given.x.rank() - 2, n); };
  const Attributes attributes = {
      {"groups", groups},
      {"strides", per_axis(given.stride)},
      {"dilations", per_axis(given.dilation)},
      {"padding", std::string("Valid")},
      {"pads_before", per_axis(given.padding)},
      {"pads_after", per_axis(given.padding)},
  };
  const Tensor x = random_floats(given.x, 1);
  const Tensor weight = random_floats(given.weight, 2);
  const Tensor bias = random_floats({given.weight[0]}, 3);
  const Tensor y = run_unfolded("convolution", internal::prepare_unfolded_forward,
                                {x, weight, bias}, attributes);
  const Tensor upstream = random_floats(y.shape(), 4);

  std::vector<double> sums(y.num_elements());
  std::vector<double> of_x(x.num_elements());
  std::vector<double> of_weight(weight.num_elements());
  const Shape filter = given.weight.with_size(0, 1);
  const auto xs = x.to_vector<double>();
  const auto weights = weight.to_vector<double>();
  const auto upstreams = upstream.to_vector<double>();
  for (int64_t i = 0; i < y.num_elements(); ++i) {
    const AxisVector out = internal::coordinates_of(i, y.shape().sizes());
    sums[i] = bias.values<float>()[out[1]];
    for (int64_t tap = 0; tap < filter.num_elements(); ++tap) {
      AxisVector in = internal::coordinates_of(tap, filter.sizes());
      in[0] = out[0];
      in[1] += out[1] / (given.weight[0] / groups) * given.weight[1];
      bool is_inside = true;
      for (int axis = 2; axis < x.rank(); ++axis) {
        in[axis] = out[axis] * given.stride + in[axis] * given.dilation - given.padding;
        is_inside = is_inside && in[axis] >= 0 && in[axis] < given.x[axis];
      }
      if (!is_inside) continue;
      const int64_t at = internal::offset_of(in, x.strides());
      const int64_t factor = out[1] * filter.num_elements() + tap;
      sums[i] += xs[at] * weights[factor];
      of_x[at] += upstreams[i] * weights[factor];
      of_weight[factor] += upstreams[i] * xs[at];
    }
  }
  const auto expect = [](const Tensor& actual, const std::vector<double>& expected) {
    EXPECT_EQ(difference(actual, Tensor::of(actual.shape(), expected).cast(DType::F32), 1e-4), "");
  };
  const auto sizes = [](const Shape& shape) {
    return Tensor::of({shape.rank()}, std::vector<int64_t>(shape.begin(), shape.end()));
  };
  expect(y, sums);
  expect(run_unfolded("convolution_backward_data", of_data, {upstream, weight, sizes(given.x)},
                      attributes),
         of_x);
  expect(run_unfolded("convolution_backward_weights", of_weights,
                      {x, upstream, sizes(given.weight)}, attributes),
         of_weight);
}

TEST(UnfoldedConvolution, AllThreePassesFollowTheDefinition) {
  for (const UnfoldedCase& given : std::vector<UnfoldedCase>{
           {{2, 5, 23, 21}, {7, 5, 3, 3}, 1, 1, 1},
           {{2, 6, 9, 8}, {9, 2, 3, 2}, 2, 2, 3},
           {{3, 4, 17}, {4, 1, 1}, 3},
           {{1, 3, 17}, {6, 1, 4}, 1, 1, 5},
           {{2, 4, 5, 6, 4}, {2, 2, 2, 3, 3}, 1, 1, 1},
       }) {
    SCOPED_TRACE(join_text(given.x, given.weight));
    expect_the_definition(given);
  }
}

TEST(WindowGradients, FollowTheDefinition) {
  // The kernels decline a batch that is small for the number of threads.
  const internal::ThreadScope threads(2);
  for (const UnfoldedCase& given : std::vector<UnfoldedCase>{
           {{9, 5, 13, 10}, {67, 5, 4, 4}, 2, 1, 1},
           {{8, 17, 6, 7}, {64, 17, 2, 3}, 2, 2, 3},
           {{11, 6, 17}, {70, 6, 2}, 3, 1, 4},
           {{31, 8, 3, 3}, {65, 8, 3, 3}},
       }) {
    SCOPED_TRACE(join_text(given.x, given.weight));
    expect_the_definition(given, internal::prepare_scattered_backward_data,
                          internal::prepare_gathered_backward_weights);
  }
}

}  // namespace
}  // namespace weft::test
