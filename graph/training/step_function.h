// Puts together the function of one training step: forward pass, losses, gradients, guard, update.
#pragma once

#include <map>
#include <set>

#include "weft/graph/lowering.h"
#include "weft/graph/training/discovery.h"
#include "weft/graph/training/training_options.h"

namespace weft::internal {

enum class StepKind : uint8_t {
  Update,
  Accumulate,          ///< Stores the gradients for a later Update.
  Gradients,           ///< Gives them as Gradient outputs, those of inputs too, and stores nothing.
  InferenceGradients,  ///< The same in inference mode.
  Evaluate,            ///< The loss alone, in inference mode.
  Diagnose,  ///< The forward pass of training, with a guard on each vertex, whose name is its
             ///< subject.
  Count,     ///< The number of terms in each loss, in training mode. The means are given as 0.
  Share,     ///< One rank's part of the sums in share_ports.h. It stores nothing.
};

/// The Gradient output of an input of the graph, whose name a parameter might share.
inline std::string input_gradient_port(const std::string& input) { return "/" + input; }

/// The tensors that one step is compiled for. Only their types matter.
struct StepData {
  NamedTensors inputs;
  NamedTensors labels;
  /// Empty for a whole sequence and for its first piece.
  NamedTensors carried;
  Piece piece = Piece::Whole;
  Findings found;
};

inline LoweringMode mode_of(StepKind kind, const StepData& data) {
  return {kind != StepKind::Evaluate && kind != StepKind::InferenceGradients, data.piece};
}

/// The parts of a step that do not depend on its shapes, kept for the next ones.
struct CommonParts {
  /// By `LoweringMode::training`, and by piece.
  std::map<std::pair<bool, Piece>, Function> forward;
  /// By the parameters that have gradients, each with its number of rows if it has only some.
  std::map<std::vector<std::pair<std::string, int64_t>>, Function> updates;
  /// As `find_tables` and `start_update` give them.
  std::set<std::string> tables;
  std::set<std::string> sparse_tables;
};

/// `graph` and `options` are those of a Goal. The one Data output holds two f32 for each loss: its
/// weighted mean, and the number of terms in that. An Evaluate then has the same for the accuracy
/// of each, and then for the errors.
Function make_step_function(const GraphData& graph, const TrainerOptions& options, StepKind kind,
                            const StepData& data, CommonParts& common);

/// The rest of an Update or an Accumulate, from the sums of these parts of the ranks' Shares.
Function make_update_function(const GraphData& graph, const TrainerOptions& options, StepKind kind,
                              const std::vector<NamedType>& parts);

/// Throws Unsupported, listing the vertices, if a gradient on the way to the losses is missing.
/// Warns of parameters that lead to no loss, or only through integers.
void require_trainable(const GraphData& graph, Function forward);

}  // namespace weft::internal
