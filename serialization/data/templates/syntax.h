// A template as a tree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/serialization/data/templates/datum.h"

namespace weft::internal::jinja {

struct Node {
  /// Each comment lists the children.
  enum class Kind : uint8_t {
    Literal,
    Name,
    List,  ///< The elements.
    Tuple,
    Dict,       ///< Keys and values in turn.
    Attribute,  ///< The object.
    Index,      ///< The object and the key.
    Slice,      ///< The object, start, stop and step.
    Operator,   ///< One operand or two.
    Choice,     ///< The condition and the two results. As a statement, those are blocks.
    Call,       ///< The function and the arguments.
    Filter,     ///< The operand and the arguments.
    Test,       ///< Likewise.
    Keyword,    ///< An argument with a name, or a macro's parameter: its value.
    Block,      ///< The statements. As an expression, it is the text that they print.
    Print,      ///< The value.
    Set,        ///< The target and the value.
    For,    ///< The target, the elements, the condition, the body and the block for no elements.
    Macro,  ///< The parameters and the body.
    Jump,
  };

  Kind kind = Kind::Literal;
  /// Of the variable, attribute, operator, filter, test, argument, macro or jump.
  std::string name;
  std::vector<Node> children;
  Datum value;
  int line = 0;
  int height = 0;
};

/// Gives a Block. Throws FormatError, naming the line.
Node parse(std::string_view source);

/// What it prints with these variables.
ChatText interpret(const Node& block, Namespace variables);

}  // namespace weft::internal::jinja
