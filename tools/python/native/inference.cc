// Models and runners.
#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

/// It keeps its options, so that it can be pickled.
struct KeptModel {
  Model model;
  ModelOptions options;
};

nb::tuple reduce_model(const KeptModel& kept) {
  const nb::object make =
      nb::module_::import_("functools")
          .attr("partial")(nb::type<KeptModel>(), "threads"_a = kept.options.threads,
                           "seed"_a = kept.options.seed,
                           "precision"_a = kept.options.compile.precision,
                           "kernels"_a = kept.options.compile.kernels,
                           "max_memory"_a = kept.options.compile.max_memory,
                           "max_rounds"_a = kept.options.compile.max_rounds);
  return nb::make_tuple(make, nb::make_tuple(ComputationGraph(kept.model.graph())));
}

void run_into(const KeptModel& kept, const Arrays& inputs,
              const std::map<std::string, WritableArray>& outputs) {
  NamedTensors buffers;
  for (const auto& [name, array] : outputs) buffers.set(name, view_of(array));
  released([&] { kept.model.run_into(named(inputs), buffers); });
}

template <typename Inputs>
Inputs run_model(const KeptModel& kept, const Inputs& inputs) {
  return released([&] { return kept.model.run(inputs); });
}

template <typename Inputs>
Inputs step_runner(Exclusive<Runner>& runner, const Inputs& inputs) {
  return released([&] { return runner.with([&](Runner& own) { return own.step(inputs); }); });
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): see `released`.
void bind_inference(nb::module_& module) {
  nb::class_<KeptModel> model(module, "Model",
                              "A graph compiled for inference. Any number of threads may use one.");
  define(
      model, "__init__", "Each new set of input shapes is compiled when it is first run.",
      +[](const ModelOptions& options, KeptModel* self, ComputationGraph graph) {
        new (self) KeptModel{released([&] { return Model(graph, options); }), options};
      },
      std::tuple(WEFT_KEYWORD(threads), WEFT_KEYWORD(seed), WEFT_COMPILE_KEYWORDS), "graph"_a,
      nb::kw_only());
  model.def("run", run_model<Tensor>, "inputs"_a, "For a graph with one input and one output.")
      .def("run", run_model<NamedTensors>, "inputs"_a,
           "Takes every input, and gives every output, by name.")
      .def("run_into", run_into, "inputs"_a, "outputs"_a.noconvert(),
           "Writes each output into the contiguous array of its name.")
      .def(
          "explain",
          [](const KeptModel& kept, const Arrays& inputs) {
            return released([&] { return to_string(kept.model.explain(named(inputs))); });
          },
          "inputs"_a, "The kernels that it runs for these inputs.")
      .def(
          "graph", [](const KeptModel& kept) { return kept.model.graph(); },
          "The graph that it was made from.")
      .def("__reduce__", reduce_model);

  using Held = Exclusive<Runner>;
  const auto set_state = [](Held& runner, const NamedTensors& state) {
    released([&] { runner.with([&](Runner& own) { own.set_state(state); }); });
  };
  nb::class_<Held>(module, "Runner",
                   "Feeds a model a sequence piece by piece, and keeps its states and caches.")
      .def(
          "__init__",
          [](Held* self, const KeptModel& kept) {
            new (self) Held(released([&] { return Runner(kept.model); }));
          },
          "model"_a)
      .def("step", step_runner<Tensor>, "inputs"_a,
           "Takes [batch, time, ...] with any number of steps.")
      .def("step", step_runner<NamedTensors>, "inputs"_a, "The same by name.")
      .def(
          "state",
          [](Held& runner) {
            return released(
                [&] { return runner.with([](const Runner& own) { return own.state(); }); });
          },
          "A copy of the state.")
      .def("set_state", set_state, "state"_a, "Takes what `state` gave.")
      .def("reset", [=](Held& runner) { set_state(runner, {}); }, "Starts a new sequence.");
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weft::python
