// Models and runners.
#include "tools/c/objects.h"

namespace weft::c {

ModelOptions model_options(const weft_model_options* given) {
  constexpr int64_t kMostThreads = 1024;
  const weft_model_options options = read_options(given);
  if (options.threads < 0 || options.threads > kMostThreads)
    throw InvalidArgument("`threads` is ", options.threads, ", and not in 0..", kMostThreads);
  return {.threads = static_cast<int>(options.threads),
          .compile = {.precision = options.bf16 != 0 ? Precision::BF16 : Precision::F32,
                      .max_memory = options.max_memory,
                      .max_rounds = options.max_rounds}};
}

}  // namespace weft::c

using namespace weft;
using namespace weft::c;

// NOLINTBEGIN(readability-identifier-naming): weft_c.h names these.
struct weft_model {
  static constexpr const char* kName = "weft_model";
  Model model;
};

struct weft_runner {
  static constexpr const char* kName = "weft_runner";
  Exclusive<Runner> runner;
};
// NOLINTEND(readability-identifier-naming)

weft_status weft_model_new(const weft_graph* graph, const weft_model_options* options,
                           weft_model** model) {
  return make_handle(model, [&] { return Model(find(graph)->graph, model_options(options)); });
}

weft_status weft_model_run_into(const weft_model* model, const weft_tensor* inputs,
                                size_t num_inputs, const weft_tensor* outputs, size_t num_outputs) {
  return guarded([&] {
    const auto held = find(model);
    NamedTensors buffers = view_all(outputs, num_outputs, "outputs");
    const std::vector<NamedType>& declared = held->model.graph().outputs();
    if (declared.size() == 1 && num_outputs == 1 && buffers.find("") != nullptr)
      buffers = {{declared[0].name, buffers.at("")}};
    held->model.run_into(view_all(inputs, num_inputs, "inputs"), buffers);
  });
}

weft_status weft_model_run(const weft_model* model, const weft_tensor* inputs, size_t num_inputs,
                           weft_results** results) {
  return make_handle(
      results, [&] { return find(model)->model.run(view_all(inputs, num_inputs, "inputs")); });
}

weft_status weft_runner_new(const weft_model* model, weft_runner** runner) {
  return make_handle(runner, [&] { return Runner(find(model)->model); });
}

weft_status weft_runner_step(weft_runner* runner, const weft_tensor* inputs, size_t num_inputs,
                             weft_results** results) {
  return make_handle(results, [&] {
    return find(runner)->runner.with(
        [&](Runner& own) { return own.step(view_all(inputs, num_inputs, "inputs")); });
  });
}

weft_status weft_runner_state(const weft_runner* runner, weft_results** state) {
  return make_handle(state, [&] {
    return find(runner)->runner.with([](const Runner& own) { return own.state(); });
  });
}

weft_status weft_runner_set_state(weft_runner* runner, const weft_tensor* state, size_t count) {
  return guarded([&] {
    find(runner)->runner.with([&](Runner& own) {
      count == 0 ? own.reset() : own.set_state(view_all(state, count, "state"));
    });
  });
}
