// Vertex: any struct that describes a step of a network, held by value.
//
//   struct Gated {
//     static constexpr std::string_view kType = "acme.Gated";
//     int64_t units = 0;
//     void fields(auto& visit) { visit("units", units); }  // every member
//     Value build(VertexContext& context, Value x) const;
//   };
//
// `build` takes one, two or three Values, or a std::span<const Value> of any number. It returns a
// Value or VertexResults. Shapes, gradients, fusion and saving follow from the ops that it emits.
// It is called many times, perhaps on several threads at once, and throws InvalidArgument for
// settings or inputs that do not suit it.
//
// A field may be a bool, a number, a string, an enum, a Tensor, an Extent, a vector of int64_t,
// double or string, an optional of one of these, or a struct with a `fields` method of its own.
// An enum is saved by name if `enum_names(E)` lists its names in order, else by number. A field
// that a file does not mention keeps its default, or is empty if it is optional, so a vertex may
// gain fields over time.
//
// A function of up to eight Values, or of a std::span of them, is a vertex too, and may take the
// VertexContext first. The graph keeps it and calls it later, so a lambda must capture by value.
#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/vertex_context.h"
#include "weft/ops/activation.h"
#include "weft/ops/callable.h"
#include "weft/ops/fields.h"

namespace weft {

struct NamedValue {
  std::string name;
  Value value;
};

/// The graph knows the first result by the vertex's name, and the others as "vertex:name".
using VertexResults = std::vector<NamedValue>;

/// A struct like the one above. Files know it by its `kType`.
template <typename V>
concept VertexType = requires {
  { V::kType } -> std::convertible_to<std::string_view>;
} && std::copy_constructible<V>;

namespace detail {

template <typename V, typename... Inputs>
concept BuildsFrom = requires(const V& vertex, VertexContext& context, Inputs... inputs) {
  vertex.build(context, inputs...);
};

VertexResults as_results(Value value);
VertexResults as_results(VertexResults results);
/// `accepted[i]` says whether i + 1 inputs would have been.
[[noreturn]] void refuse_input_count(size_t count, std::initializer_list<bool> accepted);

struct AnyVertex {
  virtual ~AnyVertex() = default;
  virtual void write(FieldWriter& writer) = 0;
  virtual VertexResults build(VertexContext& context, std::span<const Value> in) const = 0;
};

template <typename V>
struct HeldVertex final : AnyVertex {
  // NOLINTNEXTLINE(modernize-pass-by-value): a move is one more thing to compile for each vertex.
  explicit HeldVertex(const V& held) : vertex(held) {}

  void write([[maybe_unused]] FieldWriter& writer) override {
    if constexpr (requires { vertex.fields(writer); }) vertex.fields(writer);
  }
  VertexResults build(VertexContext& context, std::span<const Value> in) const override {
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

  V vertex;
};

template <typename F>
struct Lambda {
  static constexpr std::string_view kType = "Lambda";

  auto build([[maybe_unused]] VertexContext& context, std::span<const Value> inputs) const {
    if constexpr (TakesValues<F>) {
      return call_on(function, inputs);
    } else {
      return call_on(function, inputs, context);
    }
  }

  F function;
};

template <typename F>
concept VertexFunction = !VertexType<F> && (TakesValues<F> || TakesValues<F, VertexContext&>);

template <typename V>
std::unique_ptr<AnyVertex> hold(const V& vertex) {
  return std::unique_ptr<AnyVertex>(new HeldVertex<V>(vertex));
}

}  // namespace detail

/// A copy of any such struct, which never changes afterwards. Copies of a Vertex are cheap.
class Vertex {
 public:
  template <VertexType V>
  Vertex(const V& vertex) : Vertex(V::kType, detail::hold(vertex)) {}
  template <detail::VertexFunction F>
  Vertex(F function) : Vertex(detail::Lambda<F>{std::move(function)}) {}
  /// An ActivationVertex.
  Vertex(Activation activation);
  /// For weft's own use: presents what is held under another type and other attributes.
  Vertex(std::string_view type, Attributes attributes, std::unique_ptr<detail::AnyVertex> held);

  /// The struct's `kType`, or an imported node's operator.
  const std::string& type() const;
  /// Its fields, as they are saved. Those of a struct within it are named "outer.inner".
  const Attributes& attributes() const;
  /// The struct, or null if it is not a V.
  template <typename V>
  const V* as() const {
    const auto* found = dynamic_cast<const detail::HeldVertex<V>*>(&held());
    return found == nullptr ? nullptr : &found->vertex;
  }

  /// Calls the struct's `build`. Throws InvalidArgument if that takes another number of inputs.
  VertexResults build(VertexContext& context, std::span<const Value> inputs) const;

 private:
  struct Data;

  Vertex(std::string_view type, std::unique_ptr<detail::AnyVertex> held);
  const detail::AnyVertex& held() const;

  std::shared_ptr<const Data> data_;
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
