#include "weft/tools/tasks/text/by_length.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "weft/tools/tasks/batching.h"

namespace weft::tasks {

namespace {

/// What a call costs beside its tokens, mostly for reading the weights.
constexpr int64_t kTokensForCall = 10;
/// With more, the results of products leave the cache.
constexpr int64_t kMostTokens = 768;

/// For each position in `order`, the rows of the batch that starts there, if the rest is to cost
/// least.
std::vector<int64_t> cheapest_batches(std::span<const int64_t> lengths,
                                      std::span<const int64_t> order, int64_t most_rows) {
  std::vector<int64_t> counts(order.size());
  std::vector<int64_t> costs(order.size() + 1);
  for (int64_t first = std::ssize(order) - 1; first >= 0; --first) {
    const int64_t length = std::max<int64_t>(lengths[order[first]], 1);
    const int64_t most =
        std::min({std::max<int64_t>(kMostTokens / length, 1), std::ssize(order) - first,
                  most_rows > 0 ? most_rows : kMostTokens});
    costs[first] = INT64_MAX;
    for (int64_t count = 1; count <= most; ++count) {
      const int64_t cost = kTokensForCall + count * length + costs[first + count];
      if (cost <= costs[first]) std::tie(costs[first], counts[first]) = std::pair(cost, count);
    }
  }
  return counts;
}

}  // namespace

NamedTensors run_by_length(std::span<const int64_t> lengths, int64_t most_rows,
                           const RunRows& run) {
  std::vector<int64_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t row) { return lengths[row]; });
  const std::vector<int64_t> counts = cheapest_batches(lengths, order, most_rows);
  NamedTensors all;
  for (std::span<const int64_t> rest = order; !rest.empty();) {
    const int64_t length = lengths[rest[0]];
    const int64_t count = counts[order.size() - rest.size()];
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
