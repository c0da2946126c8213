#include "weft/graph/training/sequence_dataset.h"

#include <algorithm>
#include <limits>

#include "weft/core/error.h"
#include "weft/core/text/wording.h"

namespace weft {
namespace {

int64_t steps_in(const Tensor& tensor) { return tensor.rank() == 0 ? 0 : tensor.shape()[0]; }

void require_alike(const NamedTensors& given, const NamedTensors& first) {
  const auto pattern = [](const Tensor& tensor) {
    return tensor.rank() == 0 ? tensor.shape() : tensor.shape().with_size(0, Shape::kUnknown);
  };
  if (given.size() != first.size()) {
    throw InvalidArgument("it has ", text::quoted_list(given.names()), ", but the first has ",
                          text::quoted_list(first.names()));
  }
  for (const auto& [name, tensor] : first) {
    const Tensor& own = given.at(name);
    if (own.dtype() != tensor.dtype() || pattern(own) != pattern(tensor))
      throw InvalidArgument("'", name, "' is ", describe(own), ", but ", describe(tensor),
                            " in the first");
  }
}

Tensor stack_padded(const std::vector<Tensor>& parts, double fill) {
  const Tensor& longest = *std::ranges::max_element(parts, {}, steps_in);
  const Tensor all =
      Tensor::full(longest.dtype(), longest.shape().prepend({std::ssize(parts)}), fill);
  for (int64_t row = 0; const Tensor& part : parts) {
    Tensor place = all.rows(row, row + 1).reshape(longest.shape());
    (part.rank() == 0 ? place : place.rows(0, steps_in(part))).copy_from(part);
    ++row;
  }
  return all;
}

}  // namespace

SequenceDataset::SequenceDataset(std::vector<MaskInput> masks) : masks_(std::move(masks)) {}

void SequenceDataset::add(NamedTensors inputs, NamedTensors labels) {
  with_context(
      [&] { return join_text("example ", size()); },
      [&] {
        for (const auto& [mask, sequence] : masks_)
          inputs.set(mask, Tensor::full(DType::Bool, {inputs.at(sequence).shape()[0]}, 1));
        if (examples_.empty()) return;
        const Batch& first = examples_[0];
        require_alike(inputs, first.inputs);
        require_alike(labels, first.labels);
        for (const NamedTensors::Entry& input : inputs) {
          const auto lengths = [&](const std::string& name) {
            return std::pair(steps_in(inputs.at(name)), steps_in(first.inputs.at(name)));
          };
          const auto own = lengths(input.name);
          if (own.first == own.second || std::ranges::any_of(masks_, [&](const MaskInput& each) {
                return lengths(each.mask) == own;
              }))
            continue;
          throw InvalidArgument("the input '", input.name, "' has ", own.first, " steps here and ",
                                own.second, " in the first, but no mask");
        }
      });
  examples_.emplace_back(std::move(inputs), std::move(labels));
}

const Batch& SequenceDataset::example(int64_t row) const {
  if (row < 0 || row >= size()) throw OutOfRange("there is no example ", row, " among ", size());
  return examples_[row];
}

Batch SequenceDataset::read(std::span<const int64_t> rows, const Random&) const {
  Batch batch;
  if (rows.empty()) return batch;
  for (NamedTensors Batch::* const part : {&Batch::inputs, &Batch::labels}) {
    for (const auto& [name, first] : example(rows[0]).*part) {
      std::vector<Tensor> parts;
      parts.reserve(rows.size());
      for (const int64_t row : rows) parts.push_back((example(row).*part).at(name));
      // A loss that heeds no mask then refuses the padding, and does not learn it.
      const double no_label =
          is_floating(first.dtype()) ? std::numeric_limits<double>::quiet_NaN() : -1;
      (batch.*part).set(name, stack_padded(parts, part == &Batch::labels ? no_label : 0));
    }
  }
  return batch;
}

int64_t SequenceDataset::length(int64_t row) const {
  int64_t longest = 0;
  for (const MaskInput& each : masks_)
    longest = std::max(longest, steps_in(example(row).inputs.at(each.mask)));
  return longest;
}

}  // namespace weft
