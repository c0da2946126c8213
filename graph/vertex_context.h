// VertexContext: what a vertex's `build` may ask of the graph around it.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "weft/graph/initializer.h"
#include "weft/ops/prefix_scope.h"
#include "weft/ops/structure.h"
#include "weft/ops/value.h"

namespace weft {
namespace detail {
/// Unless `result` has decided on its mask, a step is present if it is in any masked input.
Value inherit_masks(Value result, std::span<const Value> inputs);
}  // namespace detail

/// Names are local: the parameter "weight" of the vertex "stem" is "stem.weight" in the graph.
/// Only weft derives from this class, which may gain members.
class VertexContext {
 public:
  /// False for inference, and for a vertex that is frozen or whose statistics are held.
  virtual bool training() const = 0;

  /// An f32 weight that training adjusts. Declare the same ones whatever `training` says.
  virtual Value parameter(std::string_view name, const Shape& shape,
                          const Initializer& initializer = {}) = 0;
  /// An f32 weight that only `update` changes, such as a running mean.
  virtual Value state(std::string_view name, const Shape& shape, double initial) = 0;
  /// Gives a state its value for the next step. Only while training.
  virtual void update(std::string_view name, Value next) = 0;

  // Random numbers are fresh at each call and each step, in inference too. They pass no gradient.

  /// Uniform f32 numbers in [0, 1).
  virtual Value random_uniform(const SizeList& sizes) = 0;
  /// f32 numbers with the mean 0 and the deviation 1.
  Value random_normal(const SizeList& sizes);
  /// i64 class numbers, drawn with the chances softmax(logits). The last axis goes.
  Value random_category(Value logits);

  /// When a sequence arrives in pieces, what `carry_on` was given for the piece before.
  /// Otherwise, and for the first piece, `initial`.
  virtual Value carried(std::string_view name, Value initial) = 0;
  virtual void carry_on(std::string_view name, Value last) = 0;
  /// When a sequence arrives in pieces, all of them so far, joined along `axis`. Otherwise `piece`.
  virtual Value extended(std::string_view name, Value piece, int64_t axis) = 0;
  /// Declares that the result would be wrong if the sequence arrived in pieces, which is refused.
  virtual void require_whole_sequence() = 0;

  /// Builds another vertex as a part of this one, with its names under "`name`.". Masks pass
  /// through it as they do in a graph.
  template <typename V, typename... Inputs>
  auto nest(std::string_view name, const V& vertex, const Inputs&... inputs) {
    const detail::PrefixScope scope(prefix_, name);
    auto results = [&] {
      if constexpr (requires { vertex.build(*this, inputs...); }) {
        return vertex.build(*this, inputs...);
      } else {
        return vertex.build(*this, std::array{inputs...});
      }
    }();
    if constexpr (std::same_as<decltype(results), Value> && (std::same_as<Inputs, Value> && ...)) {
      return detail::inherit_masks(results, std::array{inputs...});
    } else {
      return results;
    }
  }

 protected:
  ~VertexContext() = default;

  std::string prefix_;
};

}  // namespace weft
