#include "weft/graph/training/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/graph/runtime/inputs.h"
#include "weft/graph/settings.h"
#include "weft/graph/training/trainer.h"

namespace weft {
namespace {

/// The slopes of the loss on the two sides of a point.
struct Slopes {
  double left;
  double right;
  /// How much of each the rounding of the loss could explain.
  double noise;

  double central() const { return (left + right) / 2; }
};

class Checker {
 public:
  Checker(const GradientCheckOptions& options, double loss) : options_(options), loss_(loss) {}

  /// `loss_at` gives the loss with another tensor in the place of `original`.
  template <typename LossAt>
  void check(const std::string& name, const Tensor& original, const Tensor& gradient,
             const LossAt& loss_at) {
    const std::vector<double> gradients = gradient.to_vector<double>();
    double largest = 0;
    for (const double value : gradients) largest = std::max(largest, std::abs(value));
    std::vector<int64_t> elements = Random(0).fork(name).permutation(std::ssize(gradients));
    elements.resize(std::min(options_.elements, std::ssize(elements)));

    for (const int64_t element : elements) {
      const auto slopes = [&](double step) {
        const auto moved = [&](double distance) {
          Tensor copy = original.cast(DType::F64).clone();
          copy.mutable_values<double>()[element] += distance;
          return loss_at(copy);
        };
        constexpr double kRounding = 4 * std::numeric_limits<float>::epsilon();
        return Slopes{(loss_ - moved(-step)) / step, (moved(step) - loss_) / step,
                      kRounding * std::abs(loss_) / step};
      };
      ++result.checked;
      const Slopes wide = slopes(options_.step);
      const double given = gradients[element];
      const double allowed = options_.tolerance * largest;
      if (std::abs(given - wide.central()) <= allowed + wide.noise) continue;
      // A corner keeps the sides apart however short the step, while mere curvature does not.
      const Slopes narrow = slopes(options_.step / 8);
      const double nearest = std::clamp(given, std::min(narrow.left, narrow.right),
                                        std::max(narrow.left, narrow.right));
      if (std::abs(given - nearest) <= allowed + narrow.noise) continue;
      result.failures += join_text('\'', name, "', element ", element, ": the gradient is ",
                                   static_cast<float>(given), ", but finite differences give ",
                                   static_cast<float>(wide.central()), '\n');
    }
  }

  GradientCheck result;

 private:
  const GradientCheckOptions& options_;
  double loss_;
};

}  // namespace

GradientCheck check_gradients(const ComputationGraph& graph, const TrainerOptions& training,
                              const Batch& batch, const GradientCheckOptions& options) {
  internal::require_positive("step", options.step);
  internal::require_positive("tolerance", options.tolerance);
  internal::require_at_least("elements", options.elements, 1);
  Trainer trainer(graph, training);
  const Batch named(internal::conform_inputs(graph.inputs(), batch.inputs), batch.labels);
  const LossGradients gradients = trainer.gradients(named);

  Checker checker(options, gradients.loss);
  for (const NamedTensors::Entry& entry : gradients.parameters) {
    const Tensor original = graph.weight(entry.name);
    checker.check(entry.name, original, entry.tensor, [&](const Tensor& moved) {
      trainer.set_weights({{entry.name, moved}});
      return trainer.gradients(named).loss;
    });
    trainer.set_weights({{entry.name, original}});
  }
  for (const NamedTensors::Entry& entry : gradients.inputs) {
    checker.check(entry.name, named.inputs.at(entry.name), entry.tensor, [&](const Tensor& moved) {
      Batch changed = named;
      changed.inputs.set(entry.name, moved);
      return trainer.gradients(changed).loss;
    });
  }
  return checker.result;
}

}  // namespace weft
