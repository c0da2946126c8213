// LoRA: fine-tuning by a small, low-rank change to each matrix product (Hu et al., 2021).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft {

struct LoraOptions {
  /// The products to adapt, by the name of their weight, their vertex or their block. `*` stands
  /// for any text, as in "*.query".
  std::vector<std::string> patterns = {"*"};
  int64_t rank = 8;
  /// The change is scaled by alpha / rank. By default alpha is the rank.
  std::optional<double> alpha;
  uint64_t seed = 0;
};

/// Adds the parameters "NAME.lora_A" [rank, in] and "NAME.lora_B" [out, rank] for each product's
/// weight, and freezes all but adapters. B starts as zero, so the results stay as they were. It
/// suits imported and quantised models too. A weight that something else reads, as a tied embedding
/// is, gets none. Throws InvalidArgument, listing the products, for a pattern that matches none.
ComputationGraph add_lora(const ComputationGraph& graph, const LoraOptions& options = {});

/// Adds each adapter into its weight, so that it costs nothing to run. A quantised weight becomes
/// f32, since its steps would swallow the change; `quantize` makes it small again. All stays
/// frozen.
ComputationGraph merge_lora(const ComputationGraph& graph);

}  // namespace weft
