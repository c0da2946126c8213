#include "weft/tools/tasks/text/by_length.h"

#include <algorithm>
#include <numeric>

#include "weft/tools/tasks/batching.h"

namespace weft::tasks {

NamedTensors run_by_length(std::span<const int64_t> lengths, int64_t most_rows,
                           const RunRows& run) {
  // Products reach their full speed with the fewer, and with the more their results leave the
  // cache.
  constexpr int64_t kEnoughTokens = 128;
  constexpr int64_t kMostTokens = 768;
  std::vector<int64_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t row) { return lengths[row]; });
  NamedTensors all;
  for (std::span<const int64_t> rest = order; !rest.empty();) {
    const int64_t length = lengths[rest[0]];
    int64_t count = 1;
    while (count < std::ssize(rest) && count != most_rows && (count + 1) * length <= kMostTokens &&
           (lengths[rest[count]] == length ||
            (count * length < kEnoughTokens && 2 * lengths[rest[count]] >= length)))
      ++count;
    const NamedTensors outputs = run(rest.first(count), length);
    require_rows(outputs, count);
    for (const auto& [name, tensor] : outputs) {
      if (all.find(name) == nullptr)
        all.set(name, Tensor::uninitialized(tensor.dtype(),
                                            tensor.shape().with_size(0, std::ssize(order))));
      for (int64_t i = 0; i < count; ++i)
        all.at(name).rows(rest[i], rest[i] + 1).copy_from(tensor.rows(i, i + 1));
    }
    rest = rest.subspan(count);
  }
  return all;
}

NamedTensors cut_to_length(const NamedTensors& inputs, std::span<const int64_t> rows,
                           int64_t length) {
  NamedTensors cut;
  for (const auto& [name, tensor] : inputs)
    cut.set(
        name,
        tensor.take_rows(rows).transpose({1, 0}).rows(0, length).transpose({1, 0}).contiguous());
  return cut;
}

}  // namespace weft::tasks
