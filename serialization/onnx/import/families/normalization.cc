// The normalisations. They compute in f32 or wider, which is the most that "stash_type" can ask of
// all but f64 inputs.
#include <numeric>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

std::vector<int64_t> axes_from(Value x, int first) {
  std::vector<int64_t> axes(x.rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

struct Moments {
  /// The axes stay, with size 1.
  Moments(Value x, const std::vector<int64_t>& axes)
      : mean(weft::mean(x, axes, true)), variance(weft::mean(square(x - mean), axes, true)) {}

  Value mean;
  Value variance;
};

/// Normalises the axes from `first` on, each of which must have a size.
Value standardize(Value x, int first, double epsilon) {
  if (x.dtype() != DType::F32 || !(epsilon > 0)) {
    const Moments moments(x, axes_from(x, first));
    return (x - moments.mean) / sqrt(moments.variance + epsilon);
  }
  const Value features = count(x, first, x.rank());
  const Value rows = reshape(x, {count(x, 0, first), features});
  return reshape(
      layer_norm(rows, broadcast_to(scalar_like(x, 1), {features}), zeros(x, {features}), epsilon),
      sizes_of(x));
}

Value scale_channels(Value x, Value scale, Value shift) {
  const auto spread = [&](Value vector) {
    return along_axis(expect_sizes(vector, {size_of(x, 1)}, "a vector per channel"), x, 1);
  };
  return x * spread(scale) + spread(shift);
}

Outputs batch_normalization(Call& call) {
  if (call.get_or<int64_t>("spatial", 1) != 1) throw Unsupported("spatial=0 is not supported");
  const Value given = call.input(0);
  const Value x = given.rank() == 1 ? unsqueeze(given, 1) : given;
  const auto vector = [&](size_t index) {
    return expect_sizes(cast(call.input(index), x.dtype()), {size_of(x, 1)},
                        join_text("input ", index));
  };
  const auto restore = [&](Value y) { return given.rank() == 1 ? squeeze(y, 1) : y; };
  const ChannelStatistics running{vector(3), vector(4)};
  const double epsilon = call.real("epsilon");
  const double kept = call.real("momentum");
  const bool is_always_training = call.flag("training_mode");
  if (!is_always_training && (call.wants(1) || call.wants(2)))
    throw Unsupported("before opset 14, only its first output is supported");

  const bool updates = call.is_state(3) && call.is_state(4) && call.training();
  if (!updates && !is_always_training)
    return restore(batch_norm(x, vector(1), vector(2), running, epsilon));
  if (!is_always_training && x.dtype() == DType::F32 && epsilon > 0) {
    const BatchNormalized trained =
        batch_norm_training(x, vector(1), vector(2), running, 1 - kept, epsilon);
    call.update(3, trained.running.mean);
    call.update(4, trained.running.variance);
    return restore(trained.result);
  }
  const Moments moments(x, axes_except(x, 1));
  const ChannelStatistics batch{reshape(moments.mean, {size_of(x, 1)}),
                                reshape(moments.variance, {size_of(x, 1)})};
  const Values outputs = {restore(batch_norm(x, vector(1), vector(2), batch, epsilon)),
                          running.mean * kept + batch.mean * (1 - kept),
                          running.variance * kept + batch.variance * (1 - kept)};
  if (updates) {
    call.update(3, cast(outputs[1], DType::F32));
    call.update(4, cast(outputs[2], DType::F32));
  }
  return outputs;
}

Outputs layer_normalization(Call& call) {
  const Value x = call.input(0);
  const Value scale = call.input(1);
  const std::optional<Value> shift = call.optional_input(2);
  const int axis = call.axis(x.rank());
  const double epsilon = call.real("epsilon");
  const int64_t stash_type = call.integer("stash_type");  // Some exporters write 0 for none.
  const DType stash = stash_type == 0 ? DType::F32 : dtype_from_onnx(stash_type);
  const auto is_per_feature = [&](Value vector) {
    return vector.rank() == 1 && vector.type()[0].is_number() && vector.type()[0] != 1;
  };

  Values outputs;
  if (x.dtype() == DType::F32 && epsilon > 0 && axis == x.rank() - 1 && is_per_feature(scale) &&
      is_per_feature(shift.value_or(scale))) {
    outputs.push_back(layer_norm(x, scale, shift ? *shift : zeros(x, sizes_of(scale)), epsilon));
  } else {
    const Value scaled = standardize(x, axis, epsilon) * scale;
    outputs.push_back(shift ? scaled + *shift : scaled);
  }
  const Moments moments(x, axes_from(x, axis));
  outputs.push_back(cast(moments.mean, stash));
  outputs.push_back(cast(1 / sqrt(moments.variance + epsilon), stash));
  return outputs;
}

Outputs rms_normalization(Call& call) {
  call.ignore("stash_type");
  const Value x = call.input(0);
  const Value normalized =
      x / sqrt(mean(square(x), axes_from(x, call.axis(x.rank())), true) + call.real("epsilon"));
  return cast(normalized, call.input(1).dtype()) * call.input(1);
}

Outputs instance_normalization(Call& call) {
  const Value x = call.input(0);
  require_rank(x.type(), 3);
  return scale_channels(standardize(x, 2, call.real("epsilon")), call.input(1), call.input(2));
}

Outputs group_normalization(Call& call) {
  call.ignore("stash_type");
  const Value x = call.input(0);
  const int64_t groups = call.integer("num_groups");
  if (groups < 1) throw InvalidArgument("there cannot be ", groups, " groups");
  const Value grouped =
      reshape(x, {size_of(x, 0), groups, size_of(x, 1) / groups * count(x, 2, x.rank())});
  const Value normalized = standardize(grouped, 2, call.real("epsilon"));
  // Before opset 21, a scale and a shift were per group.
  if (call.version() < 21)
    return reshape(scale_channels(normalized, call.input(1), call.input(2)), sizes_of(x));
  return scale_channels(reshape(normalized, sizes_of(x)), call.input(1), call.input(2));
}

Outputs norm_normalization(Call& call) {
  const Value x = call.input(0);
  const int64_t p = call.integer("p");
  if (p != 1 && p != 2) throw Unsupported("p is ", p, ", not 1 or 2");
  const std::vector<int64_t> axis = {call.axis(x.rank())};
  const Value length = p == 1 ? sum(abs(x), axis, true) : root(sum(square(x), axis, true));
  return x / where(equal(length, 0), 1, length);
}

Outputs mean_variance_normalization(Call& call) {
  const Value x = call.input(0);
  const Moments moments(x, call.integers("axes"));
  return (x - moments.mean) / (sqrt(moments.variance) + 1e-9);
}

Outputs local_response_normalization(Call& call) {
  const Value x = call.input(0);
  const int64_t size = call.integer("size");
  if (size < 1 || size > 4096) throw InvalidArgument("the size cannot be ", size);
  const Value squares = pad_axis(square(x), 1, (size - 1) / 2, size / 2);
  Value total = slice(squares, 1, 0, size_of(x, 1));
  for (int64_t i = 1; i < size; ++i) total += slice(squares, 1, i, size_of(x, 1) + i);
  return x / pow(total * (call.real("alpha") / size) + call.real("bias"), call.real("beta"));
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", batch_normalization},
      {"GroupNormalization", group_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", norm_normalization},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", rms_normalization},
  };
}

}  // namespace weft::internal
