// The HTML page of `--report`.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/output/chart.h"
#include "tools/cli/training/findings.h"

namespace weft::cli {

/// Against the epoch.
struct LossCurves {
  std::vector<Series::Point> batches;
  std::vector<Series::Point> training;
  std::vector<Series::Point> validation;
};

struct Report {
  std::string title;
  /// Pairs of a name and a value.
  std::vector<Row> facts;
  LossCurves losses;
  /// What the findings are of, such as "validation examples".
  std::string subject = "examples";
  std::vector<Findings> findings;
};

/// One file that loads nothing else and runs no script.
void save_report(const std::string& path, const Report& report);

}  // namespace weft::cli
