// Where the results of a prediction go, batch by batch.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/tools/tasks/prediction.h"
#include "weft/tools/tasks/results/ranking.h"

namespace weft::tasks {

struct Results {
  NamedTensors outputs;
  /// One for each row of every output. There are none if the outputs do not follow the rows of the
  /// inputs, and then this is the only batch.
  std::optional<std::vector<std::string>> ids;
  /// By position, the rows that have no result, whatever the outputs hold there.
  std::map<int64_t, std::string> reasons;

  /// Null for a row that has a result.
  const std::string* reason(size_t row) const {
    const auto found = reasons.find(static_cast<int64_t>(row));
    return found == reasons.end() ? nullptr : &found->second;
  }
};

/// How an output reads as text.
struct Reading {
  /// The output's name, or that of the column it predicts.
  std::string title;
  TensorType type;
  /// Without one, it is plain values.
  std::optional<Ranking> ranking;
};

struct Presentation {
  /// What the ids are, such as "file".
  std::string id_title;
  /// Lines and positions are numbers in JSON.
  bool ids_are_numbers = false;
  /// By output name.
  std::map<std::string, Reading> readings;
};

class ResultWriter {
 public:
  virtual ~ResultWriter() = default;
  /// Is called at least once, if only with no rows.
  virtual void add(const Results& results) = 0;
  virtual void finish() {}
};

// Each holds on to its arguments, and needs no more memory for more batches.

std::unique_ptr<ResultWriter> readable_writer(std::ostream& out, const Presentation& presentation,
                                              Notes& notes);
std::unique_ptr<ResultWriter> csv_writer(std::ostream& out, const Presentation& presentation,
                                         char separator);
std::unique_ptr<ResultWriter> json_lines_writer(std::ostream& out,
                                                const Presentation& presentation);
/// For one output, into a stream that can seek.
std::unique_ptr<ResultWriter> npy_writer(std::ostream& out);

/// Joins the batches in `predictions`, all but whose notes it sets.
std::unique_ptr<ResultWriter> collector(Predictions& predictions, const Presentation& presentation);

}  // namespace weft::tasks
