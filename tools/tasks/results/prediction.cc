#include "weft/tools/tasks/prediction.h"

#include <iostream>

#include <strings.h>
#include <unistd.h>

#include "weft/core/text/wording.h"
#include "weft/graph/loose_inputs.h"
#include "weft/graph/names.h"
#include "weft/graph/targets.h"
#include "weft/graph/wiring.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/data/text/text_files.h"
#include "weft/serialization/io/whole_file.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/measuring.h"
#include "weft/tools/tasks/results/json_lines.h"
#include "weft/tools/tasks/results/presentation.h"
#include "weft/tools/tasks/row_progress.h"
#include "weft/tools/tasks/text/by_length.h"
#include "weft/tools/tasks/text_model.h"

namespace weft::tasks {
namespace {

constexpr int64_t kReadableTop = 3;
constexpr int64_t kMostNotedReasons = 10;
/// So many texts are sorted by length together.
constexpr int64_t kTextsAtOnce = 4096;

bool are_texts(const ComputationGraph& graph, const Paths& inputs, const InputOptions& options) {
  return !inputs.empty() && graph.metadata().text &&
         internal::is_read_as_text(inputs[0], data_kind(inputs[0]), &graph, options.text,
                                   options.is_prepared);
}

/// With the outputs that are asked for, and for texts with one row for each.
ComputationGraph cut_for(const ComputationGraph& graph, const Paths& inputs,
                         const PredictionOptions& options) {
  ComputationGraph cut =
      options.outputs.empty() || options.outputs == internal::names_of(graph.outputs())
          ? graph
          : graph.with_outputs(options.outputs);
  if (!are_texts(graph, inputs, options.input)) return cut;
  ComputationGraph whole = for_whole_texts(cut);
  for (const auto& [name, type] : whole.outputs()) {
    if (type.rank() > 1 && !type[1].is_number())
      throw Unsupported("the output '", name,
                        "' has a result for each token; pick another with `.outputs`");
  }
  return whole;
}

/// One pass over the inputs.
class Pass {
 public:
  Pass(const ComputationGraph& graph, const Paths& inputs, const PredictionOptions& options,
       RunBatch call = {})
      : graph_(graph),
        inputs_(inputs),
        options_(options),
        cut_(cut_for(graph, inputs, options)),
        model_(cut_, options.compile, std::move(call)) {
    if (options.top < 0) throw UsageError("`.top` is ", options.top, ", but must not be negative");
    if (options.top > 0 && options.values_only)
      throw UsageError("give `.top` or `.values_only`, not both");
    InputOptions reading = options.input;
    reading.gives_reasons = true;
    if (are_texts(graph, inputs, reading)) {
      reading.batch_size = kTextsAtOnce;
      if (graph.metadata().text->pooling.empty() && cut_.metadata().text->pooling == "mean")
        predictions_.notes.emplace_back(
            "the model names no pooling, so each vector is the mean over the text's tokens");
    }
    // A file may hold the inputs that a cut model no longer needs, and references to compare with.
    for (const auto& [name, tensor] : internal::tensors_of(graph)) {
      if (std::ranges::count(cut_.inputs(), name, &NamedType::name) == 0 &&
          !internal::is_optional_input(graph.metadata(), name))
        reading.spare_arrays.push_back(name);
    }
    if (reading.on_skip) {
      reading.on_skip = [this](const Error& error) {
        ++skipped_;
        options_.input.on_skip(error);
      };
    }
    if (!inputs.empty()) {
      reader_.emplace(cut_, inputs, reading);
    } else if (!cut_.inputs().empty()) {
      throw UsageError("`inputs` must name a file, since the model takes ",
                       internal::describe_all(cut_.inputs()));
    }
  }

  Predictions collect(bool with_classes) {
    const Presentation shown = presentation(1, !with_classes);
    write_to({collector(predictions_, shown).get()});
    return std::move(predictions_);
  }

  Predictions write(std::ostream& out, ResultFormat format) {
    const Presentation shown =
        presentation(format == ResultFormat::Table ? kReadableTop : 1, format == ResultFormat::Npy);
    const std::unique_ptr<ResultWriter> writer = make_writer(out, format, shown);
    const std::unique_ptr<ResultWriter> keeper = collector(predictions_, shown);
    std::vector<ResultWriter*> writers = {writer.get()};
    if (options_.keep_results) writers.push_back(keeper.get());
    write_to(writers, &out);
    return std::move(predictions_);
  }

 private:
  Presentation presentation(int64_t default_top, bool is_array) const {
    return present(kind() == DataKind::Text ? cut_ : graph_, cut_.outputs(),
                   {.kind = kind(),
                    .has_several_inputs = inputs_.size() > 1,
                    .id_column = options_.input.id_column,
                    .top = options_.top,
                    .default_top = default_top,
                    .values_only = options_.values_only || is_array});
  }

  std::unique_ptr<ResultWriter> make_writer(std::ostream& out, ResultFormat format,
                                            const Presentation& shown) {
    if (format == ResultFormat::Table) return readable_writer(out, shown, predictions_.notes);
    if (format == ResultFormat::JsonLines) return json_lines_writer(out, shown);
    if (format == ResultFormat::Npy) return npy_writer(out);
    return csv_writer(out, shown, format == ResultFormat::Tsv ? '\t' : ',');
  }

  /// `out` is where they write, if anywhere.
  void write_to(const std::vector<ResultWriter*>& writers, std::ostream* out = nullptr) {
    const bool shares_terminal = out == &std::cout && ::isatty(STDOUT_FILENO) != 0;
    RowProgress progress(options_.progress, reader_ ? reader_->size().value_or(0) : 0);
    const auto flush = [&] {
      if (out != nullptr && !out->flush()) throw IoError("cannot write the results");
    };
    const auto add = [&](const Results& results) {
      if (shares_terminal) progress.clear();
      for (ResultWriter* writer : writers) writer->add(results);
      flush();
    };
    bool has_results = false;
    while (std::optional<InputBatch> batch = next_batch(has_results)) {
      const int64_t rows = std::ssize(batch->ids);
      add(compute(std::move(*batch)));
      progress.advance(rows);
      has_results = true;
    }
    if (!has_results) {
      if (skipped_ > 0)
        throw InvalidArgument(text::counted(skipped_, "bad input was", "bad inputs were"),
                              " left out, and none is left");
      add(no_rows());
    }
    progress.clear();
    predictions_.notes.insert(predictions_.notes.begin(), model_.notes().begin(),
                              model_.notes().end());
    for (ResultWriter* writer : writers) writer->finish();
    flush();
  }

  DataKind kind() const { return reader_ ? reader_->kind() : DataKind::Arrays; }

  std::optional<InputBatch> next_batch(bool has_results) {
    if (reader_) return reader_->next();
    return has_results ? std::nullopt : std::optional(InputBatch{});
  }

  Results compute(InputBatch batch) {
    const bool is_one_call =
        kind() == DataKind::Arrays && options_.input.batch_size == 0 && inputs_.size() <= 1;
    const auto place = [&] {
      if (is_one_call || batch.ids.empty()) {
        return inputs_.empty() ? "the model" : text::list_of({inputs_.begin(), inputs_.end()}, 3);
      }
      return join_text("the batch that starts at ", id_title(kind(), options_.input.id_column), ' ',
                       batch.ids[0]);
    };
    return with_context(place, [&] {
      const auto run_rows = [&](std::span<const int64_t> rows, int64_t length) {
        return model_.run(cut_to_length(batch.inputs, rows, length), true).outputs;
      };
      Results results = {batch.lengths.empty()
                             ? model_.run(batch.inputs, !is_one_call).outputs
                             : run_by_length(batch.lengths, options_.input.batch_size, run_rows)};
      const int64_t rows = std::ssize(batch.ids);
      const bool follows_rows =
          common_rows(batch.inputs) == rows && common_rows(results.outputs) == rows;
      if (is_one_call && !follows_rows) return results;
      require_rows(results.outputs, rows);
      for (const TableTarget& target : targets_) {
        if (const Tensor* values = results.outputs.find(target.output);
            values && kind() == DataKind::Table)
          results.outputs.set(target.output,
                              internal::in_units_of(target, *values).cast(values->dtype()));
      }
      for (const auto& [row, reason] : batch.reasons) {
        if (predictions_.unanswered++ >= kMostNotedReasons) continue;
        predictions_.notes.push_back(join_text("no prediction for ",
                                               id_title(kind(), options_.input.id_column), ' ',
                                               batch.ids[row], ": ", reason));
      }
      results.ids = std::move(batch.ids);
      results.reasons = std::move(batch.reasons);
      return results;
    });
  }

  Results no_rows() const {
    Results results = {.ids = std::vector<std::string>()};
    for (const auto& [name, type] : cut_.outputs()) {
      AxisVector sizes = {0};
      for (int axis = 1; axis < type.rank(); ++axis) {
        sizes.push_back(type[axis].is_number() ? type[axis].number() : 0);
      }
      results.outputs.set(name, Tensor::zeros(type.dtype, Shape(sizes)));
    }
    return results;
  }

  const ComputationGraph& graph_;
  const Paths& inputs_;
  const PredictionOptions& options_;
  /// With the outputs that are asked for.
  ComputationGraph cut_;
  AnyBatchModel model_;
  std::vector<TableTarget> targets_ = internal::targets_of(graph_);
  int64_t skipped_ = 0;
  std::optional<InputReader> reader_;
  Predictions predictions_;
};

}  // namespace

std::optional<ResultFormat> result_format(const std::filesystem::path& path) {
  using enum ResultFormat;
  constexpr std::pair<const char*, ResultFormat> kExtensions[] = {
      {".csv", Csv}, {".tsv", Tsv}, {".jsonl", JsonLines}, {".npy", Npy}, {".npz", Npz}};
  for (const auto& [extension, format] : kExtensions) {
    if (::strcasecmp(path.extension().c_str(), extension) == 0) return format;
  }
  return {};
}

Predictions predict(const ComputationGraph& model, const Paths& inputs,
                    const PredictionOptions& options) {
  return Pass(model, inputs, options).collect(true);
}

Predictions write_predictions(const ComputationGraph& model, const Paths& inputs, std::ostream& out,
                              ResultFormat format, const PredictionOptions& options) {
  if (format == ResultFormat::Npy || format == ResultFormat::Npz) {
    throw UsageError("arrays need a file, which `save_predictions()` writes");
  }
  return Pass(model, inputs, options).write(out, format);
}

Predictions write_json_lines(const ComputationGraph& model, const std::filesystem::path& input,
                             std::ostream& out, const PredictionOptions& options, RunBatch call) {
  const Paths inputs = {input};
  return Pass(model, inputs, options, std::move(call)).write(out, ResultFormat::JsonLines);
}

Predictions save_predictions(const ComputationGraph& model, const Paths& inputs,
                             const std::filesystem::path& file, const PredictionOptions& options,
                             std::optional<ResultFormat> format) {
  if (!format) format = result_format(file);
  if (!format)
    throw UsageError(
        "the name of the results must end in .csv, .tsv, .jsonl, .npy or .npz, unlike '", file,
        "'");
  const size_t count = cut_for(model, inputs, options).outputs().size();
  if (format == ResultFormat::Npy && count != 1) {
    throw UsageError("an .npy file holds one array, but there are ", count,
                     " outputs; write an .npz file, or pick one with `.outputs`");
  }
  require_outputs({file}, inputs);

  Pass pass(model, inputs, options);
  Predictions predictions;
  if (format != ResultFormat::Npz) {
    write_whole_file(file, [&](std::ostream& out) { predictions = pass.write(out, *format); });
    return predictions;
  }
  predictions = pass.collect(false);
  save_npz(predictions.outputs, file);
  return options.keep_results
             ? predictions
             : Predictions{.unanswered = predictions.unanswered, .notes = predictions.notes};
}

}  // namespace weft::tasks
