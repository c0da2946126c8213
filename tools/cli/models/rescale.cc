#include "tools/cli/models/rescale.h"

#include <algorithm>
#include <cmath>

namespace weft::cli {

Batch read_sample(const DataSource& data, int64_t most) {
  std::vector<int64_t> rows(std::min(most, data.size()));
  for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = i * data.size() / std::ssize(rows);
  return data.read(rows, Random(0));
}

Rescale fit_rescale(const DataSource& data, NamedTensors Batch::* part) {
  constexpr int64_t kSampleBytes = 16 << 20;
  const int64_t row_bytes = read_sample(data, 1).inputs.begin()->tensor.num_bytes();
  const Batch sample = read_sample(data, std::max<int64_t>(kSampleBytes / (row_bytes + 64), 16));
  const Tensor& tensor = (sample.*part).begin()->tensor;
  const std::vector<double> values = tensor.to_vector<double>();
  const size_t width = tensor.rank() == 2 ? tensor.shape()[1] : 1;

  Rescale rescale;
  for (size_t column = 0; column < width; ++column) {
    double count = 0;
    double mean = 0;
    double spread = 0;
    for (size_t i = column; i < values.size(); i += width) {
      if (!std::isfinite(values[i])) continue;  // Training will name the row.
      const double distance = values[i] - mean;
      mean += distance / ++count;
      spread += distance * (values[i] - mean);
    }
    rescale.factors.push_back(spread > 0 ? std::sqrt(spread / count) : 1);
    rescale.offsets.push_back(mean);
  }
  return rescale;
}

}  // namespace weft::cli
