// ModelCore: what the copies of a Model share.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "weft/graph/runtime/model.h"
#include "weft/graph/runtime/preparation.h"
#include "weft/graph/runtime/program.h"

namespace weft::internal {

/// All of a call but its inputs.
struct CallSettings {
  Piece piece = Piece::Whole;
  /// What the piece before has left, if any. It is replaced if all goes well.
  NamedTensors* carried = nullptr;
  /// Where the outputs go, if not into new tensors.
  const NamedTensors* buffers = nullptr;
  /// As in Execution.
  bool keeps_room = false;
  /// In place of the next one from the seed.
  std::optional<uint64_t> random_key;
};

class ModelCore {
 public:
  ModelCore(ComputationGraph graph, const ModelOptions& options, WeightUse use = WeightUse::Folded);

  const ComputationGraph& graph() const { return graph_; }
  /// The function for all sizes.
  const Function& folded(Piece piece);

  Model::MaskedOutputs run(const NamedTensors& given, const CallSettings& settings);
  PlanSummary explain(const NamedTensors& given);

 private:
  struct Specialized {
    Function function;
    /// Whether it has been through all passes, for any lengths.
    bool is_fused = false;
    /// Null if one plan can do all.
    std::unique_ptr<const Program> program;
  };

  /// Null unless `given` needs other inputs than the graph declares.
  ModelCore* looser_for(const NamedTensors& given);
  const Specialized& specialized(const NamedTensors& inputs, const CallSettings& settings);
  PlanCache::Key key_of(const NamedTensors& inputs, const CallSettings& settings) const;
  std::shared_ptr<const Plan> plan(const Specialized& prepared, const NamedTensors& inputs,
                                   const CallSettings& settings);
  Model::MaskedOutputs run_plan(const Plan& plan, const NamedTensors& inputs,
                                const CallSettings& settings);
  Model::MaskedOutputs run_program(const Specialized& prepared, const NamedTensors& inputs,
                                   const CallSettings& settings);
  /// A tensor for each of the function's inputs.
  std::vector<Tensor> arguments_of(const Function& function, const NamedTensors& inputs,
                                   const CallSettings& settings) const;
  uint64_t next_random_key(const CallSettings& settings);

  ComputationGraph graph_;
  ModelOptions options_;
  WeightUse use_;
  Planner planner_;
  std::atomic<uint64_t> draws_ = 0;

  /// Held while a function is prepared. Those that are ready need only `mutex_`.
  std::mutex preparing_;
  std::mutex mutex_;
  std::map<Piece, Function> folded_;
  std::map<std::pair<Piece, Variant>, Specialized> specialized_;
  std::map<std::string, std::unique_ptr<ModelCore>> looser_;
};

/// The tensor of the only one. Throws InvalidArgument if there are several.
Tensor only_output(const NamedTensors& outputs);

}  // namespace weft::internal
