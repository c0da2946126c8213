// Calls a function of values, such as a user's lambda, with as many as it takes.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/ops/value.h"

namespace weft::detail {

inline constexpr size_t kMostArguments = 8;
/// The count of a function that takes a std::span.
inline constexpr size_t kAnyCount = std::numeric_limits<size_t>::max();

/// How many Values F takes after the arguments `Lead`, or 0 if it cannot be called so.
template <typename F, size_t kCount, typename... Lead>
constexpr size_t count_values() {
  if constexpr (kCount > kMostArguments) {
    return 0;
  } else if constexpr (std::is_invocable_v<const F&, Lead..., Value>) {
    return kCount;
  } else {
    return count_values<F, kCount + 1, Lead..., Value>();
  }
}

template <typename F, typename... Lead>
constexpr size_t arity_of() {
  if constexpr (constexpr size_t kCount = count_values<F, 1, Lead...>(); kCount > 0) {
    return kCount;
  } else {
    return std::is_invocable_v<const F&, Lead..., std::span<const Value>> ? kAnyCount : 0;
  }
}

template <typename F, typename... Lead>
concept TakesValues = arity_of<F, Lead...>() > 0;

/// Throws InvalidArgument unless `arity` allows that count.
void require_arity(size_t arity, size_t count);

template <typename F, typename... Lead>
auto call_on(const F& function, std::span<const Value> values, Lead&... lead) {
  constexpr size_t kArity = arity_of<F, Lead&...>();
  require_arity(kArity, values.size());
  if constexpr (kArity == kAnyCount) {
    return function(lead..., values);
  } else {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return function(lead..., values[kIndex]...);
    }(std::make_index_sequence<kArity>());
  }
}

}  // namespace weft::detail
