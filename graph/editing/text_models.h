// What weft knows of models that take text.
#pragma once

#include <string>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

// transformers' and sentence-transformers' names.
inline constexpr const char* kTokensInput = "input_ids";
inline constexpr const char* kMaskInput = "attention_mask";
inline constexpr const char* kTypesInput = "token_type_ids";
inline constexpr const char* kPositionsInput = "position_ids";
inline constexpr const char* kHiddenStates = "last_hidden_state";
inline constexpr const char* kSentenceVector = "sentence_embedding";

/// Throws InvalidArgument if it stores none.
void require_tokenizer(const ComputationGraph& graph);
bool is_language_model(const ComputationGraph& graph);
/// Whether the first output is one row for each text.
bool has_row_per_text(const ComputationGraph& graph);

/// The graph cut at its hidden states, or else at its first output, and with those pooled into
/// kSentenceVector as its metadata says. By default that takes their mean, or for a language model
/// the last. It gains a mask as an input, if it has none.
ComputationGraph with_pooling(const ComputationGraph& graph, bool may_normalize = true);

}  // namespace weft::internal
