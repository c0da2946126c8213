#include "weft/graph/training/data.h"

#include <optional>

#include "weft/core/error.h"

namespace weft {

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

Batch Dataset::read(std::span<const int64_t> rows, const Random&) const {
  Batch batch;
  for (const auto& [name, tensor] : all_.inputs) batch.inputs.set(name, tensor.take_rows(rows));
  for (const auto& [name, tensor] : all_.labels) batch.labels.set(name, tensor.take_rows(rows));
  return batch;
}

}  // namespace weft
