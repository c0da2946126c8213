// The tasks as a C++ program calls them. The tests of the command cover their rules in depth.
#include <cmath>
#include <sstream>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Runs in a new folder, and expects that nothing is printed.
class Tasks : public testing::Test {
 protected:
  /// A flat costs 3 for each unit of area, and 100 more in the centre.
  Tasks() {
    std::string sold = "area,district,price\n";
    for (int area = 30; area < 130; ++area) {
      sold += join_text(area, ",centre,", 100 + 3 * area, '\n', area, ",suburb,", 3 * area, '\n');
    }
    folder_.write("sold.csv", sold);
    folder_.write("offers.csv", "ref,district,area\nA,centre,50\nB,suburb,100\n");
    fs::current_path(folder_.path());
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
  }
  ~Tasks() override {
    const std::string printed =
        testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr();
    EXPECT_EQ(printed, "");
    fs::current_path(previous_);
  }

  /// Its classes "left" and "right" score the sum of that column of a picture of 2 x 2.
  static ComputationGraph sides(const Size& batch = "batch") {
    GraphBuilder g;
    const auto flat = g.add("flat", Flatten{}, g.input("image", {batch, 1, 2, 2}));
    const Metadata metadata = {.class_names = {"left", "right"}, .image = ImagePreprocessing{}};
    ComputationGraph graph =
        g.build({g.add("logits", Dense{.units = 2, .bias = false}, flat)}, {.metadata = metadata});
    graph.set_weight("logits.weight", floats({2, 4}, {1, 0, 1, 0, 0, 1, 0, 1}));
    return graph;
  }

  static void write_picture(const fs::path& path, bool is_left) {
    fs::create_directories(path.parent_path());
    const Tensor left = Tensor::of<uint8_t>({1, 2, 2}, {255, 0, 255, 0});
    save_png(is_left ? left : Tensor::of<uint8_t>({1, 2, 2}, {0, 255, 0, 255}), path);
  }

  const fs::path previous_ = fs::current_path();
  const ScratchFolder folder_;
};

TEST_F(Tasks, ATableIsLearnedInItsOwnUnits) {
  const tasks::NewNetwork network = tasks::make_network("sold.csv", {.data = {.target = "price"}});
  const tasks::Trained trained = tasks::train(network.graph, "sold.csv", {.epochs = 60});
  const tasks::Predictions offers =
      tasks::predict(trained.graph, {"offers.csv"}, {.input = {.id_column = "ref"}});

  EXPECT_THAT(offers.ids, ElementsAre("A", "B"));
  EXPECT_THAT(offers.outputs.at("prediction").to_vector<double>(),
              ElementsAre(testing::DoubleNear(250, 10), testing::DoubleNear(300, 10)));
  EXPECT_GT(tasks::evaluate(trained.graph, "sold.csv").value("r_squared"), 0.99);
  EXPECT_EQ(trained.report.losses.training.size(), 60);
}

TEST_F(Tasks, PredictionsNameTheClassesAndReturnTheirNotes) {
  write_picture("photos/a.png", true);
  write_picture("photos/b.png", false);
  const tasks::Predictions predictions = tasks::predict(sides(1), {"photos"}, {.top = 2});
  ASSERT_EQ(predictions.classes.size(), 2);
  EXPECT_EQ(predictions.classes[1][0].name, "right");
  EXPECT_NEAR(predictions.classes[1][0].probability, 1 / (1 + std::exp(-2)), 1e-6);
  EXPECT_EQ(predictions.classes[1][1].index, 0);
  EXPECT_THAT(predictions.notes, ElementsAre(HasSubstr("lifted")));

  std::ostringstream csv;
  tasks::write_predictions(sides(), {"photos/a.png"}, csv, tasks::ResultFormat::Csv);
  EXPECT_THAT(csv.str(), testing::StartsWith("file,class,probability\nphotos/a.png,left,0.88"));
}

TEST_F(Tasks, ResultsNeverReplaceAnInputOrAnOldFileForNothing) {
  const std::string offers = read_file("offers.csv");
  EXPECT_THROW(tasks::save_predictions(sides(), {"offers.csv"}, "./offers.csv"), tasks::UsageError);
  folder_.write("bad.png", "\x89PNG\r\n\x1a\n");
  const tasks::PredictionOptions skipping = {.input = {.on_skip = [](const Error&) {}}};
  EXPECT_THAT(
      refusal([&] { tasks::save_predictions(sides(), {"bad.png"}, "offers.csv", skipping); }),
      HasSubstr("none is left"));
  EXPECT_EQ(read_file("offers.csv"), offers);
}

TEST_F(Tasks, ClassesMatchFoldersWhoseNamesAreDecomposed) {
  write_picture("test/\u1100\u1169\u110b\u1163\u11bc\u110b\u1175/a.png", true);
  write_picture("test/\u30cf\u309a\u30f3\u30bf\u3099/a.png", false);
  write_picture("test/\u30cf\u309a\u30f3\u30bf\u3099/b.png", true);
  const ComputationGraph model =
      tasks::with_overrides(sides(), {.class_names = {"고양이", "パンダ"}});
  const tasks::Evaluation evaluation = tasks::evaluate(model, "test");
  EXPECT_DOUBLE_EQ(evaluation.value("accuracy"), 2.0 / 3);
  EXPECT_EQ(evaluation.outputs[0].mistakes.at(0).prediction, "고양이");
  EXPECT_EQ(nlohmann::json::parse(to_json(evaluation))["confusion_matrix"].dump(), "[[1,0],[1,1]]");
  EXPECT_THAT(refusal([&] { evaluation.value("loss"); }), HasSubstr("'accuracy'"));
}

TEST_F(Tasks, AModelGetsANewHeadWithOrWithoutData) {
  const ComputationGraph model = sides();
  const NewHead replaced = replace_head(model, {.units = 5});
  EXPECT_EQ(to_string(replaced.graph.outputs()[0].type), "f32[batch,5]");
  EXPECT_EQ(replaced.features, "flat");

  for (const std::string name : {"a", "b", "c"}) write_picture("photos/" + name + "/1.png", true);
  const Examples photos("photos");
  const tasks::Adapted adapted = tasks::adapt(model, photos, {.new_head = true});
  EXPECT_THAT(adapted.graph.metadata().class_names, ElementsAre("a", "b", "c"));
  EXPECT_THAT(adapted.notes, Contains(HasSubstr("a new head reads 'flat'")));
}

TEST_F(Tasks, ACancelledTrainingResumesExactly) {
  const ComputationGraph network =
      tasks::make_network("sold.csv", {.data = {.target = "price"}}).graph;
  const auto stop = [](Trainer& trainer, const StepReport& step) {
    if (step.step == 9) trainer.cancel();
  };
  tasks::Training training(network, "sold.csv", {.epochs = 3, .listeners = {{.on_step = stop}}});
  if (training.run().end == FitResult::End::Cancelled) training.save_checkpoint("run.checkpoint");

  const tasks::Trained resumed =
      tasks::train(network, "sold.csv", {.epochs = 3, .resume = "run.checkpoint"});
  const tasks::Trained whole = tasks::train(network, "sold.csv", {.epochs = 3});
  EXPECT_EQ(difference(resumed.graph.weights(), whole.graph.weights(), 0), "");
  EXPECT_EQ(resumed.report.losses.training.size(), 3);
}

TEST_F(Tasks, RefusalsNameTheSetting) {
  const auto refusal_of = [](const tasks::TrainingOptions& options) {
    return refusal([&] { tasks::train(sides(), "photos", options); });
  };
  write_picture("photos/left/a.png", true);
  write_picture("photos/up/a.png", true);
  EXPECT_THAT(refusal_of({}), HasSubstr("`.new_head`"));
  EXPECT_THAT(refusal_of({.batch_size = -1}), HasSubstr("`.batch_size`"));
  EXPECT_THAT(refusal_of({.loss = "hinge"}), HasSubstr("`.loss`"));
  EXPECT_THAT(refusal_of({.validation_share = 20}), HasSubstr("`.validation_share`"));
  EXPECT_THAT(refusal_of({.overrides = {.height = 2}}), HasSubstr("`.width`"));
  EXPECT_THAT(refusal([] { tasks::make_network("sold.csv"); }), HasSubstr("`.target`"));
}

TEST_F(Tasks, ReadingDataCanBeCancelledAndIsThenNoBadRow) {
  std::string long_table = "area,price\n";
  for (int row = 0; row < 20'000; ++row) long_table += join_text(row % 90, ',', row % 70, ".5\n");
  folder_.write("long.csv", long_table);
  save_npz(
      {{"x", Tensor::zeros(DType::F32, {20'000, 2})}, {"y", Tensor::zeros(DType::F32, {20'000})}},
      "long.npz");
  write_picture("photos/left/a.png", true);
  write_picture("photos/right/a.png", false);
  const Examples table("long.csv", {.target = "price"});
  const Examples photos("photos");
  const SkipHandler on_skip = [](const Error& error) { ADD_FAILURE() << error.what(); };

  const CancelScope scope([] { return true; });
  EXPECT_THROW(Examples("long.csv", {.target = "price", .on_skip = on_skip}), Cancelled);
  EXPECT_THROW(Examples("long.npz", {.on_skip = on_skip}), Cancelled);
  EXPECT_THROW(Examples("photos", {.on_skip = on_skip}), Cancelled);
  EXPECT_THROW(table.fit_metadata(), Cancelled);
  EXPECT_THROW(photos.fit_metadata(), Cancelled);
}

TEST_F(Tasks, CancellingIsNotTakenForAModelThatFails) {
  GraphBuilder g;
  const ComputationGraph graph = g.build({g.add("y", Dense{64}, g.input("x", {"batch", 64}))});
  const CancelScope scope([] { return true; });
  EXPECT_THROW(tasks::quantize(graph), Cancelled);
}

TEST_F(Tasks, AReportKeepsAProgramsOwnTextAsText) {
  const tasks::Findings findings = {.measures = {{.title = "<i>"}}};
  tasks::save_report({.title = "<i>", .facts = {{"<i>", "<i>"}}, .evaluation = {{findings}, "<i>"}},
                     "page.html");
  EXPECT_THAT(read_file("page.html"), testing::Not(HasSubstr("<i>")));
}

}  // namespace
}  // namespace weft::test
