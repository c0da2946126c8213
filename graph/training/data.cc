#include "weft/graph/training/data.h"

#include <optional>

#include "weft/core/error.h"

namespace weft {

Batch::Batch(const Tensor& input) : inputs{{"", input}} {}

Batch::Batch(NamedTensors named_inputs) : inputs(std::move(named_inputs)) {}

Batch::Batch(std::initializer_list<NamedTensors::Entry> named_inputs) : inputs(named_inputs) {}

Batch::Batch(const Tensor& input, const Tensor& label) : inputs{{"", input}}, labels{{"", label}} {}

Batch::Batch(NamedTensors named_inputs, NamedTensors named_labels)
    : inputs(std::move(named_inputs)), labels(std::move(named_labels)) {}

int64_t Batch::size() const {
  std::optional<std::string> first;
  int64_t rows = 0;
  for (const NamedTensors* tensors : {&inputs, &labels}) {
    for (const NamedTensors::Entry& entry : *tensors) {
      const Tensor& tensor = entry.tensor;
      const auto text = [&] {
        return join_text(tensors == &inputs ? "the input " : "the labels ",
                         entry.name.empty() ? "" : join_text('\'', entry.name, "' "),
                         describe(tensor));
      };
      if (tensor.rank() == 0) throw InvalidArgument(text(), " must have one row per example");
      if (!first) {
        first = text();
        rows = tensor.shape()[0];
      } else if (tensor.shape()[0] != rows) {
        throw InvalidArgument(*first, " and ", text(), " differ in their number of rows");
      }
    }
  }
  return rows;
}

Dataset::Dataset(Batch all) : all_(std::move(all)), size_(all_.size()) {}

Dataset::Dataset(const Tensor& inputs) : Dataset(Batch(inputs)) {}

Dataset::Dataset(std::initializer_list<NamedTensors::Entry> inputs) : Dataset(Batch(inputs)) {}

Dataset::Dataset(const Tensor& inputs, const Tensor& labels) : Dataset(Batch(inputs, labels)) {}

Dataset::Dataset(NamedTensors inputs, NamedTensors labels)
    : Dataset(Batch(std::move(inputs), std::move(labels))) {}

Batch Dataset::read(std::span<const int64_t> rows, const Random&) const {
  Batch batch;
  for (const auto& [name, tensor] : all_.inputs) batch.inputs.set(name, tensor.take_rows(rows));
  for (const auto& [name, tensor] : all_.labels) batch.labels.set(name, tensor.take_rows(rows));
  return batch;
}

}  // namespace weft
