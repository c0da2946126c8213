// The training run that the stored checkpoints were cut from. They depend on it, so it never
// changes.
#pragma once

#include "weft/graph/training/trainer.h"

namespace weft::test {

/// "x" [batch,4] -> "logits" [batch,3], with a layer for each updater, shared and frozen weights,
/// batch norm, dropout and `stored_metadata`.
ComputationGraph network_of_the_run();
TrainerOptions options_of_the_run();

/// Every setting is away from its default.
Metadata stored_metadata();

/// Trains to the end of the run, on the arrays "x" and "labels".
void complete_the_run(Trainer& trainer, const NamedTensors& data, const Listener& listener = {});

}  // namespace weft::test
