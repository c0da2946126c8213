// One run of `fit`, with its checkpoints and its answer to Ctrl-C.
#pragma once

#include <string>

#include "tools/cli/training/report.h"
#include "weft/graph/training/trainer.h"

namespace weft::cli {

struct SessionOptions {
  /// Written after every epoch, if it is not empty.
  std::string checkpoint;
  /// Written if the run is interrupted.
  std::string rescue;
  /// Read first, if it is not empty.
  std::string resume;
  /// The settings that decide which examples are trained on. A resumed run must have the same.
  std::string selection;
};

class Session {
 public:
  /// Restores the trainer if there is a checkpoint to resume.
  Session(Trainer& trainer, SessionOptions options);

  /// On SIGINT, SIGTERM or SIGUSR1 it finishes the batch, writes a checkpoint and ends the program.
  FitResult fit(const DataSource& data, FitOptions options);

  void save_checkpoint(const std::string& path) const;
  /// Those of the epochs before a resumption too.
  const LossCurves& losses() const { return losses_; }

 private:
  Listener recorder(int64_t epochs, int64_t batches);

  Trainer& trainer_;
  SessionOptions options_;
  LossCurves losses_;
};

}  // namespace weft::cli
