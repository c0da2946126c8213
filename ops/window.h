// The settings of a window that slides over the spatial axes, as in convolution and pooling.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace weft {

/// One number for every spatial axis, as in `3`, or one for each, as in `{3, 5}`.
struct Extent {
  Extent() = default;
  Extent(int64_t all) : values{all} {}
  Extent(std::initializer_list<int64_t> each) : values(each) {}
  Extent(std::vector<int64_t> each) : values(std::move(each)) {}

  /// One number per axis. Throws InvalidArgument, naming `setting`, if there are too many or too
  /// few, or if one is below `least`.
  std::vector<int64_t> expand(int axes, std::string_view setting, int64_t least) const;

  std::vector<int64_t> values;
};

/// The cells added around the input: `Padding::Same`, `1`, `{1, 2}` (per axis, at both ends) or
/// `Padding::uneven(before, after)`.
struct Padding {
  enum Mode : uint8_t {
    Valid,      ///< Only the given cells, by default none.
    Same,       ///< As many as give ceil(input / stride) outputs. An odd cell goes at the end.
    Causal,     ///< All at the start, so that no output depends on a later input.
    SameLower,  ///< As Same, but an odd cell goes at the start.
  };

  Padding(Mode rule = Valid) : mode(rule) {}
  Padding(int64_t all) : before(all), after(all) {}
  Padding(std::initializer_list<int64_t> each) : before(each), after(each) {}
  static Padding uneven(Extent before, Extent after);

  void fields(auto& visit) {
    visit("mode", mode);
    visit("before", before);
    visit("after", after);
  }

  Mode mode = Valid;
  Extent before = 0;
  Extent after = 0;
};

/// The names under which they are saved, in order.
std::span<const std::string_view> enum_names(Padding::Mode);

/// How a window moves. Its size comes from the weight or the kernel.
struct Window {
  Extent stride = 1;
  Padding padding;
  /// The distance between the window's cells.
  Extent dilation = 1;
};

}  // namespace weft
