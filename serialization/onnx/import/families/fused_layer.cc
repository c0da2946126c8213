// The norms, activations and products that ONNX Runtime's optimiser writes.
#include <numeric>

#include "weft/ops/activation.h"
#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

constexpr double kUsualEpsilon = 1e-12;

Value plus_input(const Call& call, Value x, size_t input) {
  return call.has_input(input) ? x + call.input(input) : x;
}

Value normed(Call& call, Value x, size_t scale) {
  const Value gamma = call.input(scale);
  const double epsilon = std::max(call.get_or("epsilon", kUsualEpsilon), 1e-37);
  return layer_norm(x, gamma, call.optional_input(scale + 1).value_or(zeros(x, sizes_of(gamma))),
                    epsilon);
}

/// Its second and third outputs are for ONNX Runtime's training, and are left out.
Converter skip_norm(bool is_simplified) {
  return [is_simplified](Call& call) {
    if (call.wants(1) || call.wants(2))
      throw Unsupported("its mean and its deviation are not supported");
    const Value x = plus_input(call, call.input(0), is_simplified ? 3 : 4) + call.input(1);
    const Value y =
        is_simplified
            ? x / sqrt(mean(square(x), {-1}, true) + call.get_or("epsilon", kUsualEpsilon)) *
                  call.input(2)
            : normed(call, x, 2);
    return Values{y, x, x, x};
  };
}

Outputs simplified_norm(Call& call) {
  call.ignore("stash_type");
  const Value x = call.input(0);
  const int first = normalize_axis(call.get_or<int64_t>("axis", -1), x.rank());
  std::vector<int64_t> axes(x.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  return x / sqrt(mean(square(x), axes, true) + call.get_or("epsilon", 1e-5)) * call.input(1);
}

/// Inputs: tokens, segments, the tables of words, positions and segments, scale, shift, mask,
/// positions.
Outputs embed_and_norm(Call& call) {
  call.ignore("mask_index_type");
  const Value tokens = call.input(0);
  require_rank(tokens.type(), 2, 2);
  Value x = take(call.input(2), tokens, 0) +
            take(call.input(3), call.optional_input(8).value_or(iota(size_of(tokens, 1))), 0);
  if (call.has_input(1)) x += take(call.input(4), call.input(1), 0);
  const Value lengths = call.has_input(7) ? sum(cast(equal(call.input(7), 1), DType::I64), {1})
                                          : zeros(tokens, {size_of(tokens, 0)});
  return Values{normed(call, x, 5), cast(lengths, DType::I32), x};
}

Converter biased(Activation activation) {
  return
      [activation](Call& call) { return activate(plus_input(call, call.input(0), 1), activation); };
}

Value fused_activation(Value x, const std::string& name, double alpha, double beta) {
  if (name.empty()) return x;
  if (name == "Relu") return relu(x);
  if (name == "Tanh") return tanh(x);
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "Softplus") return softplus(x);
  if (name == "Softsign") return activate(x, Activation::Softsign);
  if (name == "HardSwish") return activate(x, Activation::HardSwish);
  if (name == "Elu") return activate(x, Activation::Elu, alpha);
  if (name == "LeakyRelu") return activate(x, Activation::LeakyRelu, alpha);
  if (name == "Clip") return clip(x, alpha, beta);
  if (name == "HardSigmoid") return clip(x * alpha + beta, 0, 1);
  throw Unsupported("the activation '", name, "' is not supported");
}

/// Its fourth input is added before the activation.
Outputs fused_convolution(Call& call) {
  const auto name = call.get_or("activation", std::string());
  auto settings = call.get_or("activation_params", std::vector<double>());
  settings.resize(2);
  return fused_activation(plus_input(call, call.as_standard("Conv", 3), 3), name, settings[0],
                          settings[1]);
}

Outputs fused_gemm(Call& call) {
  const auto name = call.get_or("activation", std::string());
  const double alpha = call.get_or("activation_alpha", 0.0);
  const double beta = call.get_or("activation_beta", 0.0);
  call.ignore("activation_gamma");
  return fused_activation(call.as_standard("Gemm", 3), name, alpha, beta);
}

Outputs fused_product(Call& call) {
  const auto operand = [&](size_t input, char letter) {
    Value x = call.input(input);
    require_rank(x.type(), 2);
    // The first axis then holds the rows of the matrices.
    if (call.flag(join_text("transBatch", letter))) {
      std::vector<int64_t> order = axes_except(x, 0);
      order.insert(order.end() - 1, 0);
      x = transpose(x, order);
    }
    return call.flag(join_text("trans", letter)) ? swap_axes(x, -1, -2) : x;
  };
  const Value left = operand(0, 'A');
  return matmul(left, operand(1, 'B')) * call.get_or("alpha", 1.0);
}

Outputs quick_gelu(Call& call) {
  const Value x = call.input(0);
  return x * sigmoid(x * call.get_or("alpha", 1.702));
}

}  // namespace

Operators fused_layer_operators() {
  return {
      {"SimplifiedLayerNormalization", like_input(1, simplified_norm)},
      {"com.microsoft.BiasGelu", like_input(0, biased(Activation::Gelu))},
      {"com.microsoft.EmbedLayerNormalization", like_input(2, embed_and_norm)},
      {"com.microsoft.FastGelu", like_input(0, biased(Activation::GeluTanh))},
      {"com.microsoft.FusedConv", like_input(0, fused_convolution)},
      {"com.microsoft.FusedGemm", like_input(0, fused_gemm)},
      {"com.microsoft.FusedMatMul", like_input(0, fused_product)},
      {"com.microsoft.Gelu", like_input(0, biased(Activation::Gelu))},
      {"com.microsoft.QuickGelu", like_input(0, quick_gelu)},
      {"com.microsoft.SkipLayerNormalization", like_input(0, skip_norm(false))},
      {"com.microsoft.SkipSimplifiedLayerNormalization", like_input(0, skip_norm(true))},
  };
}

}  // namespace weft::internal
