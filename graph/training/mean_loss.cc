#include "weft/graph/training/mean_loss.h"

#include <algorithm>

#include "weft/graph/vertices/layers.h"

namespace weft::internal {
namespace {

int64_t count_elements(Value x) { return shape_of(x).num_elements(); }

/// Whether `x` starts with the batch and the steps of `output`.
bool runs_in_step(Value x, Value output) {
  return x.rank() >= 2 && x.type()[0] == output.type()[0] && x.type()[1] == output.type()[1];
}

/// A bool [batch, 1, ...] that spreads over `x`.
Value by_row(Value rows, Value x) {
  SizeList sizes(x.rank(), 1);
  sizes[0] = size_of(x, 0);
  return reshape(rows, sizes);
}

/// 1 where a label is missing, and else 0. A loss of whole rows may take some gaps for padding, so
/// only a row of nothing else is missing.
Value find_gaps(Value labels, bool takes_whole_rows) {
  require_rank(labels.type(), 1);
  const Value gaps =
      cast(is_floating(labels.dtype()) ? not_equal(labels, labels) : cast(labels, DType::I64) < 0,
           DType::F32);
  return takes_whole_rows && labels.rank() > 1 ? min(gaps, axes_except(gaps, 0), true) : gaps;
}

/// Which of the terms have all their labels.
Value labelled_terms(Value gaps, Value terms, Value output) {
  if (terms.rank() == 0)
    throw InvalidArgument("it takes its own mean, so it cannot skip missing labels");
  if (gaps.rank() == output.rank() && gaps.rank() > 1 &&
      count_elements(gaps) > count_elements(terms))
    gaps = max(gaps, feature_axis(output), true);
  if (count_elements(gaps) == count_elements(terms))
    return equal(reshape(gaps, sizes_of(terms)), 0);
  return equal(by_row(max(reshape(gaps, {size_of(gaps, 0), -1}), 1), terms), 0);
}

Mean mean_of(Value values, Value counts) {
  const Value count = sum(counts);
  return {sum(values) / where(count > 0, count, 1), count};
}

/// Each term that counts at all counts once.
Mean measure_of(const std::optional<Value>& measured, Value counts) {
  if (!measured || count_elements(*measured) != count_elements(counts))
    return {scalar_like(counts, 0), scalar_like(counts, 0)};
  const Value values = reshape(cast(*measured, DType::F32), sizes_of(counts));
  return mean_of(where(counts > 0, values, 0), cast(counts > 0, DType::F32));
}

}  // namespace

MeanLoss mean_loss(const WeightedLoss& term, Values operands) {
  const Value output = operands[0];
  const std::optional<Value> mask = term.loss.takes_whole_rows() ? std::nullopt : output.mask();
  std::optional<Value> gaps;
  if (term.skips_missing) {
    gaps = find_gaps(operands[1], term.loss.takes_whole_rows());
    operands[1] = where(*gaps > 0, 0, operands[1]);
  }
  // The labels of masked steps may hold anything.
  for (Value& labels : std::span(operands).subspan(1)) {
    if (mask && runs_in_step(labels, output)) labels = fill_masked(labels.with_mask(mask));
  }
  const LossTerms terms = term.loss.build(operands);
  require_f32({terms.values.type()});

  Value values = terms.values;
  if (operands.size() > 1 &&
      count_elements(values) > std::max(count_elements(output), count_elements(operands[1]))) {
    throw InvalidArgument("the output ", output.type(), " and the labels ", operands[1].type(),
                          " were broadcast to ", values.type(),
                          "; give the labels the output's shape");
  }
  const std::optional<Value> labelled =
      gaps ? std::optional(labelled_terms(*gaps, values, output)) : std::nullopt;
  // A loss that has taken its own mean stands for all the rows.
  if (values.rank() == 0 && !terms.counts && output.rank() > 0)
    values = broadcast_to(values, {size_of(output, 0)});
  Value counts = broadcast_to(terms.counts.value_or(scalar_like(values, 1)), sizes_of(values));
  if (mask && !runs_in_step(values, output))
    throw InvalidArgument("its terms ", values.type(), " lack the steps of the masked output");
  for (Value* each : {&values, &counts}) {
    *each = fill_masked(each->with_mask(mask));
    if (labelled) *each = where(*labelled, *each, 0);
  }
  return {mean_of(values, counts), measure_of(terms.hits, counts),
          measure_of(terms.errors, counts)};
}

}  // namespace weft::internal
