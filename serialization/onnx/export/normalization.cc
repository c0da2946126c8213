// Softmax and the norms. A batch norm on running statistics is a group of ops: see idioms.cc.
#include <numeric>

#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

Wires write_softmax(const Call& call) {
  Writer& out = call.out;
  const std::string_view type = is_set(call.attributes, "logarithmic") ? "LogSoftmax" : "Softmax";
  if (out.opset() >= 13) return {out.node(type, call.inputs, {{"axis", call.axis()}})};
  // It then spans all the axes from the given one on.
  const int64_t last = call.type().rank() - 1;
  Integers swap(last + 1);
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap[call.axis()], swap[last]);
  const Wire x = out.transpose(call.inputs[0], swap);
  return {out.transpose(out.node(type, {x}, {{"axis", last}}), swap)};
}

/// Over `axes`, which the mean and the variance keep.
struct Moments {
  Moments(Writer& out, Wire x, const Integers& axes, double epsilon)
      : mean(out.reduce("ReduceMean", x, axes)) {
    const Wire centred = out.node("Sub", {x, mean});
    variance = out.reduce("ReduceMean", out.node("Pow", {centred, out.number(2, x.dtype)}), axes);
    const Wire deviation =
        out.node("Sqrt", {out.node("Add", {variance, out.number(epsilon, x.dtype)})});
    standardized = out.node("Div", {centred, deviation});
  }

  Wire mean;
  Wire variance;
  Wire standardized;
};

Wires write_layer_norm(const Call& call) {
  Writer& out = call.out;
  const Wires& in = call.inputs;
  const double epsilon = call.attributes.real("epsilon");
  const Integers last = {call.type().rank() - 1};
  const Moments moments(out, in[0], last, epsilon);
  const Wire result =
      out.opset() >= 17 ? out.node("LayerNormalization", in, {{"axis", -1}, {"epsilon", epsilon}})
                        : out.node("Add", {out.node("Mul", {moments.standardized, in[1]}), in[2]});
  return {result, out.squeeze(moments.mean, last), out.squeeze(moments.variance, last)};
}

/// For a vertex that uses the batch's statistics even in inference.
Wires write_batch_norm_training(const Call& call) {
  Writer& out = call.out;
  const Wires& in = call.inputs;
  const Integers axes = axes_except(call.values[0], 1);
  const double epsilon = call.attributes.real("epsilon");
  const Moments moments(out, in[0], axes, epsilon);
  const auto size = [&](Wire x) {
    return out.cast(out.node("Size", {x}, {}, DType::I64), DType::F32);
  };
  const Wire one = out.number(1, DType::F32);
  const Wire count = out.node("Div", {size(in[0]), size(in[1])});
  const Wire usable = out.test("Less", {one, count});
  const Wire mean = out.where(usable, out.squeeze(moments.mean, axes), in[3]);
  const Wire variance = out.where(usable, out.squeeze(moments.variance, axes), in[4]);
  const Wire correction = out.node("Div", {count, out.node("Sub", {count, one})});
  const Wire unbiased = out.node("Mul", {variance, out.where(usable, correction, one)});
  const auto moved = [&](Wire running, Wire batch) {
    const Wire share = out.number(call.attributes.real("momentum"), DType::F32);
    return out.node("Add", {running, out.node("Mul", {out.node("Sub", {batch, running}), share})});
  };
  return {
      out.node("BatchNormalization", {in[0], in[1], in[2], mean, variance}, {{"epsilon", epsilon}}),
      moved(in[3], mean), moved(in[4], unbiased)};
}

}  // namespace

Rules normalization_rules() {
  return {
      {"softmax", write_softmax},       {"hide_future", by_decomposition},
      {"rms_norm", by_decomposition},   {"rotate", by_decomposition},
      {"layer_norm", write_layer_norm}, {"batch_norm_training", write_batch_norm_training},
  };
}

}  // namespace weft::internal::exporting
