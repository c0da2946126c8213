// Connectionist temporal classification, by the forward and backward sums of Graves et al. (2006).
//
// Inputs: log-probabilities [batch, time, classes], labels i64[batch, most], and which steps are
// present, bool[batch, time]. Labels that are negative or the "blank" are padding. Results: minus
// the log-likelihood [batch], and its gradient, which only the op's own gradient reads.
#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/core/system/threads.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double log_of_sum(double a, double b, double c = kImpossible) {
  const double peak = std::max({a, b, c});
  if (peak == kImpossible) return peak;
  return peak + std::log(std::exp(a - peak) + std::exp(b - peak) + std::exp(c - peak));
}

Types infer_ctc(const Types& inputs, const Attributes& attributes) {
  const TensorType& logs = inputs[0];
  require_f32({logs});
  require_rank(logs, 3, 3);
  require_rank(inputs[1], 2, 2);
  if (inputs[1].dtype != DType::I64 || !unify(inputs[1][0], logs[0]))
    throw InvalidArgument("the labels ", inputs[1], " do not suit ", logs);
  if (inputs[2].dtype != DType::Bool || !may_equal(inputs[2].sizes, {logs[0], logs[1]}))
    throw InvalidArgument("the mask ", inputs[2], " does not suit ", logs);
  if (const int64_t blank = attributes.integer("blank"); blank < 0 || blank >= logs[2].number())
    throw InvalidArgument("the blank ", blank, " is none of the ", logs[2], " classes");
  return {{DType::F32, {logs[0]}}, like(logs)};
}

/// One example. Its states are the labels, with a blank before, between and after them.
class Alignment {
 public:
  struct Sizes {
    int64_t steps;
    int64_t classes;
    int64_t labels;
    int64_t blank;

    int64_t most_states() const { return 2 * labels + 1; }
    /// The states, and the forward sums of each step and of one before the first.
    int64_t scratch_numbers() const { return (steps + 2) * most_states(); }
  };

  Alignment(const Sizes& sizes, const KernelArguments& arguments, int64_t row)
      : sizes_(sizes),
        row_(row),
        logs_(arguments.input(0) + row * sizes.steps * sizes.classes),
        present_(arguments.input<bool>(2) + row * sizes.steps),
        states_(static_cast<int64_t*>(arguments.scratch) + row * sizes.scratch_numbers()),
        sums_(static_cast<double*>(arguments.scratch) + row * sizes.scratch_numbers() +
              sizes.most_states()) {
    read_labels(
        {arguments.input<int64_t>(1) + row * sizes.labels, static_cast<size_t>(sizes.labels)});
  }

  /// Returns the log-likelihood.
  double sum_forwards() {
    std::fill_n(sums_, count_, kImpossible);
    sums_[0] = 0;
    for (int64_t step = 0; step < sizes_.steps; ++step) {
      if (!present_[step]) continue;
      const double* const before = std::exchange(sums_, sums_ + count_);
      for (int64_t s = 0; s < count_; ++s) {
        sums_[s] = score(step, s) + log_of_sum(before[s], s > 0 ? before[s - 1] : kImpossible,
                                               may_skip_to(s) ? before[s - 2] : kImpossible);
      }
    }
    return log_of_sum(sums_[count_ - 1], count_ > 1 ? sums_[count_ - 2] : kImpossible);
  }

  /// Each step's backward sums take the place of its forward ones, once those have been used.
  void sum_backwards(double likelihood, float* gradient) {
    std::fill_n(gradient, sizes_.steps * sizes_.classes, 0.0F);
    const double* after = nullptr;
    for (int64_t step = sizes_.steps; step-- > 0;) {
      if (!present_[step]) continue;
      for (int64_t s = 0; s < count_; ++s) {
        const double rest = after == nullptr
                                ? (s + 2 >= count_ ? 0 : kImpossible)
                                : log_of_sum(after[s], s + 1 < count_ ? after[s + 1] : kImpossible,
                                             may_skip_to(s + 2) ? after[s + 2] : kImpossible);
        gradient[step * sizes_.classes + states_[s]] -=
            static_cast<float>(std::exp(sums_[s] + rest - likelihood));
        sums_[s] = rest + score(step, s);
      }
      after = std::exchange(sums_, sums_ - count_);
    }
  }

 private:
  void read_labels(std::span<const int64_t> labels) {
    int64_t needed = 0;
    states_[0] = sizes_.blank;
    for (const int64_t label : labels) {
      if (label < 0 || label == sizes_.blank) continue;
      if (label >= sizes_.classes)
        throw BadRow(row_, "label ", label, " is outside 0..", sizes_.classes - 1);
      needed += count_ > 1 && states_[count_ - 2] == label ? 2 : 1;
      states_[count_++] = label;
      states_[count_++] = sizes_.blank;
    }
    if (const int64_t steps = std::count(present_, present_ + sizes_.steps, true); steps < needed)
      throw BadRow(row_, "the labels need ", needed, " steps, but there are ", steps);
  }

  double score(int64_t step, int64_t state) const {
    return logs_[step * sizes_.classes + states_[state]];
  }
  /// Whether a path may leave out the blank before this state.
  bool may_skip_to(int64_t state) const {
    return state >= 2 && state < count_ && states_[state] != states_[state - 2];
  }

  const Sizes& sizes_;
  int64_t row_;
  const float* logs_;
  const bool* present_;
  int64_t* states_;
  int64_t count_ = 1;
  /// Those of the step that has been reached.
  double* sums_;
};

Kernel prepare_ctc(KernelRequest& request) {
  request.require_row_major();
  const Shape& logs = request.inputs[0].shape;
  const Alignment::Sizes sizes = {logs[1], logs[2], request.inputs[1].shape[1],
                                  request.attributes->integer("blank")};
  request.scratch_bytes =
      Shape{logs[0], sizes.steps + 2, sizes.most_states(), sizeof(double)}.num_elements();
  return {"weft:ctc", [sizes, rows = logs[0]](const KernelArguments& arguments) {
            parallel_for(rows, 1, [&](int64_t begin, int64_t end) {
              for (int64_t row = begin; row < end; ++row) {
                Alignment alignment(sizes, arguments, row);
                const double likelihood = alignment.sum_forwards();
                arguments.result(0)[row] = static_cast<float>(-likelihood);
                alignment.sum_backwards(likelihood,
                                        arguments.result(1) + row * sizes.steps * sizes.classes);
              }
            });
          }};
}

Gradients ctc_gradient(const Backward& node) {
  if (node.gradients[1]) throw Unsupported("ctc has no second derivative");
  return {node.results[1] * along_axis(node.gradient(), node.results[1], 0)};
}

}  // namespace

std::vector<Op> ctc_ops() { return {{"ctc", {3}, infer_ctc, ctc_gradient, prepare_ctc}}; }

}  // namespace weft::internal
