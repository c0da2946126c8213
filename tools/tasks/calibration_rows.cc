#include "weft/tools/tasks/calibration_rows.h"

#include <algorithm>

#include "weft/serialization/data/pictures/picture_files.h"
#include "weft/tools/tasks/batching.h"

namespace weft::tasks {
namespace {

constexpr int64_t kMostSampledRows = 512;

int64_t bytes_in(const NamedTensors& tensors) {
  int64_t bytes = 1;
  for (const auto& [name, tensor] : tensors) bytes += tensor.num_bytes();
  return bytes;
}

int64_t rows_that_fit(const NamedTensors& row) {
  return std::clamp<int64_t>((128 << 20) / bytes_in(row), 2, kMostSampledRows);
}

template <typename Item>
std::vector<Item> spread_evenly(const std::vector<Item>& items, int64_t most) {
  std::vector<Item> chosen(std::min(most, std::ssize(items)));
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = items[i * items.size() / chosen.size()];
  return chosen;
}

NamedTensors row_of(const NamedTensors& batch, int64_t row) {
  NamedTensors own;
  for (const auto& [name, tensor] : batch) own.set(name, tensor.rows(row, row + 1).clone());
  return own;
}

bool have_one_shape(const NamedTensors& left, const NamedTensors& right) {
  return std::ranges::equal(left, right, [](const auto& one, const auto& other) {
    return one.tensor.shape() == other.tensor.shape();
  });
}

}  // namespace

std::vector<NamedTensors> sample_rows(const ComputationGraph& graph,
                                      const std::filesystem::path& data, InputOptions options) {
  // Pictures are too dear to read them all.
  const std::vector<std::filesystem::path> pictures =
      std::filesystem::is_directory(data)
          ? spread_evenly(internal::find_pictures(data), kMostSampledRows)
          : std::vector<std::filesystem::path>();
  InputReader reader(graph, pictures.empty() ? std::vector{data} : pictures, std::move(options));
  std::vector<NamedTensors> rows;
  int64_t seen = 0;
  int64_t stride = 1;
  while (const std::optional<InputBatch> batch = reader.next()) {
    if (batch->ids.empty()) return {batch->inputs};
    for (int64_t row = 0; row < std::ssize(batch->ids); ++row) {
      if (seen++ % stride != 0) continue;
      rows.push_back(row_of(batch->inputs, row));
      if (std::ssize(rows) < 2 * rows_that_fit(rows[0])) continue;
      rows = spread_evenly(rows, std::ssize(rows) / 2);
      stride *= 2;
    }
  }
  if (rows.empty()) throw InvalidArgument(data, " has no row to calibrate on");
  return spread_evenly(rows, rows_that_fit(rows[0]));
}

std::vector<NamedTensors> sample_rows(const DataSource& data) {
  const auto read = [&](int64_t row) { return data.read({&row, 1}, Random(0)).inputs; };
  std::vector<NamedTensors> rows(std::min(data.size(), rows_that_fit(read(0)) / 2));
  for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = read(i * data.size() / std::ssize(rows));
  return rows;
}

std::vector<NamedTensors> in_batches(const ComputationGraph& graph,
                                     const std::vector<NamedTensors>& rows) {
  if (common_rows(rows[0]) != 1) return rows;
  // Calibration holds all of a batch's activations at once.
  const int64_t fixed = fixed_batch(graph);
  const int64_t size =
      fixed > 0 ? fixed : std::clamp<int64_t>((2 << 20) / bytes_in(rows[0]), 1, 16);
  std::vector<NamedTensors> batches;
  for (auto first = rows.begin(); first != rows.end();) {
    auto last = first + 1;
    while (last != rows.end() && last - first < size && have_one_shape(*first, *last)) ++last;
    NamedTensors& batch = batches.emplace_back();
    for (const std::string& name : first->names()) {
      std::vector<Tensor> parts(std::max(fixed, last - first));
      for (int64_t i = 0; i < std::ssize(parts); ++i) parts[i] = first[i % (last - first)].at(name);
      batch.set(name, join_rows(parts));
    }
    first = last;
  }
  return batches;
}

}  // namespace weft::tasks
