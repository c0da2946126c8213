// How well a model does on labelled examples.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/cli/output/text.h"
#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/examples.h"

namespace weft::cli {

struct Measure {
  /// In JSON, such as "top_5_accuracy".
  std::string key;
  std::string title;
  double value = 0;
  bool is_share = false;

  std::string text() const;
};

/// Of one output.
struct Findings {
  /// A class that was labelled or predicted, or a column of a regression.
  struct Part {
    std::string name;
    int64_t examples = 0;
    std::vector<Measure> measures;
  };
  struct Mistake {
    std::string id;
    std::string label;
    std::string prediction;
  };
  struct Point {
    double label = 0;
    double prediction = 0;
  };

  Table parts_table() const;
  Table mistakes_table() const;

  std::string output;
  Task task = Task::Classification;
  /// What the examples' ids are, such as "file".
  std::string id_title;
  int64_t examples = 0;
  std::vector<Measure> measures;
  std::vector<Part> parts;
  /// The worst first.
  std::vector<Mistake> mistakes;
  /// For a classifier, the counts by labelled and then by predicted part.
  std::vector<std::vector<int64_t>> confusion;
  /// For a regression, a sample.
  std::vector<Point> points;
};

struct MeasuringOptions {
  int64_t batch_size = 32;
  int64_t most_mistakes = 10;
  std::string id_title;
  bool shows_progress = true;
};

/// One for each output that has labels. Whole numbers as labels make it a classifier's.
std::vector<Findings> measure(const ComputationGraph& graph, const ExampleSource& data, Task task,
                              const MeasuringOptions& options);

}  // namespace weft::cli
