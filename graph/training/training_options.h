// The settings of a Trainer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/graph/training/fit_options.h"
#include "weft/graph/training/loss.h"
#include "weft/graph/training/schedule.h"
#include "weft/graph/training/updater.h"

namespace weft {

/// One of several losses, which are summed.
struct WeightedLoss {
  /// An output of the graph, or any other vertex.
  std::string output;
  /// Without one, the vertex is itself the loss: a scalar, or one number for each row.
  Loss loss;
  double weight = 1;
  /// The name of its labels in a Batch; by default the output's.
  std::string labels;
  /// Inputs or vertices to compare the output with, in place of labels. Gradients reach them too.
  std::vector<std::string> against;
  /// Leaves out the labels that are NaN or, if they are integers, negative.
  bool skips_missing = false;
};

/// One of several aims that take turns on one set of weights, as the two sides of a GAN do.
struct Objective {
  std::string name;
  std::vector<WeightedLoss> losses;
  /// As in TrainerOptions, whose own these replace if they are given.
  std::vector<std::string> parameters;
  std::optional<Updater> updater;
  /// Where the objectives take turns, this one has its turn at every so many batches.
  int64_t every = 1;
};

/// Other settings for some parameters. A parameter belongs to the first group that matches it.
struct ParameterGroup {
  /// Parameter names in which `*` stands for any text, such as "*.bias" or "backbone.*".
  std::vector<std::string> patterns;
  /// Each replaces the trainer's, if given. The schedule scales this rate too.
  std::optional<double> learning_rate;
  std::optional<double> weight_decay;
  std::optional<double> l1;
  std::optional<double> l2;
  std::optional<Updater> updater;
};

struct TrainerOptions {
  /// The loss of a graph with one output. For more, fill `losses` instead.
  Loss loss;
  std::vector<WeightedLoss> losses;
  Updater updater = AdamW{};
  /// Without one, the rate is constant.
  Schedule schedule;
  std::vector<ParameterGroup> groups;

  /// Add l1 * sum(|w|) + l2 / 2 * sum(w^2) to what is minimised, but not to the reported loss.
  double l1 = 0;
  double l2 = 0;
  /// Limits each element of each gradient to this magnitude.
  std::optional<double> clip_value;
  /// Then scales all gradients down together, if their joint L2 norm exceeds this.
  std::optional<double> clip_norm;
  /// Updates once per this many batches, as if they were one. With several losses, the batches
  /// are weighted by their rows, which is exact unless masks or labels leave some terms out.
  int64_t accumulate = 1;
  /// Truncated backpropagation through time: cuts sequences into pieces of this many steps, and
  /// treats each as a batch that starts from the recurrent state of the one before.
  std::optional<int64_t> truncate;

  /// Decides shuffling, dropout and augmentation.
  uint64_t seed = 0;
  /// 0 means `num_threads()`.
  int threads = 0;
  CompileOptions compile;

  /// Updates only the parameters, vertices or blocks that match one of these patterns. Unlike
  /// frozen vertices, the others still run as in training, with dropout and the statistics of the
  /// batch.
  std::vector<std::string> parameters;
  /// In place of `loss` or `losses`. Each has its own updater's state and count of steps, and runs
  /// only the vertices that its losses need. The other settings hold for all.
  std::vector<Objective> objectives;
  /// Keeps an average of the parameters, of which each update leaves this share, such as 0.999.
  std::optional<double> average_decay;
};

}  // namespace weft
