// Operators whose results have a size that the data decides.
#include "weft/ops/selection.h"

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

Value as_vector(Value x) { return reshape(x, {count(x)}); }

Outputs compress_axis(Call& call) {
  const Value x = call.input(0);
  if (!call.has("axis")) return compress(as_vector(x), call.input(1), 0);
  return compress(x, call.input(1), call.axis(x.rank()));
}

Outputs unique_entries(Call& call) {
  const Value x = call.has("axis") ? call.input(0) : as_vector(call.input(0));
  const int axis = call.has("axis") ? call.axis(x.rank()) : 0;
  std::vector<int64_t> order = axes_except(x, axis);
  order.insert(order.begin(), axis);
  const UniqueRows found = unique_rows(transpose(x, order), call.flag("sorted"));
  return Values{take(x, found.firsts, axis), found.firsts, found.inverse, found.counts};
}

Outputs suppress_boxes(Call& call) {
  const auto setting = [&](size_t index) {
    return call.has_input(index) ? ValueOrNumber(scalar(call.input(index))) : 0;
  };
  return non_max_suppression(call.input(0), call.input(1),
                             {.most_boxes = setting(2),
                              .overlap = setting(3),
                              .score = call.has_input(4) ? std::optional(setting(4)) : std::nullopt,
                              .is_centred = call.flag("center_point_box")});
}

}  // namespace

Operators selection_operators() {
  return {
      {"Compress", compress_axis},
      {"NonMaxSuppression", suppress_boxes},
      {"NonZero", [](Call& call) { return swap_axes(nonzero(call.input(0)), 0, 1); }},
      {"Unique", unique_entries},
  };
}

}  // namespace weft::internal
