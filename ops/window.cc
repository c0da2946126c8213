#include "weft/ops/window.h"

#include <array>
#include <limits>

#include "weft/core/error.h"

namespace weft {

std::vector<int64_t> Extent::expand(int axes, std::string_view setting, int64_t least) const {
  if (values.empty()) throw InvalidArgument(setting, " is not set");
  if (values.size() != 1 && std::ssize(values) != axes) {
    throw InvalidArgument(setting, " is ", values, ", but there are ", axes, " spatial axes");
  }
  for (const int64_t value : values) {
    if (value < least) throw InvalidArgument(setting, " must be at least ", least, ", not ", value);
    // oneDNN counts these in int, and it keeps our own arithmetic from overflowing.
    if (value > std::numeric_limits<int32_t>::max()) {
      throw InvalidArgument(setting, " is too large: ", value);
    }
  }
  return values.size() == 1 ? std::vector<int64_t>(axes, values[0]) : values;
}

Padding Padding::uneven(Extent before, Extent after) {
  Padding padding;
  padding.before = std::move(before);
  padding.after = std::move(after);
  return padding;
}

std::span<const std::string_view> enum_names(Padding::Mode) {
  static constexpr std::array<std::string_view, 4> kNames = {"Valid", "Same", "Causal",
                                                             "SameLower"};
  return kNames;
}

}  // namespace weft
