#include "weft/graph/editing/calibration.h"

#include <algorithm>
#include <cmath>

#include "weft/core/system/threads.h"
#include "weft/graph/runtime/model.h"

namespace weft::internal {
namespace {

/// It sees the values twice: first for their bounds, and then to count them.
class Histogram {
 public:
  void widen(std::span<const float> values) {
    for (const float value : values) {
      is_finite_ = is_finite_ && std::isfinite(value);
      low_ = std::min<double>(low_, value);
      high_ = std::max<double>(high_, value);
    }
  }

  void count(std::span<const float> values) {
    if (!is_usable()) return;
    const double factor = (kBins - 1) / (high_ - low_);
    // Zeros have a step of their own, so they cost nothing.
    for (const float value : values) {
      const double bin = (value - low_) * factor;
      if (bin >= 0 && bin < kBins) counts_[static_cast<size_t>(bin)] += value != 0 ? 1 : 0;
    }
  }

  bool is_usable() const { return is_finite_ && high_ - low_ > 1e-30; }

  /// Clipping a few outliers can buy finer steps for all other values.
  Rounding best_rounding() const {
    constexpr int kTrials = 16;
    const auto shrunk = [](double bound, int trial) { return bound * std::pow(0.9, trial); };
    Rounding best;
    double least = INFINITY;
    for (int i = 0; i < (low_ < 0 ? kTrials : 1); ++i) {
      for (int j = 0; j < (high_ > 0 ? kTrials : 1); ++j) {
        const double scale = (shrunk(high_, j) - shrunk(low_, i)) / 255;
        const Rounding trial{static_cast<float>(scale), std::lround(-shrunk(low_, i) / scale)};
        if (const double error = error_of(trial); error < least) {
          least = error;
          best = trial;
        }
      }
    }
    return best;
  }

 private:
  static constexpr int kBins = 2048;

  double error_of(const Rounding& rounding) const {
    const double lowest = -static_cast<double>(rounding.zero) * rounding.scale;
    double error = 0;
    for (int bin = 0; bin < kBins; ++bin) {
      const double value = low_ + (bin + 0.5) * (high_ - low_) / (kBins - 1);
      const double clipped = value - std::clamp(value, lowest, lowest + 255 * rounding.scale);
      error += static_cast<double>(counts_[bin]) *
               (clipped * clipped + rounding.scale * rounding.scale / 12);
    }
    return error;
  }

  bool is_finite_ = true;
  double low_ = 0;
  double high_ = 0;
  std::vector<int64_t> counts_ = std::vector<int64_t>(kBins);
};

}  // namespace

std::map<std::string, Rounding> calibrate(const ComputationGraph& graph,
                                          const std::vector<std::string>& tensors,
                                          const std::vector<NamedTensors>& batches) {
  if (tensors.empty()) return {};
  // With the graph's own outputs, it keeps all its inputs.
  std::vector<std::string> outputs = tensors;
  for (const NamedType& output : graph.outputs()) {
    if (std::ranges::count(tensors, output.name) == 0) outputs.push_back(output.name);
  }
  const Model model(graph.with_outputs(outputs));
  std::vector<Histogram> histograms(tensors.size());
  for (const auto look : {&Histogram::widen, &Histogram::count}) {
    for (const NamedTensors& batch : batches) {
      const NamedTensors results =
          with_context([&] { return join_text("calibration batch ", &batch - batches.data()); },
                       [&] { return model.run(batch); });
      parallel_for(std::ssize(tensors), 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          (histograms[i].*look)(results.at(tensors[i]).values<float>());
      });
    }
  }
  std::map<std::string, Rounding> roundings;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (histograms[i].is_usable()) roundings[tensors[i]] = histograms[i].best_rounding();
  }
  return roundings;
}

}  // namespace weft::internal
