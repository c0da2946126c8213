// Jinja's operators, filters and tests, and the methods of Python's values.
#pragma once

#include <string_view>

#include "weft/serialization/data/templates/datum.h"

namespace weft::internal::jinja {

struct Arguments {
  /// The one at that position or of that name, or else `usual`.
  Datum get(size_t position, std::string_view name = {}, Datum usual = {}) const;
  /// Those by position, from `first` on.
  Arguments from(size_t first) const;

  Data positional;
  Namespace named;
};

/// All but `and`, `or` and `not`.
Datum apply_operator(std::string_view sign, const Datum& left, const Datum& right);
/// Undefined if the object has no such item or attribute.
Datum item_of(const Datum& object, const Datum& key);
Datum slice_of(const Datum& object, const Datum& start, const Datum& stop, const Datum& step);

// These throw Unsupported for a name that they lack.
Datum apply_filter(std::string_view name, const Datum& operand, const Arguments& arguments);
bool apply_test(std::string_view name, const Datum& operand, const Datum& other);
Datum call_method(std::string_view name, const Datum& object, const Arguments& arguments);

}  // namespace weft::internal::jinja
