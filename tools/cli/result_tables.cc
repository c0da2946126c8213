#include "tools/cli/result_tables.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

#include "tools/cli/text.h"

namespace weft::cli {
namespace {

/// Such as "shoe.png" or "batch.npy[3]" for each row; "[3]" if the rows are not the inputs'.
std::vector<std::string> row_labels(const Predictions& predictions, int64_t rows) {
  const auto& sources = predictions.sources;
  const bool follows_inputs = sources.size() > 1 || sources[0].rows == rows;
  std::vector<std::string> labels;
  for (const auto& source : sources) {
    for (int64_t row = 0; row < (follows_inputs ? source.rows : rows); ++row) {
      const std::string file = follows_inputs ? source.path : "";
      labels.push_back(source.is_picture ? file : join_text(file, "[", row, "]"));
    }
  }
  return labels;
}

std::vector<double> row_of(const Tensor& scores, int64_t row) {
  return scores.rows(row, row + 1).to_vector<double>();
}

bool holds_distributions(const Tensor& scores) {
  for (int64_t row = 0; row < scores.shape()[0]; ++row) {
    const std::vector<double> values = row_of(scores, row);
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    if (std::ranges::min(values) < 0 || std::abs(sum - 1) > 1e-4) return false;
  }
  return true;
}

std::vector<double> softmax(std::vector<double> values) {
  const double largest = std::ranges::max(values);
  double sum = 0;
  for (double& value : values) sum += value = std::exp(value - largest);
  for (double& value : values) value /= sum;
  return values;
}

std::vector<size_t> best_first(const std::vector<double>& values) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return values[index]; });
  return order;
}

/// The elements in their shortest exact form.
Row cells_of(const Tensor& values) {
  const auto convert = [&]<typename T>(T) {
    Row cells;
    for (const T value : values.to_vector<T>()) cells.push_back(join_text(value));
    return cells;
  };
  if (values.dtype() == DType::F64) return convert(double{});
  if (values.dtype() == DType::U64) return convert(uint64_t{});
  return is_floating(values.dtype()) ? convert(float{}) : convert(int64_t{});
}

}  // namespace

void print_classes(const Predictions& predictions, const std::string& name,
                   const Ranking& ranking) {
  const Tensor& scores = predictions.outputs.at(name);
  const bool as_given = ranking.scores_are_probabilities || holds_distributions(scores);
  const std::vector<std::string> labels = row_labels(predictions, scores.shape()[0]);
  std::vector<Row> table = {{"input", "class", "probability", "score"}};
  for (int64_t row = 0; row < scores.shape()[0]; ++row) {
    const std::vector<double> values = row_of(scores, row);
    const std::vector<double> shares = as_given ? values : softmax(values);
    if (std::ranges::any_of(shares, [](double share) { return std::isnan(share); })) {
      throw InvalidArgument(labels[row], ": the output '", name, "' is not finite, so no class is ",
                            "best; look for NaN in the input, or write the scores with -o");
    }
    const std::vector<size_t> order = best_first(values);
    for (int64_t rank = 0; rank < std::min(ranking.top, std::ssize(order)); ++rank) {
      const size_t index = order[rank];
      table.push_back({rank == 0 ? labels[row] : "",
                       ranking.class_names.empty() ? join_text(index) : ranking.class_names[index],
                       fixed(100 * shares[index], 1) + "%", fixed(values[index], 3)});
    }
  }
  print_table(std::cout, table, 2);
}

void print_values(const Predictions& predictions, const std::string& name) {
  constexpr int64_t kMostShown = 12;
  const Tensor& output = predictions.outputs.at(name);
  if (output.rank() == 0) return print_table(std::cout, {cells_of(output)});
  if (output.num_elements() == 0) return;
  const std::vector<std::string> labels = row_labels(predictions, output.shape()[0]);
  const int64_t width = output.num_elements() / output.shape()[0];
  std::vector<Row> table;
  for (int64_t row = 0; row < output.shape()[0]; ++row) {
    const Tensor values = output.rows(row, row + 1).reshape({width});
    Row& cells = table.emplace_back(cells_of(values.rows(0, std::min(width, kMostShown))));
    cells.insert(cells.begin(), labels[row]);
    if (width > kMostShown) cells.emplace_back("...");
  }
  print_table(std::cout, table, 1);
  if (width > kMostShown) {
    std::cerr << "weft: showing " << kMostShown << " of " << width
              << " values per row; -o FILE.npz writes them all\n";
  }
}

}  // namespace weft::cli
