// Times a model's inference or training step on made-up data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/tools/tasks/inspection.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

struct BenchmarkOptions {
  /// Without any, the batch is 1, or 32 in training.
  Shapes shapes;
  /// Times whole steps: cross-entropy of the first output, and AdamW on every weight.
  bool train = false;
  /// How long to measure, after the first call and a warm-up of a tenth of that.
  double seconds = 2;
  /// Then runs as long again with a clock on every kernel.
  bool profile = false;
  CompileOptions compile;
  /// As in OnnxLoadOptions.
  bool ignore_training_mode = false;
};

struct Timing {
  struct Step {
    std::string vertex;
    std::string type;
    std::string op;
    std::string kernel;
    double ms = 0;
  };

  /// What was timed. All the inputs' sizes are numbers.
  std::vector<NamedType> inputs;
  int threads = 0;
  Precision precision = Precision::F32;
  /// Only in training.
  std::optional<int64_t> trained_parameters;

  /// Reading the file and making the Model or Trainer.
  double load_ms = 0;
  /// It compiles the plan.
  double first_call_ms = 0;
  int64_t calls = 0;
  double min_ms = 0;
  double median_ms = 0;
  double p99_ms = 0;
  /// Of the whole process, in MiB.
  double peak_rss_mb = 0;
  /// The mean time of each kernel, in order.
  std::optional<std::vector<Step>> profile;
  Notes notes;
};

Timing benchmark(const std::filesystem::path& model, const BenchmarkOptions& options = {});

/// Tables for people. A profile lists the vertices from the slowest on.
std::string to_string(const Timing& timing);
/// One object. docs/reference/commands.md lists its keys under `weft bench`.
std::string to_json(const Timing& timing);

}  // namespace weft::tasks
