#include "weft/tools/tasks/sampling.h"

#include <algorithm>
#include <cmath>

#include "weft/graph/evaluation/moments.h"

namespace weft::tasks {

Batch read_sample(const DataSource& data, int64_t most) {
  std::vector<int64_t> rows(std::min(most, data.size()));
  for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = i * data.size() / std::ssize(rows);
  return data.read(rows, Random(0));
}

internal::Rescale fit_rescale(const DataSource& data, NamedTensors Batch::* part,
                              const std::string& name) {
  constexpr int64_t kSampleBytes = 16 << 20;
  int64_t row_bytes = 0;
  for (const Batch one = read_sample(data, 1); const auto& [input, tensor] : one.inputs)
    row_bytes += tensor.num_bytes();
  const Batch sample = read_sample(data, std::max<int64_t>(kSampleBytes / (row_bytes + 64), 16));
  const Tensor& tensor = name.empty() ? (sample.*part).begin()->tensor : (sample.*part).at(name);
  const std::vector<double> values = tensor.to_vector<double>();
  const size_t width = tensor.rank() == 2 ? tensor.shape()[1] : 1;

  internal::Rescale rescale;
  for (size_t column = 0; column < width; ++column) {
    internal::Moments moments;
    for (size_t i = column; i < values.size(); i += width) {
      if (std::isfinite(values[i])) moments.add(values[i]);  // Training will name any other's row.
    }
    rescale.factors.push_back(moments.deviation());
    rescale.offsets.push_back(moments.mean());
  }
  return rescale;
}

}  // namespace weft::tasks
