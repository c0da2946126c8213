// A training task's checkpoints, and the loss curves that run across them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weft/graph/training/trainer.h"
#include "weft/tools/tasks/report.h"

namespace weft::tasks {

/// What a resumed run must share with the one that it goes on from: the data and the method. A name
/// reads after "that run had", and is part of the checkpoint's format.
using RunIdentity = std::vector<Fact>;

/// Of all the examples, or of a sample of pictures, which are slow to read.
std::string data_checksum(const DataSource& data, DataKind kind);

void write_checkpoint(const Trainer& trainer, const RunIdentity& run,
                      const std::filesystem::path& path);
/// Restores the trainer, and returns the losses of the epochs behind it. Throws InvalidArgument,
/// naming the difference, if the checkpoint is of another run.
LossCurves resume_from(Trainer& trainer, const RunIdentity& run, const std::filesystem::path& path);

/// Adds to `losses`, which must outlive it, during `epochs` epochs of `batches` batches.
Listener loss_recorder(LossCurves& losses, int64_t epochs, int64_t batches);

}  // namespace weft::tasks
