// LoRA adapters in peft's format: a folder with adapter_config.json and adapter_model.safetensors.
//
// A vertex is known by the name of its module in transformers, as in a model from a Hugging Face
// folder.
#pragma once

#include <filesystem>

#include "weft/graph/computation_graph.h"

namespace weft {

/// The model with those adapters, as `add_lora` leaves it. Throws Unsupported, naming the setting,
/// for anything but plain LoRA.
ComputationGraph load_adapter(const ComputationGraph& model, const std::filesystem::path& folder);

/// Makes the folder if need be. Throws as `require_savable_adapter` does.
void save_adapter(const ComputationGraph& model, const std::filesystem::path& folder);
/// Throws InvalidArgument if the model has no adapters, and Unsupported if they differ in rank or
/// scale, or if it trains anything else.
void require_savable_adapter(const ComputationGraph& model);

}  // namespace weft
