#include "weft/graph/training/schedule.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "weft/graph/settings.h"

namespace weft {

using namespace internal;

namespace {

/// A place in a schedule of finite length.
struct Place {
  double step;
  double steps;

  double share() const { return std::min(step / steps, 1.0); }
};

Place place_in(int64_t steps, const Progress& progress) {
  require_at_least("steps", steps, 0);
  if (steps > 0) return {static_cast<double>(progress.step), static_cast<double>(steps)};
  if (progress.fit_steps == 0)
    throw InvalidArgument("outside `fit`, this schedule needs its number of steps");
  return {static_cast<double>(progress.fit_step), static_cast<double>(progress.fit_steps)};
}

double cosine_between(double start, double end, double share) {
  return end + (start - end) * (1 + std::cos(std::numbers::pi * std::clamp(share, 0.0, 1.0))) / 2;
}

}  // namespace

double StepDecay::operator()(const Progress& progress) const {
  require_at_least("every", every, 1);
  require_at_least("factor", factor, 0);
  const int64_t decays = (by_epoch ? progress.epoch : progress.step) / every;
  return std::pow(factor, decays);
}

double ExponentialDecay::operator()(const Progress& progress) const {
  return StepDecay{1, factor, by_epoch}(progress);
}

double PolynomialDecay::operator()(const Progress& progress) const {
  require_at_least("power", power, 0);
  return std::pow(1 - place_in(steps, progress).share(), power);
}

double CosineDecay::operator()(const Progress& progress) const {
  return cosine_between(1, final_factor, place_in(steps, progress).share());
}

double OneCycle::operator()(const Progress& progress) const {
  require_below_one("rise", rise);
  const Place place = place_in(steps, progress);
  const double peak = std::max(rise * place.steps - 1, 0.0);
  if (place.step < peak) return cosine_between(initial_factor, 1, place.step / peak);
  return cosine_between(1, final_factor,
                        (place.step - peak) / std::max(place.steps - 1 - peak, 1e-9));
}

double WarmUp::operator()(const Progress& progress) const {
  require_at_least("steps", steps, 1);
  return std::min(1.0, (progress.step + 1.0) / steps) * (then ? then(progress) : 1);
}

double ReduceOnPlateau::operator()(const Progress& progress) const {
  require_below_one("factor", factor);
  require_at_least("patience", patience, 0);
  double scale = 1;
  double bar = std::numeric_limits<double>::infinity();
  int64_t failures = 0;
  for (const double loss : progress.epoch_losses) {
    if (loss < bar) {
      bar = loss - std::abs(loss) * threshold;
      failures = 0;
    } else if (++failures > patience) {
      scale = std::max(scale * factor, least_factor);
      failures = 0;
    }
  }
  return scale;
}

}  // namespace weft
