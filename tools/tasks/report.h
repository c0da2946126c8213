// A page that tells how a model was trained and how well it does.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weft/tools/tasks/evaluation.h"

namespace weft::tasks {

struct Fact {
  std::string name;
  std::string value;
};

struct LossCurves {
  struct Point {
    double epoch = 0;
    double loss = 0;
  };

  /// Means of a few batches each.
  std::vector<Point> batches;
  /// One for each epoch.
  std::vector<Point> training;
  std::vector<Point> validation;
};

/// Any part may be empty.
struct Report {
  std::string title;
  std::vector<Fact> facts;
  LossCurves losses;
  Evaluation evaluation;
};

/// Writes one HTML file that loads nothing else and runs no script.
void save_report(const Report& report, const std::filesystem::path& path);

/// A line for each.
std::string to_string(const std::vector<Fact>& facts);

}  // namespace weft::tasks
