// The preprocessing and the linear models of the domain ai.onnx.ml.
#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/scores.h"

namespace weft::internal {
namespace {

Value linear_scores(Call& call, int64_t columns) {
  const Value x = feature_rows(call);
  const Value scores = matmul(
      x, swap_axes(reshape(real_vector(x, read_reals(call, "coefficients")), {columns, -1}), 0, 1));
  const std::vector<double> intercepts = read_reals(call, "intercepts");
  return intercepts.empty() ? scores : scores + real_vector(x, intercepts);
}

Outputs linear_classifier(Call& call) {
  call.ignore("multi_class");  // It says only how the model was fitted.
  const Value labels = class_labels(call);
  if (call.has("intercepts") && std::ssize(read_reals(call, "intercepts")) != labels.fixed_size(0))
    throw Unsupported("runtimes disagree on a model that has fewer scores than classes");
  const Value scores = linear_scores(call, labels.fixed_size(0));
  return Values{best_label(labels, scores), transformed(call, scores)};
}

Outputs scaler(Call& call) {
  const Value x = cast(call.input(0), call.dtype(0) == DType::F64 ? DType::F64 : DType::F32);
  return cast((x - real_vector(x, call.get_or("offset", std::vector{0.0}))) *
                  real_vector(x, call.get_or("scale", std::vector{1.0})),
              DType::F32);
}

Outputs normalizer(Call& call) {
  const Value x = cast(call.input(0), DType::F32);
  const std::string norm = call.choice("norm", {"MAX", "L1", "L2"});
  const Value length = norm == "MAX"  ? max(x, {-1}, true)
                       : norm == "L1" ? sum(abs(x), {-1}, true)
                                      : root(sum(square(x), {-1}, true));
  return x / where(equal(length, 0), 1, length);
}

/// The attribute "NAME_floats" or "NAME_int64s", whichever the node has.
Value typed_list(Call& call, const std::string& name) {
  const auto reals = call.get_or(name + "_floats", std::vector<double>());
  const auto integers = call.get_or(name + "_int64s", std::vector<int64_t>());
  if (reals.empty() && integers.empty()) throw Unsupported("its ", name, " must be numbers");
  return call.constant(reals.empty() ? Tensor::of({std::ssize(integers)}, integers)
                                     : Tensor::of({std::ssize(reals)}, reals).cast(DType::F32));
}

/// Here NaN is the same as NaN.
Value is_same(Value left, Value right) {
  return equal(left, right) | (not_equal(left, left) & not_equal(right, right));
}

Outputs imputer(Call& call) {
  const Value x = call.input(0);
  const Value real = call.constant(Tensor::scalar(call.get_or("replaced_value_float", 0.0)));
  const Value whole = call.constant(call.get_or<int64_t>("replaced_value_int64", 0));
  return where(is_same(x, cast(is_floating(x.dtype()) ? real : whole, x.dtype())),
               cast(typed_list(call, "imputed_value"), x.dtype()), x);
}

Outputs one_hot_encoder(Call& call) {
  const Value hits =
      equal(unsqueeze(cast(call.input(0), DType::I64), -1), typed_list(call, "cats"));
  const Value codes = cast(hits, DType::F32);
  if (call.get_or<int64_t>("zeros", 1) != 0) return codes;
  return check(codes, equal(sum(cast(hits, DType::I64)), count(call.input(0))),
               "a value is none of its categories");
}

Outputs label_encoder(Call& call) {
  call.ignore("default_string");
  const Value x = call.input(0);
  const Value keys = cast(typed_list(call, "keys"), x.dtype());
  const Value values =
      expect_sizes(typed_list(call, "values"), sizes_of(keys), "its list of values");
  const Value real = call.constant(
      Tensor::of<float>({1}, {static_cast<float>(call.get_or("default_float", -0.0))}));
  const Value whole =
      call.constant(Tensor::of<int64_t>({1}, {call.get_or<int64_t>("default_int64", -1)}));
  const Value places =
      max(where(is_same(unsqueeze(x, -1), keys), iota(size_of(keys, 0)) + 1, 0), {-1});
  return take(concatenate({is_floating(values.dtype()) ? real : whole, values}, 0), places, 0);
}

Outputs extract_features(Call& call) {
  const Value x = call.input(0);
  return take(x.rank() == 1 ? unsqueeze(x, 0) : x, reshape(call.input(1), {count(call.input(1))}),
              -1);
}

Outputs vectorize_features(Call& call) {
  const std::vector<int64_t>& widths = call.integers("inputdimensions");
  if (widths.size() != call.num_inputs()) throw InvalidArgument("it needs a width for each input");
  Values parts;
  for (const int64_t width : widths) {
    Value x = cast(call.input(parts.size()), DType::F32);
    x = x.rank() == 1 ? unsqueeze(x, 0) : reshape(x, {size_of(x, 0), count(x, 1, x.rank())});
    parts.push_back(slice(pad_axis(x, 1, 0, maximum(width - size_of(x, 1), 0)), 1, 0, width));
  }
  return concatenate(parts, 1);
}

}  // namespace

Operators classical_operators() {
  return {
      {"ai.onnx.ml.ArrayFeatureExtractor", extract_features},
      {"ai.onnx.ml.Binarizer",
       [](Call& call) {
         const Value x = call.input(0);
         return cast(cast(x, DType::F64) > call.get_or("threshold", 0.0), x.dtype());
       }},
      {"ai.onnx.ml.FeatureVectorizer", vectorize_features},
      {"ai.onnx.ml.Imputer", imputer},
      {"ai.onnx.ml.LabelEncoder", label_encoder},
      {"ai.onnx.ml.LinearClassifier", linear_classifier},
      {"ai.onnx.ml.LinearRegressor",
       [](Call& call) {
         return transformed(call, linear_scores(call, call.get_or<int64_t>("targets", 1)));
       }},
      {"ai.onnx.ml.Normalizer", normalizer},
      {"ai.onnx.ml.OneHotEncoder", one_hot_encoder},
      {"ai.onnx.ml.Scaler", scaler},
      // The scores stay a tensor, with a column for each label.
      {"ai.onnx.ml.ZipMap",
       [](Call& call) {
         const Value scores = call.input(0);
         const SizeList sizes =
             sizes_of(scores, 0, scores.rank() - 1) + sizes_of(class_labels(call));
         return expect_sizes(scores, sizes, "the tensor of scores");
       }},
  };
}

}  // namespace weft::internal
