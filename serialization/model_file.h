// Models and checkpoints as .weft files. docs/file-format.md describes the format.
//
// Saving replaces the file atomically: if it throws or the machine stops, the previous file is
// whole. The same model gives the same bytes. After `join_cluster`, only rank 0 writes, and
// another rank that saves waits until it has.
//
// Loading throws IoError, FormatError for a file that is cut, altered or of another format,
// Unsupported for one of a newer format version, and InvalidArgument for a graph that does not
// build.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/trainer.h"

namespace weft {

/// Saves the vertices, the weights and the metadata; as `save_onnx` does if the name ends in
/// ".onnx".
void save(const ComputationGraph& graph, const std::filesystem::path& path);
/// Reads a .weft, ONNX or Deeplearning4j model, known by its content, a checkpoint's model, or a
/// Hugging Face folder. An ONNX model also gets the tokenizer that lies beside it.
ComputationGraph load(const std::filesystem::path& path);
/// Reads a .weft or ONNX model from memory, which need not outlive the call.
ComputationGraph load(std::span<const std::byte> bytes);

/// Saves what `Trainer::state` or `borrowed_state` gave.
void save_checkpoint(const TrainingState& state, const std::filesystem::path& path);
/// Reads what `Trainer::restore` takes. Throws FormatError if the file holds only a model.
TrainingState load_checkpoint(const std::filesystem::path& path);

/// A listener for `fit` that saves a checkpoint after each epoch, and with a positive
/// `every_batches` also after each run of that many batches.
Listener checkpoint_listener(const std::filesystem::path& path, int64_t every_batches = 0);

}  // namespace weft
