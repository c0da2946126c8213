// The Trainer.
#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

using HeldTrainer = Exclusive<Trainer>;

template <typename Use>
auto use_trainer(HeldTrainer& trainer, const Use& use) {
  return released([&] { return trainer.with(use); });
}

/// Listeners may do these too.
template <typename Use>
auto consult_trainer(HeldTrainer& trainer, const Use& use) {
  return released([&] { return trainer.with_nested(use); });
}

Batch batch_of(const Arrays& inputs, const std::optional<Arrays>& labels) {
  return {named(inputs), labels ? named(*labels) : NamedTensors()};
}

template <typename Settings, typename... Gets>
void define_class(nb::module_& module, const char* name, const char* doc,
                  Keyword<Gets>... keywords) {
  nb::class_<Settings> type(module, name, doc);
  define(
      type, "__init__", "Its fields are those of the C++ struct.",
      +[](const Settings& settings, Settings* self) { new (self) Settings(settings); },
      std::tuple(keywords...));
}

void bind_settings(nb::module_& module) {
  define_class<WeightedLoss>(module, "WeightedLoss", "One of several losses, which are summed.",
                             WEFT_KEYWORD(output), WEFT_KEYWORD(loss), WEFT_KEYWORD(weight),
                             WEFT_KEYWORD(labels), WEFT_KEYWORD(against),
                             WEFT_KEYWORD(skips_missing));
  define_class<Objective>(module, "Objective",
                          "One of several aims that take turns on one set of weights.",
                          WEFT_KEYWORD(name), WEFT_KEYWORD(losses), WEFT_KEYWORD(parameters),
                          WEFT_KEYWORD(updater), WEFT_KEYWORD(every));
  define_class<ParameterGroup>(
      module, "ParameterGroup", "Other settings for the parameters that match.",
      WEFT_KEYWORD(patterns), WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(weight_decay),
      WEFT_KEYWORD(l1), WEFT_KEYWORD(l2), WEFT_KEYWORD(updater));
  define_class<EarlyStopping>(module, "EarlyStopping", "Stops after so many epochs without a gain.",
                              WEFT_KEYWORD(patience), WEFT_KEYWORD(min_improvement),
                              WEFT_KEYWORD(restore_best), WEFT_KEYWORD(watch));
  nb::class_<Dataset>(module, "Dataset",
                      "Examples in arrays, or in mappings of names to arrays, which it shares.")
      .def(
          "__init__",
          [](Dataset* self, const Arrays& inputs, const std::optional<Arrays>& labels) {
            new (self) Dataset(batch_of(inputs, labels));
          },
          "inputs"_a, "labels"_a = nb::none())
      .def("__len__", &Dataset::size);
}

void bind_reports(nb::module_& module) {
  nb::class_<StepReport>(module, "StepReport", "What `on_step` is told after a batch.")
      .def_ro("step", &StepReport::step, "The updates so far.")
      .def_ro("epoch", &StepReport::epoch, "The epochs that are complete.")
      .def_ro("loss", &StepReport::loss, "Of this batch.")
      .def_ro("learning_rate", &StepReport::learning_rate, "Of this update.")
      .def_ro("measures", &StepReport::measures, "Numbers by name.");
  nb::class_<EpochReport>(module, "EpochReport", "What `on_epoch` is told after an epoch.")
      .def_ro("epoch", &EpochReport::epoch, "Counts from 1.")
      .def_ro("loss", &EpochReport::loss, "The mean over its examples.")
      .def_ro("validation_loss", &EpochReport::validation_loss, "None without validation data.")
      .def_ro("seconds", &EpochReport::seconds, "How long it took.")
      .def_ro("measures", &EpochReport::measures,
              "Numbers by name, such as 'validation_accuracy'.");
  nb::class_<FitResult>(module, "FitResult", "What `fit` gives.")
      .def_ro("end", &FitResult::end, "Why it ended.")
      .def_ro("epochs", &FitResult::epochs, "Those that it completed.");
  nb::class_<LossGradients>(module, "LossGradients", "What `gradients` gives.")
      .def_ro("loss", &LossGradients::loss, "Of the batch.")
      .def_ro("parameters", &LossGradients::parameters, "For those that are not frozen.")
      .def_ro("inputs", &LossGradients::inputs, "For the floating-point inputs.");
}

FitResult fit(FitOptions options, HeldTrainer& trainer, const Dataset& data,
              const Dataset* validation, const Callback<StepReport>& on_step,
              const Callback<EpochReport>& on_epoch) {
  options.validation = validation;
  options.listeners = {listener_of(on_step, on_epoch)};
  return use_trainer(trainer, [&](Trainer& own) { return own.fit(data, options); });
}

double step(HeldTrainer& trainer, const Arrays& inputs, const std::optional<Arrays>& labels,
            std::string_view objective) {
  const Batch batch = batch_of(inputs, labels);
  return use_trainer(trainer, [&](Trainer& own) {
    return objective.empty() ? own.step(batch) : own.step(objective, batch);
  });
}

}  // namespace

Listener listener_of(const Callback<StepReport>& on_step, const Callback<EpochReport>& on_epoch) {
  const auto calling = [](nb::handle function) {
    return [function](Trainer& trainer, const auto& report) {
      if (!call_back(function, report)) trainer.cancel();
    };
  };
  Listener listener;
  if (on_step) listener.on_step = calling(*on_step);
  if (on_epoch) listener.on_epoch = calling(*on_epoch);
  return listener;
}

// NOLINTBEGIN(performance-unnecessary-value-param): see `released`.
void bind_training(nb::module_& module) {
  bind_settings(module);
  bind_reports(module);
  nb::class_<HeldTrainer> trainer(
      module, "Trainer",
      "Adjusts a copy of a graph's weights. A step that raises changes nothing.");
  define(
      trainer, "__init__", "Give `loss` for one output, and otherwise `losses` or `objectives`.",
      +[](const TrainerOptions& options, HeldTrainer* self, ComputationGraph graph) {
        new (self) HeldTrainer(released([&] { return Trainer(graph, options); }));
      },
      std::tuple(WEFT_KEYWORD(loss), WEFT_KEYWORD(losses), WEFT_KEYWORD(updater),
                 WEFT_KEYWORD(schedule), WEFT_KEYWORD(groups), WEFT_KEYWORD(l1), WEFT_KEYWORD(l2),
                 WEFT_KEYWORD(clip_value), WEFT_KEYWORD(clip_norm), WEFT_KEYWORD(accumulate),
                 WEFT_KEYWORD(truncate), WEFT_KEYWORD(seed), WEFT_KEYWORD(threads),
                 WEFT_KEYWORD(parameters), WEFT_KEYWORD(objectives), WEFT_KEYWORD(average_decay),
                 WEFT_COMPILE_KEYWORDS),
      "graph"_a, nb::kw_only());
  define(trainer, "fit",
         "Trains for some epochs, or completes a call that was cut short. A callback that returns "
         "False ends it.",
         fit,
         std::tuple(WEFT_KEYWORD(epochs), WEFT_KEYWORD(batch_size), WEFT_KEYWORD(shuffle),
                    WEFT_KEYWORD(early_stopping), WEFT_KEYWORD(progress)),
         "data"_a, nb::kw_only(), "validation"_a = nb::none(), "on_step"_a = nb::none(),
         "on_epoch"_a = nb::none());
  trainer
      .def("step", step, "inputs"_a, "labels"_a = nb::none(), nb::kw_only(), "objective"_a = "",
           "Trains on one batch, and returns the loss that it had before.")
      .def(
          "predict",
          [](HeldTrainer& held, const Tensor& input) {
            return consult_trainer(held, [&](Trainer& own) { return own.predict(input); });
          },
          "inputs"_a, "Runs the graph on the weights as they are now.")
      .def(
          "predict",
          [](HeldTrainer& held, const NamedTensors& inputs,
             const std::vector<std::string>& outputs) {
            return consult_trainer(held,
                                   [&](Trainer& own) { return own.predict(inputs, outputs); });
          },
          "inputs"_a, "outputs"_a = std::vector<std::string>(),
          "The same by name, for any vertices.")
      .def(
          "evaluate",
          [](HeldTrainer& held, const Dataset& data, int64_t batch_size) {
            return consult_trainer(held,
                                   [&](Trainer& own) { return own.evaluate(data, batch_size); });
          },
          "data"_a, "batch_size"_a = 256, "The mean loss in inference mode.")
      .def(
          "gradients",
          [](HeldTrainer& held, const Arrays& inputs, const std::optional<Arrays>& labels,
             std::string_view objective) {
            return consult_trainer(held, [&](Trainer& own) {
              return own.gradients(batch_of(inputs, labels), objective);
            });
          },
          "inputs"_a, "labels"_a = nb::none(), nb::kw_only(), "objective"_a = "",
          "Those that `step` would start from. It changes nothing.")
      .def(
          "graph",
          [](HeldTrainer& held) { return consult_trainer(held, std::mem_fn(&Trainer::graph)); },
          "The graph with a copy of the current weights.")
      .def(
          "averaged_graph",
          [](HeldTrainer& held) {
            return consult_trainer(held, std::mem_fn(&Trainer::averaged_graph));
          },
          "The same with the averages that `average_decay` asks for.")
      .def(
          "num_steps",
          [](HeldTrainer& held) { return consult_trainer(held, std::mem_fn(&Trainer::num_steps)); },
          "The updates so far.")
      .def(
          "set_weights",
          [](HeldTrainer& held, const NamedTensors& values) {
            consult_trainer(held, [&](Trainer& own) { own.set_weights(values); });
          },
          "values"_a, "Overwrites those weights, and keeps the updater's state.")
      .def(
          "set_learning_rate",
          [](HeldTrainer& held, double rate) {
            consult_trainer(held, [&](Trainer& own) { own.set_learning_rate(rate); });
          },
          "rate"_a, "Replaces the updater's rate.")
      .def(
          "save_checkpoint",
          [](HeldTrainer& held, const Path& path) {
            consult_trainer(
                held, [&](const Trainer& own) { save_checkpoint(own.borrowed_state(), path); });
          },
          "path"_a, "Writes all that is needed to go on exactly from here.")
      .def(
          "restore",
          [](HeldTrainer& held, const Path& path) {
            use_trainer(held, [&](Trainer& own) { own.restore(load_checkpoint(path)); });
          },
          "path"_a, "Goes on from a checkpoint of the same graph and updater.");
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weft::python
