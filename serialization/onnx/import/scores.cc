#include "weft/serialization/onnx/import/scores.h"

namespace weft::internal {

Value feature_rows(Call& call) {
  const Value x = call.input(0);
  require_rank(x.type(), 1, 2);
  return cast(x.rank() == 1 ? unsqueeze(x, 0) : x,
              x.dtype() == DType::F64 ? DType::F64 : DType::F32);
}

std::vector<double> read_reals(Call& call, const std::string& name) {
  std::vector<double> list = call.get_or(name, std::vector<double>());
  return call.has(name + "_as_tensor") ? call.get<Tensor>(name + "_as_tensor").to_vector<double>()
                                       : list;
}

Value real_vector(Value like, const std::vector<double>& numbers) {
  return constant(like, Tensor::of({std::ssize(numbers)}, numbers).cast(like.dtype()));
}

Value transformed(Call& call, Value scores) {
  const std::string kind =
      call.choice("post_transform", {"NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"});
  if (kind == "LOGISTIC") scores = sigmoid(scores);
  if (kind == "SOFTMAX") scores = softmax_of_floats(scores, 1);
  if (kind == "SOFTMAX_ZERO") {
    const Value powers = where(abs(scores) > 1e-7, exp(scores - largest_along(scores, 1)), 0);
    scores = powers / sum(powers, {1}, true);
  }
  return cast(scores, DType::F32);
}

Value class_labels(Call& call) {
  const auto texts = call.get_or("classlabels_strings", std::vector<std::string>());
  const auto numbers =
      call.get_or("classlabels_ints", call.get_or("classlabels_int64s", std::vector<int64_t>()));
  if (texts.empty() == numbers.empty()) throw InvalidArgument("it needs one list of class labels");
  return texts.empty() ? call.constant(Tensor::of({std::ssize(numbers)}, numbers))
                       : iota(call.constant(std::ssize(texts)));
}

Value best_label(Value labels, Value scores) {
  return take(labels, squeeze(position_of_extreme(scores, 1, true), 1), 0);
}

}  // namespace weft::internal
