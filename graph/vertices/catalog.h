// The built-in vertices as data, for programs that make them by name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/vertex.h"

namespace weft {

struct VertexDescription {
  struct Field {
    /// Its type in C++. A Choice is an enum, which attributes hold by name.
    enum class Kind : uint8_t {
      Bool,
      Integer,
      Real,
      Text,
      Choice,
      Integers,
      Reals,
      Texts,
      Extent,
      Padding,
      Initializer
    };

    std::string name;
    Kind kind = Kind::Bool;
    bool is_optional = false;
    std::vector<std::string> choices;
  };

  std::string type;
  /// In the order of the struct.
  std::vector<Field> fields;
  Attributes defaults;
};

std::vector<VertexDescription> describe_vertices();

/// The inverse of `Vertex::type` and `attributes`. Throws InvalidArgument for a type that is not
/// built in, and for an attribute that it lacks.
Vertex built_in_vertex(std::string_view type, const Attributes& attributes = {});

}  // namespace weft
