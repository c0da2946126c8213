// A model's results for files of pictures, tables, texts and arrays.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/serialization/data/input_reader.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

enum class ResultFormat : uint8_t {
  /// Aligned text, for people.
  Table,
  Csv,
  Tsv,
  JsonLines,
  /// One output, as an array.
  Npy,
  /// Arrays by output name. They are held in memory until the end.
  Npz,
};

/// By the extension: .csv, .tsv, .jsonl, .npy or .npz. Empty for any other.
std::optional<ResultFormat> result_format(const std::filesystem::path& path);

struct PredictionOptions {
  InputOptions input;
  /// Outputs or inner tensors to compute, in place of the model's outputs.
  std::vector<std::string> outputs;
  /// How many classes each row gets: by default 3 in a Table, else 1. Without it, an output is
  /// read as classes only if the model names them, or if it is the first and the inputs are
  /// pictures.
  int64_t top = 0;
  /// Gives the outputs' numbers, and no classes.
  bool values_only = false;
  /// When writing, also holds the results in memory and returns them.
  bool keep_results = false;
  /// Shows progress on stderr.
  bool progress = false;
  CompileOptions compile;
};

struct PredictedClass {
  /// Its number, if the model names no classes.
  std::string name;
  int64_t index = 0;
  /// The softmax of the scores, or for tags their sigmoid, unless the model ends in either.
  float probability = 0;
};

struct Predictions {
  /// For each row, as in InputBatch. Empty if the outputs do not follow the inputs' rows.
  std::vector<std::string> ids;
  /// For each row, the best classes of the first output, best first. Empty if it has none.
  std::vector<std::vector<PredictedClass>> classes;
  /// The rows of all batches together. A table's target is in its own units.
  NamedTensors outputs;
  /// By position, the rows that the model was never taught to read, each with the reason. Such a
  /// row has NaN in `outputs`, no classes, and its reason in place of its result in a text.
  std::map<int64_t, std::string> reasons;
  /// How many such rows there were. It is set even if the results were only written.
  int64_t unanswered = 0;
  Notes notes;
};

// `inputs` are what InputReader takes, and may be empty for a model without inputs. A batch size
// that the model fixes is lifted or filled.

/// Holds all results in memory.
Predictions predict(const ComputationGraph& model, const Paths& inputs,
                    const PredictionOptions& options = {});

/// Writes the results as they come, in bounded memory, and returns only notes and a count. The
/// formats of arrays need `save_predictions`.
Predictions write_predictions(const ComputationGraph& model, const Paths& inputs, std::ostream& out,
                              ResultFormat format, const PredictionOptions& options = {});

/// The same into a file, which is replaced atomically. By default its name gives the format.
Predictions save_predictions(const ComputationGraph& model, const Paths& inputs,
                             const std::filesystem::path& file,
                             const PredictionOptions& options = {},
                             std::optional<ResultFormat> format = {});

}  // namespace weft::tasks
