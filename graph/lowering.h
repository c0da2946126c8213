// Lowering: runs each vertex's `build`, to turn a graph into a Function.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/graph_data.h"
#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

/// How much of a sequence one call sees.
enum class Piece : uint8_t {
  Whole,
  First,  ///< The function has Carry outputs.
  Later,  ///< It has Carry inputs too.
};

struct LoweringMode {
  bool training = false;
  Piece piece = Piece::Whole;
};

/// A weight as a vertex asked for it.
struct Declaration {
  Shape shape;
  Initializer initializer;
  bool is_parameter = true;
  /// Whether some vertex has it under its own name, and not only through sharing.
  bool has_owner = false;
};

/// The only VertexContext.
class Lowering final : public VertexContext {
 public:
  /// Adds the graph's inputs, but not yet its nodes.
  Lowering(const GraphData& graph, LoweringMode mode);

  /// Lowers a node whose inputs have been added, and returns it with its outputs and weights.
  GraphNode add(GraphNode node);
  /// An input, or an output of an added node. Throws InvalidArgument if there is none of that name.
  Value value(const std::string& name) const;
  /// Gives a name to a value, in place of any that had it.
  void define(const std::string& name, Value value) { values_.insert_or_assign(name, value); }
  /// Makes a named value a Data output, with a Mask output if it has a mask.
  void output(const std::string& name, const std::string& port);

  bool is_in_pieces() const { return mode_.piece != Piece::Whole; }
  FunctionBuilder& builder() { return builder_; }
  const std::map<std::string, Declaration>& declarations() const { return declarations_; }
  /// The keys of `GraphData::shared` that have had an effect.
  const std::set<std::string>& used_shares() const { return used_shares_; }
  /// The same for `GraphData::adapters`.
  const std::set<std::string>& used_adapters() const { return used_adapters_; }
  /// The values that stand for parameters, with the names of those.
  const std::map<ValueId, std::string>& parameter_values() const { return parameter_values_; }

 private:
  struct Asker {
    std::string vertex;
    bool by_full_name = false;
  };

  bool training() const override;
  Value parameter(std::string_view name, const Shape& shape,
                  const Initializer& initializer) override;
  Value state(std::string_view name, const Shape& shape, double initial) override;
  void update(std::string_view name, Value next) override;
  Value random_uniform(const SizeList& sizes) override;
  Value carried(std::string_view name, Value initial) override;
  void carry_on(std::string_view name, Value last) override;
  Value extended(std::string_view name, Value piece, int64_t axis) override;
  void require_whole_sequence() override;

  /// Refuses a node that makes a sequence depend on steps that may not have arrived.
  void follow_time(const GraphNode& node);
  std::string full_name(std::string_view name) const;
  bool has_full_names() const;
  std::string resolve_sharing(std::string name);
  Value declare(std::string_view name, const Declaration& declaration);
  /// The weight of the full name `own`, or the one that it shares.
  Value provide(const std::string& own, const Declaration& declaration);
  Value read_weight(const std::string& name, const Declaration& declaration);
  /// Emits a product with its adapter, if it has one.
  std::optional<Values> adapt(const Op& op, std::span<const Value> inputs,
                              const Attributes& attributes);

  const std::map<std::string, std::string>& shared_;
  const std::map<std::string, Weight, std::less<>>& weights_;
  const std::map<std::string, double>& adapters_;
  LoweringMode mode_;
  FunctionBuilder builder_;
  std::map<std::string, Value> values_;
  std::map<std::string, Declaration> declarations_;
  /// The vertex behind each weight's name before sharing.
  std::map<std::string, Asker> askers_;
  std::set<std::string> used_shares_;
  std::set<std::string> used_adapters_;
  std::map<ValueId, std::string> parameter_values_;
  std::set<std::string> held_states_;
  /// The values that depend on a sequence which arrives in pieces.
  std::set<std::string> timed_;
  GraphNode* node_ = nullptr;
  int draws_ = 0;
  /// The linear layers that the node has had so far.
  int products_ = 0;
  bool is_adapting_ = false;
};

/// The whole graph. Its weights are Parameter and State inputs.
Function lower(const GraphData& graph, LoweringMode mode);

/// Gives the inputs for weights of 16-bit floats that type, and widens them.
Function with_small_weights(Function function, const GraphData& graph);

/// Such as "vertex 'fc2' (Dense)".
std::string describe(const GraphNode& node);

}  // namespace weft::internal
