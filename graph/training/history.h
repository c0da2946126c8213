// How far a trainer has come: all of its state that is not a tensor.
#pragma once

#include <cstdint>
#include <optional>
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

  void add(const LossMean& other) {
    sums.resize(other.sums.size());
    counts.resize(other.sums.size());
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] += other.sums[i];
      counts[i] += other.counts[i];
    }
  }

  double mean() const {
    double total = 0;
    for (size_t i = 0; i < sums.size(); ++i) total += sums[i] / (counts[i] > 0 ? counts[i] : 1);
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
  // Early stopping.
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
  }

  int64_t epochs() const { return std::ssize(training_losses); }

  uint64_t seed = 0;
  int64_t updates = 0;
  int64_t batches = 0;
  /// The batches whose gradients await an update.
  int64_t accumulated = 0;
  /// One per epoch. The watched loss is the validation loss, if there was one.
  std::vector<double> training_losses;
  std::vector<double> watched_losses;
  std::optional<OpenRun> run;
};

}  // namespace weft::internal
