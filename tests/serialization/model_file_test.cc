#include "weft/serialization/model_file.h"

#include <cstdlib>

#include "tests/serialization/checks.h"
#include "tests/serialization/graphs.h"
#include "tests/support/program.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"
#include "weft/ops/math.h"
#include "weft/serialization/data/npy.h"

namespace weft::test {
namespace {

void expect_identical(const NamedTensors& found, const NamedTensors& expected) {
  ASSERT_EQ(found.names(), expected.names());
  for (const auto& [name, tensor] : expected)
    EXPECT_TRUE(identical(found.at(name), tensor)) << name;
}

class ModelFile : public testing::Test {
 protected:
  ComputationGraph reload(const ComputationGraph& graph) {
    save(graph, path_);
    return load(path_);
  }

  std::string bytes_of(const ComputationGraph& graph) {
    save(graph, path_);
    return read_file(path_);
  }

  const ScratchFolder folder_;
  const std::filesystem::path path_ = folder_ / "model.weft";
  const Tensor images_ = random_input({10, 2, 6, 6});
  const Tensor labels_ = Tensor::of<int64_t>({10}, {0, 1, 2, 0, 1, 2, 0, 1, 2, 0});
};

TEST_F(ModelFile, KeepsEveryPartOfTheGraph) {
  ComputationGraph graph = small_cnn();
  graph.freeze("stem");
  graph.hold_statistics("norm");
  const ComputationGraph loaded = reload(graph);
  EXPECT_EQ(loaded.summary(), graph.summary());
  EXPECT_EQ(loaded.metadata(), graph.metadata());
  EXPECT_EQ(loaded.state_names(), graph.state_names());
  expect_identical(loaded.weights(), graph.weights());
  for (const GraphNode& node : graph.nodes()) {
    const GraphNode& twin = loaded.node(node.name);
    EXPECT_EQ(twin.vertex.attributes(), node.vertex.attributes()) << node.name;
    EXPECT_EQ(twin.weights, node.weights);
    EXPECT_EQ(twin.frozen, node.frozen);
    EXPECT_EQ(twin.statistics_held, node.statistics_held);
  }
  EXPECT_EQ(loaded.node("logits").vertex.as<Dense>()->units, 3);
}

TEST_F(ModelFile, ATrainedBatchNormPredictsTheSameBitsInANewProcess) {
  Trainer trainer(small_cnn(), {.loss = CrossEntropy{}});
  for (int step = 0; step < 20; ++step) trainer.step(images_, labels_);
  const Tensor expected = Model(trainer.graph()).run(images_);
  EXPECT_TRUE(identical(Model(reload(trainer.graph())).run(images_), expected));

  save_npy(images_, folder_ / "in.npy");
  const Outcome outcome = run_program(
      {program_folder() / "weft", "run", path_, "in.npy", "-o", "out.npy"}, folder_.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(identical(load_npy(folder_ / "out.npy"), expected));
}

TEST_F(ModelFile, TheSameModelGivesTheSameBytes) {
  for (const auto make : {small_cnn, with_custom_vertex}) {
    const std::string bytes = bytes_of(make());
    EXPECT_EQ(bytes_of(make()), bytes);
    EXPECT_EQ(bytes_of(load(path_)), bytes);
  }
}

TEST_F(ModelFile, AnUnregisteredVertexRunsAndTrainsFromItsStoredOps) {
  const ComputationGraph graph = with_custom_vertex();
  const ComputationGraph loaded = reload(graph);
  EXPECT_EQ(loaded.node("gate").vertex.type(), "test.Gate");
  EXPECT_EQ(loaded.node("gate").vertex.attributes(), graph.node("gate").vertex.attributes());
  const NamedTensors inputs = {{"x", random_input({5, 3})}};
  expect_identical(Model(loaded).run(inputs), Model(graph).run(inputs));

  const auto train = [&](const ComputationGraph& start) {
    Trainer trainer(start.with_outputs({"gate"}), {.loss = MeanSquaredError{}});
    for (int step = 0; step < 3; ++step) trainer.step(inputs.at("x"), random_input({5, 2}));
    return trainer.graph().weights();
  };
  const NamedTensors trained = train(loaded);
  EXPECT_EQ(trained.at("gate.calls").item<float>(), 3);
  expect_identical(trained, train(graph));
}

struct Scale {
  static constexpr std::string_view kType = "test.Scale";
  double factor = 1;
  void fields(auto& visit) { visit("factor", factor); }
  Value build(VertexContext& /*context*/, Value x) const { return x * factor; }
};

TEST_F(ModelFile, ARegisteredVertexComesBackAsItself) {
  GraphBuilder g;
  register_vertex<Scale>();
  const auto loaded = reload(g.build({g.add("scale", Scale{2.5}, g.input("x", {Size(), 1}))}));
  ASSERT_NE(loaded.node("scale").vertex.as<Scale>(), nullptr);
  EXPECT_EQ(loaded.node("scale").vertex.as<Scale>()->factor, 2.5);
  EXPECT_EQ(to_string(loaded.inputs()[0].type), "f32[?,1]");
}

TEST_F(ModelFile, ARunResumedFromACheckpointEndsWithTheSameBits) {
  const TrainerOptions options = {
      .loss = CrossEntropy{}, .updater = Adam{}, .schedule = StepDecay{.every = 4, .factor = 0.5}};
  const Dataset data(images_, labels_);
  FitOptions fit = {.epochs = 3, .batch_size = 3, .progress = false};
  Trainer whole(small_cnn(), options);
  whole.fit(data, fit);

  // The run dies after batch 7, so that its last checkpoint, of batch 6, is from inside an epoch.
  const auto die = [](Trainer&, const StepReport& report) {
    if (report.step == 7) throw Error("power cut");
  };
  fit.listeners = {checkpoint_listener(path_, 3), {.on_step = die}};
  EXPECT_THAT([&] { Trainer(small_cnn(), options).fit(data, fit); }, refuses<Error>("power cut"));

  const TrainingState state = load_checkpoint(path_);
  Trainer resumed(state.graph, options);
  resumed.restore(state);
  EXPECT_EQ(resumed.num_steps(), 6);
  fit.listeners = {checkpoint_listener(path_)};
  resumed.fit(data, fit);
  expect_identical(resumed.graph().weights(), whole.graph().weights());
  expect_identical(load(path_).weights(), whole.graph().weights());
}

TEST_F(ModelFile, ACheckpointKeepsTensorsOfEveryTypeAndLayout) {
  TrainingState state = {.graph = one_dense_layer(), .values = {{"rate", 0.1}}};
  for (uint8_t type = 0; type <= static_cast<uint8_t>(DType::F64); ++type) {
    const Tensor matrix = random_input({2, 3}).cast(DType{type});
    state.tensors.set(join_text(DType{type}), matrix.transpose({1, 0}));
  }
  state.tensors.set("empty", Tensor());
  state.tensors.set("scalar", Tensor::scalar(1.5));
  save_checkpoint(state, path_);
  const TrainingState loaded = load_checkpoint(path_);
  expect_identical(loaded.tensors, state.tensors);
  EXPECT_EQ(loaded.values, state.values);

  save(state.graph, path_);
  EXPECT_THAT([&] { load_checkpoint(path_); }, refuses<FormatError>("without training state"));
}

TEST_F(ModelFile, EveryCutOrAlteredFileIsRefused) {
  const std::string bytes = bytes_of(with_custom_vertex());
  expect_every_cut_refused(bytes, [](const auto& path) { load(path); });
  for (size_t size = 0; size < bytes.size(); ++size)
    ASSERT_THROW(load(std::as_bytes(std::span(bytes).first(size))), FormatError) << size;
  expect_no_flip_misread(bytes, [](const auto& path) { return load(path).nodes().empty(); });
  EXPECT_THAT([&] { load(folder_.write("long", bytes + '\0')); }, refuses<FormatError>("goes on"));
}

TEST_F(ModelFile, NoBitOfASmallFileGoesUnchecked) {
  const std::string bytes = bytes_of(one_dense_layer());
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string altered = bytes;
    altered[bit / 8] = static_cast<char>(altered[bit / 8] ^ (1 << bit % 8));
    ASSERT_THAT([&] { load(folder_.write("altered", altered)); }, refuses<Error>("altered")) << bit;
  }
}

TEST_F(ModelFile, ADamagedWeightIsNamed) {
  std::string bytes = bytes_of(one_dense_layer());
  bytes[bytes.size() - 20] ^= 1;  // Before the last checksum and the closing record, 9 bytes each.
  EXPECT_THAT([&] { load(folder_.write("bad.weft", bytes)); },
              refuses<FormatError>("bad.weft", "'dense.weight'", "checksum"));
}

TEST_F(ModelFile, ANewerFormatVersionIsRefusedByName) {
  std::string bytes = bytes_of(one_dense_layer());
  bytes[7] = 9;
  EXPECT_THAT([&] { load(folder_.write("new.weft", bytes)); },
              refuses<Unsupported>("format version 9", "newer weft"));
}

TEST_F(ModelFile, AWeightPastTwoGibibytesRoundTrips) {
  if (std::getenv("WEFT_LARGE_TESTS") == nullptr) {
    GTEST_SKIP() << "needs 5 GB of memory and 2.3 GB of disk; set WEFT_LARGE_TESTS=1";
  }
  GraphBuilder g;
  const auto graph = g.build({g.add("wide", Dense{.units = 24000}, g.input("x", {1, 24000}))});
  // Compared in place: `weight` would make two more copies.
  const auto weight = [](const ComputationGraph& of) {
    return of.data().weights.at("wide.weight").tensor.get();
  };
  EXPECT_TRUE(identical(weight(reload(graph)), weight(graph)));
  EXPECT_GT(std::filesystem::file_size(path_), int64_t{24000} * 24000 * 4);
}

}  // namespace
}  // namespace weft::test
