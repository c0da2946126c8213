// Writes models and a checkpoint into a new folder, for stored_files_test.cc to read from then on.
// Each NAME.weft has NAME.inputs.npz and NAME.outputs.npz beside it.
#include <iostream>

#include "tests/compatibility/training_run.h"
#include "tests/serialization/graphs.h"
#include "tests/serialization/onnx_text.h"
#include "tests/support/op_cases.h"
#include "tests/support/text_models.h"
#include "tests/support/vertex_cases.h"
#include "weft/ops/families/quantization.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

void store(const fs::path& stem, const ComputationGraph& graph, const NamedTensors& inputs) {
  save(graph, join_text(stem, ".weft"));
  save_npz(inputs, join_text(stem, ".inputs.npz"));
  save_npz(Model(graph).run(inputs), join_text(stem, ".outputs.npz"));
}

/// Graphs side by side as one, each with its names and its open sizes under a prefix.
class Gallery {
 public:
  void add(const std::string& name, const ComputationGraph& graph, const NamedTensors& inputs) {
    const std::string prefix = name + ".";
    for (auto [input, type] : graph.inputs()) {
      for (Size& size : type.sizes)
        size = size.is_number() ? size : Size(join_text(name, '_', size));
      inputs_.set(builder_.input(prefix + input, type.sizes, type.dtype), inputs.at(input));
    }
    for (GraphNode node : graph.nodes()) {
      for (std::string& input : node.inputs) input.insert(0, prefix);
      builder_.add(prefix + node.name, node.vertex, node.inputs);
    }
    for (const auto& [weight, tensor] : graph.weights()) weights_.set(prefix + weight, tensor);
    for (const NamedType& output : graph.nodes().back().outputs)
      outputs_.push_back(prefix + output.name);
  }

  void store_as(const fs::path& stem) const {
    ComputationGraph graph = builder_.build(outputs_);
    graph.set_weights(weights_);
    store(stem, graph, inputs_);
  }

 private:
  GraphBuilder builder_;
  NamedTensors inputs_;
  NamedTensors weights_;
  std::vector<std::string> outputs_;
};

void store_vertices(const fs::path& folder) {
  std::vector<VertexCase> cases = vertex_cases();
  // It differs from "conv2d" only in being large.
  std::erase_if(cases, [](const VertexCase& each) { return each.name == "conv2d_wide"; });
  const Lstm unusual = {.units = 3,
                        .activation = Activation::Elu,
                        .gate_activation = Activation::HardSigmoid,
                        .alpha = 0.5,
                        .gate_alpha = 0.2,
                        .mask_clears_state = true};
  cases.push_back({"lstm_unusual", unusual, {{3, 7, 4}}, true});
  cases.push_back({"rounding", Rounding{.scale = 0.0625, .zero = 9}, {{3, 4}}});
  Gallery gallery;
  for (const VertexCase& each : cases) gallery.add(each.name, each.graph(), each.inputs());
  gallery.store_as(folder / "vertices");
}

std::vector<OpCase> cases_without_gradients() {
  using internal::emit;
  std::vector<OpCase> cases = {
      {"xor", {{6}, {6}}, [](Inputs x) { return (x[0] > 0) ^ (x[1] > 0); }},
      {"bit_cast", {{3}}, [](Inputs x) { return emit("bit_cast", {x[0] > 0}, {{"to", "u8"}}); }},
      {"cumulative_product",
       {{2, 3}},
       [](Inputs x) { return emit("cumulative_product", {x[0]}, {{"axis", 1}}); }},
  };
  for (const char* op : {"scatter_multiply", "scatter_min", "scatter_max"}) {
    cases.push_back({op, {{4, 3}, {3, 3}}, [op](Inputs x) {
                       return emit(op, {x[0], constant(x[0], integers({3}, {2, 0, 2})), x[1]});
                     }});
  }
  const auto add = [&](const char* name, const std::vector<Shape>& shapes,
                       Value (*compute)(Inputs)) { cases.push_back({name, shapes, compute}); };
  add("if", {{3}}, [](Inputs x) {
    return if_else(
        sum(x[0]) > 0, [&] { return std::vector{exp(x[0])}; },
        [&] { return std::vector{-x[0]}; })[0];
  });
  add("loop", {{3}}, [](Inputs x) {
    return while_loop(9, max(x[0]) < 1, {abs(x[0])}, [](Value, const std::vector<Value>& carried) {
      return LoopRound{max(carried[0]) < 4, {carried[0] * 2}, carried};
    })[1];
  });
  add("scan_steps", {{4, 3}, {3}}, [](Inputs x) {
    return scan_steps({x[0]}, {x[1]},
                      [](const std::vector<Value>& rows, const std::vector<Value>& states) {
                        return ScannedStep{{states[0] + rows[0]}, {states[0] * rows[0]}};
                      })[1];
  });
  add("nonzero", {{3, 4}}, [](Inputs x) { return nonzero(x[0] > 0); });
  add("unique_rows", {{9, 2}}, [](Inputs x) { return unique_rows(floor(x[0])).rows; });
  add("non_max_suppression", {{1, 6, 4}, {1, 2, 6}},
      [](Inputs x) { return non_max_suppression(x[0], x[1], {.most_boxes = 4, .overlap = 0.1}); });
  add("tree_leaves", {{5, 2}}, [](Inputs x) {
    const auto table = [&](const Tensor& tensor) { return constant(x[0], tensor); };
    return emit(
        "tree_leaves",
        {x[0], table(integers({3}, {1, 0, 0})), table(floats({3}, {0, 0, 0})),
         table(integers({3, 4}, {1, 1, 2, 2, 1, 1, 1, 1, 2, 2, 2, 2})), table(integers({1}, {0}))},
        {{"depth", 1}});
  });
  add("choose_steps", {{3, 4}}, [](Inputs x) {
    const internal::Values steps = internal::emit_all("choose_steps", {x[0]});
    const internal::Scaling scaling{steps[0], steps[1]};
    return dequantize(quantize(x[0], scaling, DType::U8), scaling);
  });
  add("unpack", {{3, 4}},
      [](Inputs x) { return internal::unpack(cast(floor(abs(x[0]) * 200), DType::U8), 4, true); });
  add("exact", {{3, 4}}, [](Inputs x) { return emit("exact", {floor(x[0] * 9)}); });
  return cases;
}

void store_ops(const fs::path& folder) {
  Gallery gallery;
  for (const auto family : {op_cases, cases_without_gradients}) {
    for (const OpCase& each : family())
      gallery.add(each.name, graph_of(Formula{each.compute}, each.inputs()),
                  numbered(each.inputs()));
  }
  gallery.store_as(folder / "ops");
}

void store_imported(const fs::path& folder) {
  const ComputationGraph graph = import_text(R"(
    net (float[batch,1,4,4] x, int64[2] sizes) => (float[batch,2] y, float[?,?] wide)
    <float[2,1,2,2] kernel = {0.5, -1, 0.25, 2, -0.5, 0.75, 1, -0.25}, float[2] scale = {1.5, 0.5},
     float[2] shift = {0.1, -0.2}, float[2] mean = {0.3, 0}, float[2] variance = {2, 0.5},
     float[2,2] weight = {1, -2, 0.5, 3}, int64[1] rest = {-1}> {
      convolved = Conv(x, kernel)
      normal = BatchNormalization(convolved, scale, shift, mean, variance)
      active = Relu(normal)
      pooled = GlobalAveragePool(active)
      batch = Shape<end = 1>(pooled)
      shape = Concat<axis = 0>(batch, rest)
      flat = Reshape(pooled, shape)
      logits = Gemm<transB = 1>(flat, weight)
      y = Softmax(logits)
      wide = Tile(logits, sizes)
    })");
  store(folder / "imported", graph,
        {{"x", random_floats({3, 1, 4, 4})}, {"sizes", integers({2}, {1, 2})}});
}

/// One layer in each form. No activation is rounded twice, so processors agree on all of them.
void store_quantized(const fs::path& folder) {
  GraphBuilder g;
  std::vector<std::string> layers;
  for (const char* name : {"fixed", "training", "int8", "int4"})
    layers.push_back(g.add(name, Dense{.units = 8}, g.input(join_text(name, "_x"), {"batch", 64})));
  ComputationGraph graph = g.build(layers);
  NamedTensors inputs;
  for (const NamedType& input : graph.inputs()) inputs.set(input.name, random_floats({3, 64}));
  graph = quantize(graph, {.calibration = {inputs}, .keep = {"training.*", "int*"}});
  graph = quantize(graph, {.keep = {"int*"}, .for_training = true});
  graph = quantize(quantize(graph, {.keep = {"int4.*"}}), {.bits = 4});
  store(folder / "quantized", graph, inputs);
}

/// Adapters on plain and quantised weights.
void store_adapted(const fs::path& folder) {
  GraphBuilder g;
  const std::string x = g.add("plain", Dense{.units = 64}, g.input("x", {"batch", 64}));
  ComputationGraph graph = add_lora(
      quantize(g.build({g.add("int4", Dense{.units = 8}, x)}), {.bits = 4, .keep = {"plain.*"}}),
      {.rank = 2, .alpha = 3});
  for (const char* name : {"plain.weight.lora_B", "int4.weight.lora_B"})
    graph.set_weight(name, random_floats(graph.weight(name).shape()));
  store(folder / "adapted", graph, {{"x", random_floats({3, 64})}});
  store(folder / "decoder", random_decoder(), {{"input_ids", random_classes({2, 5}, 256)}});
}

/// Its outputs are the weights that the run ends with.
void store_checkpoint(const fs::path& folder) {
  const NamedTensors data = {{"x", random_floats({32, 4})}, {"labels", random_classes({32}, 3, 1)}};
  Trainer trainer(network_of_the_run(), options_of_the_run());
  // The seventh batch lies inside the second epoch, and between the two batches of an update.
  const auto save_once = [&, batches = 0](Trainer& running, const StepReport&) mutable {
    if (++batches == 7) save_checkpoint(running.state(), folder / "checkpoint.weft");
  };
  complete_the_run(trainer, data, {.on_step = save_once});
  save_npz(data, folder / "checkpoint.inputs.npz");
  save_npz(trainer.graph().weights(), folder / "checkpoint.outputs.npz");
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  using namespace weft::test;
  if (argc != 2 || !std::filesystem::create_directories(argv[1])) {
    std::cerr << "usage: store_files NEW_FOLDER\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  store_vertices(folder);
  store_ops(folder);
  store(folder / "custom", with_custom_vertex(), {{"x", random_floats({2, 3})}});
  store_imported(folder);
  store_quantized(folder);
  store_adapted(folder);
  store_checkpoint(folder);
}
