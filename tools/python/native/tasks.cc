// Tasks: models and files, with the rest chosen by weft.
#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

using namespace tasks;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEFT_FILE_KEYWORDS(part)                                                         \
  WEFT_KEYWORD_IN(part, id_column), WEFT_KEYWORD_IN(part, is_prepared),                  \
      WEFT_KEYWORD_IN(part.table, separator), WEFT_KEYWORD_IN(part.table, decimal),      \
      WEFT_KEYWORD_IN(part.table, encoding), WEFT_KEYWORD_IN(part.table, header_line),   \
      WEFT_KEYWORD_IN(part.table, missing), WEFT_KEYWORD_IN(part.table, sheet),          \
      WEFT_KEYWORD_IN(part.table, keeps_case), WEFT_KEYWORD_AT(text, part.text.columns), \
      WEFT_KEYWORD_IN(part.text, max_tokens), WEFT_KEYWORD_IN(part.text, truncates)
// NOLINTEND(bugprone-macro-parentheses)
#define WEFT_EXAMPLE_KEYWORDS                                                                \
  WEFT_KEYWORD_IN(data, target), WEFT_KEYWORD_IN(data, labels), WEFT_KEYWORD_IN(data, task), \
      WEFT_FILE_KEYWORDS(data)
#define WEFT_COLUMN_KEYWORDS                                                 \
  WEFT_KEYWORD_IN(columns, ignored), WEFT_KEYWORD_IN(columns, categorical),  \
      WEFT_KEYWORD_IN(columns, numeric), WEFT_KEYWORD_IN(overrides, preset), \
      WEFT_KEYWORD_IN(overrides, class_names)

void bind_results(nb::module_& module) {
  nb::class_<Evaluation>(module, "Evaluation", "How well a model does on labelled examples.")
      .def("value", &Evaluation::value, "key"_a,
           "A measure of the first output, such as 'accuracy' or 'r_squared'.")
      .def("headline", &headline, "A line for each output.")
      .def("to_json", nb::overload_cast<const Evaluation&>(&to_json),
           "What `weft eval --json` prints.")
      .def("__str__", nb::overload_cast<const Evaluation&>(&tasks::to_string));
  nb::class_<Report>(module, "Report", "The data, the method and the losses of a run.")
      .def_ro("evaluation", &Report::evaluation, "Of the validation data, and empty without any.");
  nb::class_<Trained>(module, "Trained", "What `train` and `fine_tune` give.")
      .def_ro("graph", &Trained::graph, "It stores its class names and preprocessing.")
      .def_ro("report", &Trained::report, "For `save_report`.")
      .def_ro("notes", &Trained::notes, "What weft has decided.");
  nb::class_<NewNetwork>(module, "NewNetwork", "What `make_network` gives.")
      .def_ro("graph", &NewNetwork::graph, "It is untrained.")
      .def_ro("description", &NewNetwork::description, "What it is.")
      .def_ro("notes", &NewNetwork::notes, "How each column is read.");
  nb::class_<Quantized>(module, "Quantized",
                        "What `quantize` gives. As text, it tells size, speed and agreement.")
      .def_ro("graph", &Quantized::graph, "The quantised graph.")
      .def_ro("kept", &Quantized::kept, "The weights that stay in floats.")
      .def_ro("notes", &Quantized::notes, "What weft has decided.")
      .def("__str__", nb::overload_cast<const Quantized&>(&tasks::to_string));
  nb::class_<PredictedClass>(module, "PredictedClass", "One of a row's best classes.")
      .def_ro("name", &PredictedClass::name, "Its number, if the model names no classes.")
      .def_ro("index", &PredictedClass::index, "Its position among the scores.")
      .def_ro("probability", &PredictedClass::probability, "From the scores.");
  nb::class_<Predictions>(module, "Predictions", "What `predict` gives.")
      .def_ro("ids", &Predictions::ids, "A name for each row.")
      .def_ro("classes", &Predictions::classes, "Each row's best classes.")
      .def_ro("outputs", &Predictions::outputs, "The rows of all batches together.")
      .def_ro("reasons", &Predictions::reasons, "By position, why a row has no prediction.")
      .def_ro("notes", &Predictions::notes, "What weft has noticed.");
}

// NOLINTBEGIN(performance-unnecessary-value-param): see `released`.
template <bool kHasNewHead>
Trained train_on_files(TrainingOptions options, ComputationGraph graph, const Path& data,
                       const Callback<StepReport>& on_step, const Callback<EpochReport>& on_epoch) {
  options.listeners = {listener_of(on_step, on_epoch)};
  return released(
      [&] { return kHasNewHead ? fine_tune(graph, data, options) : train(graph, data, options); });
}

Predictions predict_files(const PredictionOptions& options, ComputationGraph graph,
                          const std::variant<Path, Paths>& inputs) {
  const Path* const only = std::get_if<Path>(&inputs);
  return released([&] {
    return predict(graph, only != nullptr ? Paths{*only} : std::get<Paths>(inputs), options);
  });
}

}  // namespace

void bind_tasks(nb::module_& module) {
  bind_results(module);
  define(
      module, "make_network",
      "An untrained network that suits a table, a folder of pictures or arrays.",
      +[](const NetworkOptions& options, const Path& data) {
        return released([&] { return make_network(data, options); });
      },
      std::tuple(WEFT_KEYWORD(kind), WEFT_KEYWORD(widths), WEFT_KEYWORD(seed),
                 WEFT_EXAMPLE_KEYWORDS, WEFT_COLUMN_KEYWORDS),
      "data"_a, nb::kw_only());
  const auto define_training = [&](const char* name, const char* doc, auto* function) {
    define(module, name, doc, function,
           std::tuple(WEFT_KEYWORD(epochs), WEFT_KEYWORD(batch_size), WEFT_KEYWORD(learning_rate),
                      WEFT_KEYWORD(weight_decay), WEFT_KEYWORD(loss), WEFT_KEYWORD(seed),
                      WEFT_KEYWORD(validation_share), WEFT_KEYWORD(validation),
                      WEFT_KEYWORD(patience), WEFT_KEYWORD(watch), WEFT_KEYWORD(new_head),
                      WEFT_KEYWORD(features), WEFT_KEYWORD(head_only), WEFT_KEYWORD(freeze),
                      WEFT_KEYWORD(unfreeze), WEFT_KEYWORD(quantize), WEFT_KEYWORD(checkpoint),
                      WEFT_KEYWORD(resume), WEFT_KEYWORD(log_folder), WEFT_KEYWORD(lora_rank),
                      WEFT_KEYWORD(lora_patterns), WEFT_KEYWORD(lora_alpha), WEFT_KEYWORD(progress),
                      WEFT_KEYWORD_IN(augmentation, flip), WEFT_KEYWORD_IN(augmentation, crop),
                      WEFT_KEYWORD_IN(augmentation, shift), WEFT_KEYWORD_IN(compile, precision),
                      WEFT_EXAMPLE_KEYWORDS, WEFT_COLUMN_KEYWORDS),
           "graph"_a, "data"_a, nb::kw_only(), "on_step"_a = nb::none(), "on_epoch"_a = nb::none());
  };
  define_training("train", "Trains a copy of the graph on files, as `weft train` does.",
                  train_on_files<false>);
  define_training("fine_tune", "`train` with a new head, for classes or a target of your own.",
                  train_on_files<true>);
  define(
      module, "evaluate", "Measures the graph on labelled examples, as `weft eval` does.",
      +[](const MeasuringOptions& options, ComputationGraph graph, const Path& data) {
        return released([&] { return evaluate(graph, data, options); });
      },
      std::tuple(WEFT_KEYWORD(batch_size), WEFT_KEYWORD(mistakes), WEFT_KEYWORD(progress),
                 WEFT_EXAMPLE_KEYWORDS),
      "graph"_a, "data"_a, nb::kw_only());
  define(module, "predict", "Runs the graph on files, with the preprocessing that it stores.",
         predict_files,
         std::tuple(WEFT_KEYWORD(outputs), WEFT_KEYWORD(top), WEFT_KEYWORD(values_only),
                    WEFT_KEYWORD(progress), WEFT_KEYWORD_IN(input, batch_size),
                    WEFT_FILE_KEYWORDS(input)),
         "graph"_a, "inputs"_a, nb::kw_only());
  define(
      module, "quantize",
      "Quantises the graph, calibrated and checked on `data`, as `weft convert --quantize` does.",
      +[](const QuantizingOptions& options, ComputationGraph graph) {
        return released([&] { return tasks::quantize(graph, options); });
      },
      std::tuple(WEFT_KEYWORD(bits), WEFT_KEYWORD(data), WEFT_KEYWORD(tolerance),
                 WEFT_KEYWORD(keep), WEFT_FILE_KEYWORDS(input)),
      "graph"_a, nb::kw_only());
  module.def(
      "inspect", [](const ComputationGraph& graph) { return inspect(graph); }, "graph"_a,
      "What `weft inspect` prints.");
  module.def("save_report", &save_report, "report"_a, "path"_a,
             "Writes a page with the loss curves and the evaluation.");
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weft::python
