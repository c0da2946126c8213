#include "weft/tools/tasks/quantization.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>

#include "weft/core/system/cancellation.h"
#include "weft/core/text/wording.h"
#include "weft/graph/editing/quantizer.h"
#include "weft/graph/graph_data.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/calibration_rows.h"
#include "weft/tools/tasks/random_batch.h"
#include "weft/tools/tasks/report.h"
#include "weft/tools/tasks/results/agreement.h"

namespace weft::tasks {
namespace {

using Batches = std::vector<NamedTensors>;
using Names = std::set<std::string>;

int64_t bytes_of_weights(const ComputationGraph& graph) {
  int64_t bytes = 0;
  for (const auto& [name, weight] : graph.data().weights) {
    bytes +=
        weight.tensor.num_elements() * element_bytes(weight.tensor.dtype()) +
        (weight.steps ? weight.steps->scales.num_bytes() + weight.steps->zeros.num_bytes() : 0);
  }
  return bytes;
}

/// Compares models with an original on some batches.
class Jury {
 public:
  Jury(const ComputationGraph& original, Batches batches, const CompileOptions& options)
      : options_{.compile = options}, original_(original, options_), batches_(std::move(batches)) {
    // A language model's scores would fill the memory.
    constexpr int64_t kMostBytes = 512 << 20;
    for (int64_t bytes = 0; bytes < kMostBytes && expected_.size() < batches_.size();) {
      expected_.push_back(original_.run(batches_[expected_.size()]));
      for (const auto& [name, tensor] : expected_.back()) bytes += tensor.num_bytes();
    }
    batches_.resize(expected_.size());
  }

  int64_t rows() const {
    int64_t rows = 0;
    for (const NamedTensors& batch : batches_) rows += std::max<int64_t>(common_rows(batch), 1);
    return rows;
  }

  /// On every `stride`th batch.
  std::optional<Agreement> judge(const ComputationGraph& graph, size_t stride = 1) const {
    const Model model(graph, options_);
    Batches found;
    Batches expected;
    for (size_t i = 0; i < batches_.size(); i += stride) {
      found.push_back(model.run(batches_[i]));
      expected.push_back(expected_[i]);
    }
    return measure_agreement(found, expected);
  }
  double error(const ComputationGraph& graph) const {
    return judge(graph).value_or(Agreement()).error;
  }
  double rough_error(const ComputationGraph& graph) const {
    return judge(graph, (batches_.size() + 3) / 4).value_or(Agreement()).error;
  }

  /// In alternating rounds, since a machine's speed drifts.
  void time(Quantized& result) const {
    using Clock = std::chrono::steady_clock;
    const std::array models = {original_, Model(result.graph, options_)};
    std::array<std::vector<double>, 2> times;
    const auto end = Clock::now() + std::chrono::milliseconds(500);
    while (times[0].size() < 3 || Clock::now() < end) {
      for (size_t side = 0; side < 2; ++side) {
        models[side].run(batches_[0]);  // Refills the caches.
        const auto start = Clock::now();
        models[side].run(batches_[0]);
        times[side].push_back(
            std::chrono::duration<double, std::milli>(Clock::now() - start).count());
      }
    }
    for (std::vector<double>& own : times) std::ranges::sort(own);
    result.before.ms = times[0][times[0].size() / 2];
    result.after.ms = times[1][times[1].size() / 2];
  }

 private:
  ModelOptions options_;
  Model original_;
  Batches batches_;
  Batches expected_;
};

/// Leaves the fewest of the most harmful weights in floats that meet the tolerance.
void meet_tolerance(const internal::Quantizer& quantizer, const Jury& jury, Quantized& result) {
  std::vector<std::pair<double, std::string>> harms;
  for (const std::string& name : quantizer.weights())
    harms.emplace_back(jury.rough_error(quantizer.with({name})), name);
  std::ranges::sort(harms, std::greater());
  const auto names = harms | std::views::values;
  const auto without = [&](int64_t count) {
    return quantizer.with(Names(names.begin() + count, names.end()));
  };
  // Keeping `too_few` misses the tolerance, and keeping `enough` meets it.
  int64_t too_few = 0;
  int64_t enough = std::ssize(harms);
  while (enough - too_few > 1) {
    const int64_t count = std::min(2 * too_few + 1, (too_few + enough) / 2);
    (jury.error(without(count)) <= result.tolerance ? enough : too_few) = count;
  }
  if (enough == std::ssize(harms)) {
    throw InvalidArgument("no layer can be quantised within the `.tolerance` of ", result.tolerance,
                          "; all of them give an error of ",
                          text::rounded(jury.error(result.graph), 2));
  }
  result.graph = without(enough);
  result.kept.assign(names.begin(), names.begin() + enough);
  result.quantized_weights -= enough;
}

std::optional<Jury> jury_on_made_up_inputs(const ComputationGraph& model,
                                           const QuantizingOptions& options, Notes& notes) {
  const Shapes shapes = complete_shapes(model, options.shapes, 1);
  try {
    return Jury(model, {random_inputs(model, shapes)}, options.compile);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    notes.push_back(join_text(
        "nothing was compared, since there is no `.data` and made-up inputs fail: ", error.what()));
    return std::nullopt;
  }
}

}  // namespace

Quantized quantize(const ComputationGraph& model, const QuantizingOptions& options) {
  const bool has_data = !options.data.empty();
  if (options.tolerance && !has_data)
    throw UsageError("`.tolerance` needs `.data` to be measured on");
  const double tolerance = options.tolerance.value_or(options.bits == 4 ? 0.3 : 0.05);
  if (!(tolerance > 0)) throw UsageError("`.tolerance` is ", tolerance, ", but must be above 0");

  QuantizationOptions settings{.bits = options.bits, .keep = options.keep};
  Notes notes;
  std::optional<Jury> jury;
  if (has_data) {
    const Batches rows = sample_rows(model, options.data, options.input);
    std::array<Batches, 2> halves;
    for (size_t i = 0; i < std::max<size_t>(rows.size(), 2); ++i)
      halves[i % 2].push_back(rows[i % rows.size()]);
    settings.calibration = in_batches(model, halves[0]);
    jury.emplace(model, in_batches(model, halves[1]), options.compile);
  }
  const internal::Quantizer quantizer(model, settings);
  if (!has_data) jury = jury_on_made_up_inputs(model, options, notes);

  Quantized result{.graph = quantizer.with(quantizer.weights()),
                   .before = {bytes_of_weights(model)},
                   .rows = has_data ? jury->rows() : 0,
                   .quantized_weights = std::ssize(quantizer.weights()),
                   .tolerance = tolerance,
                   .notes = std::move(notes)};
  if (jury) {
    result.agreement = jury->judge(result.graph);
    if (!result.agreement)
      result.notes.emplace_back("nothing was compared, since no output of floats kept its shape");
    if (has_data && result.agreement && result.agreement->error > tolerance) {
      meet_tolerance(quantizer, *jury, result);
      result.agreement = jury->judge(result.graph);
    }
    jury->time(result);
  }
  result.after.bytes = bytes_of_weights(result.graph);
  return result;
}

std::string to_string(const Quantized& result) {
  const auto size = [](int64_t bytes) {
    return bytes < 1 << 20 ? text::fixed(static_cast<double>(bytes) / 1024, 1) + " KiB"
                           : text::fixed(static_cast<double>(bytes) / (1 << 20), 1) + " MiB";
  };
  std::vector<Fact> facts = {
      {"Size", join_text(size(result.after.bytes), " of weights, from ", size(result.before.bytes),
                         "; ", text::counted(result.quantized_weights, "weight is", "weights are"),
                         " quantised")}};
  if (result.after.ms > 0) {
    facts.push_back(
        {"Speed", join_text(text::rounded(result.after.ms, 3), " ms for a batch, from ",
                            text::rounded(result.before.ms, 3), ": ",
                            text::fixed(result.before.ms / result.after.ms, 2), " times as fast")});
  }
  if (const std::optional<Agreement>& agreement = result.agreement) {
    facts.push_back(
        {"Agreement",
         join_text("error ", text::rounded(agreement->error, 2),
                   result.rows > 0 ? join_text(" (tolerance ", result.tolerance, ')') : "",
                   ", cosine ", text::fixed(agreement->cosine, 4),
                   agreement->same_class && result.rows > 0
                       ? ", same class " + text::percent(*agreement->same_class)
                       : "",
                   ", on ",
                   result.rows > 0 ? text::counted(result.rows, "row") : "made-up inputs")});
  }
  if (!result.kept.empty()) facts.push_back({"Kept in floats", text::list_of(result.kept)});
  return to_string(facts);
}

}  // namespace weft::tasks
