// Function: the intermediate representation that vertices are lowered to and passes rewrite.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/ops/attributes.h"
#include "weft/ops/value.h"

namespace weft::internal {

struct Op;

/// What a function's input or output stands for. A Parameter or State output is the next value of
/// the input of its role and name, and a plan writes it over that input.
enum class Role : uint8_t {
  Data,       ///< An input or output of a graph or a vertex.
  Mask,       ///< The mask of the Data port of the same name.
  Parameter,  ///< A trained weight.
  State,      ///< Kept between steps but not trained, like running statistics and Adam's moments.
  Carry,      ///< What a recurrence hands from one piece of a sequence to the next.
  Random,     ///< The key of this step's random numbers, a u64 scalar.
  Label,      ///< What a loss compares an output with.
  Setting,    ///< A number that changes between steps, like the learning rate.
  Gradient,   ///< The gradient of the parameter or input of the same name.
  Found,      ///< What a trial run has found out for a training step, such as a size.
};

constexpr bool is_weight(Role role) { return role == Role::Parameter || role == Role::State; }

std::string_view to_string(Role role);
/// The inverse of `to_string`. Throws InvalidArgument.
Role parse_role(std::string_view name);

struct Port {
  Role role = Role::Data;
  std::string name;
  ValueId value = 0;
};

/// What emitted a node, for messages: "vertex 'fc2' (Dense)". Copies share the text.
class Origin {
 public:
  Origin() = default;
  explicit Origin(std::string_view text) : text_(std::make_shared<const std::string>(text)) {}

  std::string_view text() const { return text_ ? *text_ : std::string_view(); }

 private:
  std::shared_ptr<const std::string> text_;
};

inline std::string to_string(const Origin& origin) { return std::string(origin.text()); }

/// One use of an op. It is pure, unless the op is a guard.
struct Node {
  const Op* op = nullptr;
  std::vector<ValueId> inputs;
  std::vector<ValueId> results;
  Attributes attributes;
  Origin origin;
};

/// A value is an input, a constant or a node's result.
struct ValueInfo {
  TensorType type;
  /// Never written to, so functions and plans share it.
  std::shared_ptr<const Tensor> constant;
};

/// Nodes come after those they read from. Make one with a FunctionBuilder, which checks each node.
struct Function {
  /// A deque, so that a reference to a type survives the emission of more nodes.
  std::deque<ValueInfo> values;
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  const TensorType& type(ValueId value) const { return values[value].type; }
};

/// Null if there is none.
const Port* find_port(const std::vector<Port>& ports, Role role, std::string_view name);

/// For each value, how many node inputs and function outputs read it.
std::vector<int> count_uses(const Function& function);

/// The function that an attribute holds. Throws InvalidArgument if there is none.
const Function& body_of(const Attributes& attributes, std::string_view name = "body");

/// A listing with one node per line.
std::string to_string(const Function& function);

}  // namespace weft::internal
