// Vertex: any struct that describes a step of a network, held by value.
//
//   struct Gated {
//     static constexpr std::string_view kType = "acme.Gated";
//     int64_t units = 0;
//     void fields(auto& visit) { visit("units", units); }  // every member; see graph/fields.h
//     Value build(VertexContext& context, Value x) const;
//   };
//
// `build` takes one, two or three Values, or a std::span<const Value> of any number. It returns a
// Value or VertexResults. Shapes, gradients, fusion and saving follow from the ops that it emits.
#pragma once

#include <any>
#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/fields.h"
#include "weft/graph/vertex_context.h"

namespace weft {

struct NamedValue {
  std::string name;
  Value value;
};

/// The graph knows the first result by the vertex's name, and the others as "vertex:name".
using VertexResults = std::vector<NamedValue>;

template <typename V>
concept VertexType = requires {
  { V::kType } -> std::convertible_to<std::string_view>;
} && std::copy_constructible<V>;

namespace detail {

template <typename V, typename... Inputs>
concept BuildsFrom = requires(const V& vertex, VertexContext& context, Inputs... inputs) {
  vertex.build(context, inputs...);
};

inline VertexResults as_results(Value value) { return {{"output", value}}; }
inline VertexResults as_results(VertexResults results) { return results; }
/// `accepted[i]` says whether i + 1 inputs would have been.
[[noreturn]] void refuse_input_count(size_t count, std::initializer_list<bool> accepted);

template <typename V>
VertexResults build_vertex(const std::any& held, VertexContext& context,
                           std::span<const Value> in) {
  const V& vertex = std::any_cast<const V&>(held);
  if constexpr (BuildsFrom<V, std::span<const Value>>) {
    return as_results(vertex.build(context, in));
  } else {
    constexpr bool kOne = BuildsFrom<V, Value>;
    constexpr bool kTwo = BuildsFrom<V, Value, Value>;
    constexpr bool kThree = BuildsFrom<V, Value, Value, Value>;
    static_assert(kOne || kTwo || kThree, "a vertex needs `build(VertexContext&, Value) const`");
    if constexpr (kOne) {
      if (in.size() == 1) return as_results(vertex.build(context, in[0]));
    }
    if constexpr (kTwo) {
      if (in.size() == 2) return as_results(vertex.build(context, in[0], in[1]));
    }
    if constexpr (kThree) {
      if (in.size() == 3) return as_results(vertex.build(context, in[0], in[1], in[2]));
    }
    refuse_input_count(in.size(), {kOne, kTwo, kThree});
  }
}

}  // namespace detail

class Vertex {
 public:
  template <VertexType V>
  Vertex(const V& vertex) : Vertex(std::string(V::kType), detail::write_fields(vertex), vertex) {}
  /// Presents `vertex` under another type and other attributes.
  template <typename V>
  Vertex(std::string type, Attributes attributes, const V& vertex)
      : type_(std::move(type)),
        attributes_(std::move(attributes)),
        held_(vertex),
        build_(&detail::build_vertex<V>) {}

  const std::string& type() const { return type_; }
  const Attributes& attributes() const { return attributes_; }
  /// The struct that was given, or null if it is not a V.
  template <typename V>
  const V* as() const {
    return std::any_cast<V>(&held_);
  }

  VertexResults build(VertexContext& context, std::span<const Value> inputs) const {
    return build_(held_, context, inputs);
  }

 private:
  std::string type_;
  Attributes attributes_;
  std::any held_;
  VertexResults (*build_)(const std::any&, VertexContext&, std::span<const Value>);
};

namespace detail {
using VertexFactory = Vertex (*)(const Attributes&);
template <VertexType V>
Vertex make_vertex(const Attributes& attributes) {
  return read_fields<V>(attributes);
}
void register_vertex(std::string_view type, VertexFactory factory);
}  // namespace detail

/// Makes `load` return your vertex as a V. Without this it still loads, runs and trains, from the
/// ops that were saved with it. Throws InvalidArgument if `V::kType` is a built-in vertex's.
template <VertexType V>
void register_vertex() {
  static_assert(
      std::is_empty_v<V> || requires(V vertex, detail::FieldWriter writer) {
        vertex.fields(writer);
      }, "list the vertex's members in `fields`, or it would load without them");
  detail::register_vertex(V::kType, &detail::make_vertex<V>);
}

}  // namespace weft
