// Model and Runner: inference.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/core/system/cancellation.h"
#include "weft/graph/compiler/compile_options.h"
#include "weft/graph/computation_graph.h"

namespace weft {
namespace internal {
class ModelCore;
}

struct ModelOptions {
  /// 0 means `num_threads()`.
  int threads = 0;
  /// Each new set of input shapes is compiled once. The least recently used plans are dropped when
  /// there are more than this many, or when they hold about this much memory beside the weights.
  size_t max_plans = 1024;
  int64_t max_plan_bytes = int64_t{256} << 20;
  CompileOptions compile;
  /// For a graph that draws random numbers in inference. Each call draws others, and two models of
  /// one seed draw the same.
  uint64_t seed = 0;
};

/// A graph compiled for inference, with the weights it had then. Any number of threads may use one
/// at once, and copies share everything.
///
/// An input may have another floating-point type than the graph declares, and an integer or bool
/// input may have any type if its values fit. Any other mismatch of name, type or shape throws
/// InvalidArgument.
class Model {
 public:
  /// A set of input shapes is compiled when it is first run.
  explicit Model(const ComputationGraph& graph, const ModelOptions& options = {});

  /// For a graph with one input and one output. Results are the caller's own.
  Tensor run(const Tensor& input) const;
  /// Takes every input, and gives every output, by name.
  NamedTensors run(const NamedTensors& inputs) const;
  /// The same within a CancelScope.
  NamedTensors run(const NamedTensors& inputs, const std::function<bool()>& is_cancelled) const;

  /// `run`, which writes each output straight into the tensor of its name, and so allocates none.
  /// Those must be contiguous and of the outputs' types and shapes, and may overlap nothing else.
  void run_into(const NamedTensors& inputs, NamedTensors& outputs) const;

  struct MaskedOutputs {
    NamedTensors outputs;
    /// Under an output's name, the bool [batch, time] that it carries, if it does.
    NamedTensors masks;
  };
  /// `run`, for a graph whose outputs are padded sequences.
  MaskedOutputs run_with_masks(const NamedTensors& inputs) const;

  /// The plan that `run` uses for inputs of these shapes. Where data decides sizes or branches, it
  /// runs the model, and lists the plans that this took.
  PlanSummary explain(const NamedTensors& inputs) const;
  /// The graph that it was made from.
  const ComputationGraph& graph() const;

 private:
  friend class Runner;
  std::shared_ptr<internal::ModelCore> core_;
};

/// An output of one step that is an input of the next.
struct Feedback {
  std::string output;
  std::string input;
};

/// Feeds a model a sequence piece by piece, keeping the states of its recurrences and the keys and
/// values of its attention between calls. The pieces together give what the whole sequence would.
/// One thread at a time; a copy goes on by itself.
class Runner {
 public:
  /// Feeds outputs named `present.*` back to the inputs `past_key_values.*`, if the model has such.
  /// Otherwise it throws InvalidArgument if a vertex needs the whole sequence, as a bidirectional
  /// one does.
  explicit Runner(Model model);
  /// For a model that states its own step. `step` then neither needs these inputs nor gives these
  /// outputs. They start as zeros, or as empty where they grow. It also keeps a decoder's
  /// `attention_mask`, `position_ids` and `use_cache_branch`, unless they are given.
  Runner(Model model, std::vector<Feedback> feedback);

  /// Takes [batch, time, ...] with any number of steps. The batch size stays until `reset`.
  Tensor step(const Tensor& input);
  NamedTensors step(const NamedTensors& inputs);

  /// A copy of the state, such as "lstm.hidden_l0"; empty before the first step.
  NamedTensors state() const;
  /// Takes what `state` gave.
  void set_state(const NamedTensors& state);
  /// Starts a new sequence.
  void reset() { state_ = {}; }

 private:
  Model model_;
  std::vector<Feedback> feedback_;
  NamedTensors state_;
};

}  // namespace weft
