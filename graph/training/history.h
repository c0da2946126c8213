// How far a trainer has come: all of its state that is not a tensor.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace weft::internal {

/// The mean loss over several batches: for each loss, the sum and the number of its terms.
struct LossMean {
  void fields(auto& visit) {
    visit("sums", sums);
    visit("counts", counts);
  }

  void reserve(size_t losses) {
    sums.reserve(losses);
    counts.reserve(losses);
  }

  /// Appends what a plan gave: for each loss, its mean and the number of its terms.
  void append(std::span<const float> parts) {
    for (size_t i = 0; i < parts.size(); i += 2) {
      sums.push_back(double{parts[i]} * (parts[i + 1] > 0 ? parts[i + 1] : 1));
      counts.push_back(parts[i + 1]);
    }
  }

  /// Adds the losses of `other` to those from the position `first` on.
  void add(const LossMean& other, size_t first = 0) {
    sums.resize(std::max(sums.size(), first + other.sums.size()));
    counts.resize(sums.size());
    for (size_t i = 0; i < other.sums.size(); ++i) {
      sums[first + i] += other.sums[i];
      counts[first + i] += other.counts[i];
    }
  }

  double mean(size_t loss) const { return sums[loss] / (counts[loss] > 0 ? counts[loss] : 1); }
  /// The sum of each loss's mean.
  double mean() const {
    double total = 0;
    for (size_t loss = 0; loss < sums.size(); ++loss) total += mean(loss);
    return total;
  }

  std::vector<double> sums;
  std::vector<double> counts;
};

/// A call of `fit` that has not come to its end.
struct OpenRun {
  void fields(auto& visit) {
    visit("first_epoch", first_epoch);
    visit("next_batch", next_batch);
    visit("data_size", data_size);
    visit("batch_size", batch_size);
    visit("loss", loss);
    visit("best_loss", best_loss);
    visit("epochs_since_best", epochs_since_best);
  }

  /// The epochs completed before it began.
  int64_t first_epoch = 0;
  // The epoch under way.
  int64_t next_batch = 0;
  int64_t data_size = 0;
  int64_t batch_size = 0;
  LossMean loss;
  // Early stopping. A measure that is better when higher is negated.
  std::optional<double> best_loss;
  int64_t epochs_since_best = 0;
};

/// Its fields are saved in checkpoints, so their names are part of the file format.
struct History {
  void fields(auto& visit) {
    visit("seed", seed);
    visit("updates", updates);
    visit("batches", batches);
    visit("accumulated", accumulated);
    visit("training_losses", training_losses);
    visit("watched_losses", watched_losses);
    visit("run", run);
    visit("further_updates", further_updates);
    visit("further_accumulated", further_accumulated);
    visit("rounds", rounds);
    visit("rate_scales", rate_scales);
  }

  int64_t epochs() const { return std::ssize(training_losses); }
  int64_t& updates_of(size_t goal) { return goal == 0 ? updates : further_updates[goal - 1]; }
  int64_t& accumulated_of(size_t goal) {
    return goal == 0 ? accumulated : further_accumulated[goal - 1];
  }
  int64_t most_updates() const {
    return further_updates.empty() ? updates : std::max(updates, std::ranges::max(further_updates));
  }
  double rate_scale(size_t goal) const { return goal < rate_scales.size() ? rate_scales[goal] : 1; }

  uint64_t seed = 0;
  int64_t updates = 0;
  int64_t batches = 0;
  /// The batches whose gradients await an update.
  int64_t accumulated = 0;
  /// One per epoch. The watched loss is the validation loss, if there was one.
  std::vector<double> training_losses;
  std::vector<double> watched_losses;
  std::optional<OpenRun> run;
  /// `updates` and `accumulated` for the objectives after the first.
  std::vector<int64_t> further_updates;
  std::vector<int64_t> further_accumulated;
  /// The batches on which the objectives have taken turns.
  int64_t rounds = 0;
  /// By goal, what `set_learning_rate` has made of the updater's rate. Empty until it is called.
  std::vector<double> rate_scales;
};

}  // namespace weft::internal
