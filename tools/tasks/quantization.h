// Quantises a model, and measures what that gains and costs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/serialization/data/input_reader.h"
#include "weft/tools/tasks/inspection.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

struct QuantizingOptions {
  /// 8 or 4, as in QuantizationOptions.
  int bits = 8;
  /// Typical inputs, as InputReader takes them. They need no labels. Of up to 512 rows, spread over
  /// all, half calibrate and the other half judge.
  std::filesystem::path data;
  InputOptions input;
  /// With data, the layers that hurt most stay in floats until `Agreement::error` is at most this.
  /// By default 0.05, or 0.3 with 4 bits.
  std::optional<double> tolerance;
  /// Patterns of weights that stay in floats in any case.
  std::vector<std::string> keep;
  /// Without data, those of the made-up inputs that the two models are compared on.
  Shapes shapes;
  /// For those comparisons.
  CompileOptions compile;
};

/// Between the outputs of a quantised model and its original.
struct Agreement {
  /// The root of the mean squared difference, over the deviation of the original's numbers. Of
  /// several outputs, it is the worst.
  double error = 0;
  /// The mean over the rows of the first output.
  double cosine = 1;
  /// The share of those rows whose largest number is in the same place, if they could be classes.
  std::optional<double> same_class;
};

struct Quantized {
  struct Cost {
    /// Of the weights.
    int64_t bytes = 0;
    /// The median time of a call on one batch, which is 0 if there was none to call it on.
    double ms = 0;
  };

  ComputationGraph graph;
  Cost before;
  Cost after;
  /// Empty if the model could not be run on made-up inputs.
  std::optional<Agreement> agreement;
  /// The rows that the agreement is of. It is 0 for made-up inputs.
  int64_t rows = 0;
  int64_t quantized_weights = 0;
  double tolerance = 0;
  /// The weights that stay in floats to meet the tolerance, the most harmful first.
  std::vector<std::string> kept;
  Notes notes;
};

/// Throws InvalidArgument if there is nothing to quantise, or no layer can be within the tolerance.
Quantized quantize(const ComputationGraph& model, const QuantizingOptions& options = {});

/// A line each for size, speed and agreement.
std::string to_string(const Quantized& result);

}  // namespace weft::tasks
