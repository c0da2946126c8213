// How well a model does on labelled examples.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/examples.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

struct Measure {
  /// Such as "93.10%" or "0.0123".
  std::string text() const;

  /// For a classifier "accuracy", "top_5_accuracy", "precision", "recall", "f1" or "roc_area". For
  /// a regression "root_mean_squared_error", "mean_absolute_error" or "r_squared". For a language
  /// model "perplexity", "loss" or "accuracy".
  std::string key;
  std::string title;
  double value = 0;
  bool is_share = false;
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

  /// The measure of that key. Throws InvalidArgument, listing the keys, if there is none.
  double value(std::string_view key) const;

  std::string output;
  Task task = Task::Classification;
  /// What the examples' ids are, such as "file".
  std::string id_title;
  int64_t examples = 0;
  /// The main one first.
  std::vector<Measure> measures;
  std::vector<Part> parts;
  /// The worst first.
  std::vector<Mistake> mistakes;
  /// For a classifier, the counts by labelled and then by predicted part.
  std::vector<std::vector<int64_t>> confusion;
  /// For a regression, a sample.
  std::vector<Point> points;
};

struct Evaluation {
  /// Of the first output, as in `value("accuracy")`.
  double value(std::string_view key) const;

  /// One for each output that has labels.
  std::vector<Findings> outputs;
  /// What they are of, such as "validation examples".
  std::string subject = "examples";
  Notes notes;
};

struct MeasuringOptions {
  ExampleOptions data;
  /// 0 means 32, or 1024 rows of a table.
  int64_t batch_size = 0;
  /// How many of the worst mistakes are listed.
  int64_t mistakes = 10;
  /// Shows progress on stderr.
  bool progress = false;
  CompileOptions compile;
};

/// `data` is what Examples takes. Its classes are matched to the model's by name.
Evaluation evaluate(const ComputationGraph& model, const std::filesystem::path& data,
                    const MeasuringOptions& options = {});

/// Tables of the measures, the classes and the worst mistakes.
std::string to_string(const Evaluation& evaluation);
/// A line for each output, such as "accuracy 93.10% on 2,000 examples".
std::string headline(const Evaluation& evaluation);
/// One object. docs/reference/commands.md lists its keys under `weft eval`.
std::string to_json(const Evaluation& evaluation);

}  // namespace weft::tasks
