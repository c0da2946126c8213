// The support vector machines of the domain ai.onnx.ml, and the distances that kernels are made of.
#include <algorithm>
#include <numeric>

#include "weft/ops/control.h"
#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/scores.h"

namespace weft::internal {
namespace {

/// [left rows, right rows]. It needs f64, since the three terms nearly cancel for close rows.
Value squared_distances(Value left, Value right) {
  return maximum(sum(square(left), {1}, true) + sum(square(right), {1}) -
                     2 * matmul(left, swap_axes(right, 0, 1)),
                 0);
}

Outputs distances(Call& call) {
  for (const size_t input : {0, 1}) require_rank(call.input(input).type(), 2, 2);
  const Value squares =
      squared_distances(cast(call.input(0), DType::F64), cast(call.input(1), DType::F64));
  const bool is_squared = call.choice("metric", {"sqeuclidean", "euclidean"}) == "sqeuclidean";
  return cast(is_squared ? squares : root(squares), call.dtype(0));
}

/// The attribute in f64, which must hold so many numbers.
Value reals_of_size(Call& call, const std::string& name, int64_t size) {
  const std::vector<double> list = read_reals(call, name);
  if (std::ssize(list) != size)
    throw InvalidArgument(name, " has ", list.size(), " entries, not ", size);
  return call.constant(Tensor::of({size}, list));
}

/// [rows, vectors], in f64.
Value kernel_values(Call& call, int64_t vectors) {
  call.choice("post_transform", {"NONE"});
  const std::vector<double> numbers = read_reals(call, "support_vectors");
  if (vectors < 1) throw Unsupported("it has no support vectors");
  if (numbers.empty() || std::ssize(numbers) % vectors != 0)
    throw InvalidArgument(numbers.size(), " numbers cannot be ", vectors, " support vectors");
  const Value supports =
      call.constant(Tensor::of({vectors, std::ssize(numbers) / vectors}, numbers));
  const Value x = cast(feature_rows(call), DType::F64);
  const auto settings = call.get_or("kernel_params", std::vector(3, 0.0));
  if (settings.size() != 3) throw InvalidArgument("kernel_params must be gamma, coef0 and degree");
  const std::string kind = call.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  if (kind == "RBF") return exp(squared_distances(x, supports) * -settings[0]);
  const Value products = matmul(x, swap_axes(supports, 0, 1));
  if (kind == "LINEAR") return products;
  const Value shifted = products * settings[0] + settings[1];
  return kind == "POLY" ? pow(shifted, settings[2]) : tanh(shifted);
}

Outputs vector_regressor(Call& call) {
  const auto vectors = call.get_or<int64_t>("n_supports", 0);
  const Value kernels = kernel_values(call, vectors);
  const Value scores = matmul(kernels, unsqueeze(reals_of_size(call, "coefficients", vectors), 1)) +
                       reals_of_size(call, "rho", 1);
  return cast(call.flag("one_class") ? cast(scores > 0, DType::F32) * 2 - 1 : scores, DType::F32);
}

/// The contests of each class with each later one, in that order.
class Duels {
 public:
  Duels(Call& call, int64_t classes) : call_(call), classes_(classes) {
    if (classes < 2) throw InvalidArgument("it needs two classes or more");
    rho_ = reals_of_size(call, "rho", size());
  }

  int64_t size() const { return classes_ * (classes_ - 1) / 2; }

  /// [rows, duels], above 0 where the earlier class wins.
  Value scores() const {
    const std::vector<int64_t>& counts = call_.integers("vectors_per_class");
    const auto is_count = [](int64_t count) { return count >= 0 && count <= INT32_MAX; };
    if (std::ssize(counts) != classes_ || !std::ranges::all_of(counts, is_count))
      throw InvalidArgument("vectors_per_class must hold a count for each class");
    const int64_t vectors = std::reduce(counts.begin(), counts.end());
    const int64_t rivals = classes_ - 1;
    const Value kernels = kernel_values(call_, vectors);
    const Value weights = swap_axes(
        reshape(reals_of_size(call_, "coefficients", rivals * vectors), {rivals, vectors}), 0, 1);
    // What each class's own vectors add to its duel with each rival.
    Values shares;
    for (int64_t first = 0; const int64_t count : counts) {
      shares.push_back(
          matmul(slice(kernels, 1, first, first + count), slice(weights, 0, first, first + count)));
      first += count;
    }
    std::vector<int64_t> earlier;
    std::vector<int64_t> later;
    for_each([&](int64_t i, int64_t j) {
      earlier.push_back(i * rivals + j - 1);
      later.push_back(j * rivals + i);
    });
    const Value all = concatenate(shares, 1);
    return take(all, call_.constant(Tensor::of({size()}, earlier)), 1) +
           take(all, call_.constant(Tensor::of({size()}, later)), 1) + *rho_;
  }

  /// From the earlier class's share of each duel, [rows, classes, rivals] with 0 on the diagonal.
  Value table(Value wins) const {
    std::vector<int64_t> places(classes_ * classes_, 2 * size());
    int64_t duel = 0;
    for_each([&](int64_t i, int64_t j) {
      places[i * classes_ + j] = duel;
      places[j * classes_ + i] = size() + duel++;
    });
    return take(pad_axis(concatenate({wins, 1 - wins}, 1), 1, 0, 1),
                call_.constant(Tensor::of({classes_, classes_}, places)), 1);
  }

 private:
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (int64_t i = 0; i < classes_; ++i) {
      for (int64_t j = i + 1; j < classes_; ++j) visit(i, j);
    }
  }

  Call& call_;
  int64_t classes_;
  std::optional<Value> rho_;
};

/// The probabilities p that minimise p'Qp, from those of the duels (Wu, Lin and Weng, 2004). LIBSVM
/// stops well short of the minimum, so each row takes its steps and stops where it does.
Value couple(Value chances) {
  constexpr int64_t kMostSweeps = 100;
  const int64_t classes = chances.fixed_size(1);
  const Value losses = swap_axes(chances, 1, 2);
  const Value diagonal = sum(square(losses), {2});
  const Value units = cast(one_hot(iota(size_of(chances, 1)), classes), DType::F64);
  const Value q = units * unsqueeze(diagonal, 2) - chances * losses;
  const auto sweep = [&](Value, const Values& carried) {
    Value p = carried[0];
    Value qp = sum(q * unsqueeze(p, 1), {2});
    const Value is_open = max(abs(qp - sum(p * qp, {1}, true)), {1}, true) >= 0.005 / classes;
    for (int64_t t = 0; t < classes; ++t) {
      const auto own = [t](Value x) { return slice(x, 1, t, t + 1); };
      const Value step = (sum(p * qp, {1}, true) - own(qp)) / own(diagonal);
      p = (p + step * slice(units, 0, t, t + 1)) / (1 + step);
      qp = (qp + step * squeeze(own(q), 1)) / (1 + step);
    }
    return LoopRound{sum(cast(is_open, DType::I64)) > 0, {where(is_open, p, carried[0])}};
  };
  return while_loop(kMostSweeps, constant(q, Tensor::scalar(true)),
                    {full_like(diagonal, 1.0 / classes)}, sweep)[0];
}

Outputs vector_classifier(Call& call) {
  const Value labels = class_labels(call);
  const Duels duels(call, labels.fixed_size(0));
  const Value scores = duels.scores();
  const Value label = best_label(labels, sum(duels.table(cast(scores > 0, DType::F32)), {2}));
  if (!call.has("prob_a"))
    return Values{label,
                  cast(duels.size() == 1 ? concatenate({-scores, scores}, 1) : scores, DType::F32)};
  const Value logits = scores * reals_of_size(call, "prob_a", duels.size()) +
                       reals_of_size(call, "prob_b", duels.size());
  return Values{label,
                cast(couple(duels.table(clip(sigmoid(-logits), 1e-7, 1 - 1e-7))), DType::F32)};
}

}  // namespace

Operators support_vector_operators() {
  return {{"ai.onnx.ml.SVMClassifier", vector_classifier},
          {"ai.onnx.ml.SVMRegressor", vector_regressor},
          {"com.microsoft.CDist", distances}};
}

}  // namespace weft::internal
