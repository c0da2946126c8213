// Learning-rate schedules. One is any function from Progress to the factor that scales the rate.
// It keeps no state, so resuming a run resumes its schedule.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace weft {

/// Where a run stands, before an update.
struct Progress {
  /// The updates and the epochs that the trainer has completed.
  int64_t step = 0;
  int64_t epoch = 0;
  /// The updates completed and planned in this call of `fit`. Both are 0 outside it.
  int64_t fit_step = 0;
  int64_t fit_steps = 0;
  /// For each completed epoch, its validation loss if it has one, else its training loss.
  std::span<const double> epoch_losses;
};

using Schedule = std::function<double(const Progress&)>;

/// Multiplies the rate by `factor` after every `every` updates, or epochs.
struct StepDecay {
  int64_t every = 1;
  double factor = 0.1;
  bool by_epoch = false;

  double operator()(const Progress& progress) const;
};

/// Multiplies the rate by `factor` after each update, or epoch.
struct ExponentialDecay {
  double factor = 1;
  bool by_epoch = false;

  double operator()(const Progress& progress) const;
};

// The next three last `steps` updates and then stay level. With 0 they span the call of `fit`.

/// (1 - step / steps) ^ power.
struct PolynomialDecay {
  int64_t steps = 0;
  double power = 1;

  double operator()(const Progress& progress) const;
};

/// Half a cosine wave, from 1 down to `final_factor`.
struct CosineDecay {
  int64_t steps = 0;
  double final_factor = 0;

  double operator()(const Progress& progress) const;
};

/// PyTorch's OneCycleLR, without its cycling of momentum. The updater's rate is the peak.
struct OneCycle {
  int64_t steps = 0;
  /// The share of the steps over which the rate rises.
  double rise = 0.3;
  double initial_factor = 1.0 / 25;
  double final_factor = 1.0 / 25e4;

  double operator()(const Progress& progress) const;
};

/// Scales `then` by min(1, (step + 1) / steps).
struct WarmUp {
  int64_t steps = 1;
  Schedule then;

  double operator()(const Progress& progress) const;
};

/// Multiplies the rate by `factor` whenever more than `patience` epochs in a row fail to lower the
/// best loss by the share `threshold`.
struct ReduceOnPlateau {
  double factor = 0.1;
  int64_t patience = 10;
  double threshold = 1e-4;
  double least_factor = 0;

  double operator()(const Progress& progress) const;
};

}  // namespace weft
