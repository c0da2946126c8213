// A training task's checkpoints, and the loss curves that run across them.
#pragma once

#include <filesystem>
#include <string>

#include "weft/graph/training/trainer.h"
#include "weft/tools/tasks/report.h"

namespace weft::tasks {

// `selection` names the settings that decide which examples are trained on. A resumed run must have
// the same.

void write_checkpoint(const Trainer& trainer, const std::string& selection,
                      const std::filesystem::path& path);
/// Restores the trainer, and returns the losses of the epochs behind it.
LossCurves resume_from(Trainer& trainer, const std::string& selection,
                       const std::filesystem::path& path);

/// Adds to `losses`, which must outlive it, during `epochs` epochs of `batches` batches.
Listener loss_recorder(LossCurves& losses, int64_t epochs, int64_t batches);

}  // namespace weft::tasks
