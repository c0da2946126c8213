// Tables that feed several inputs and teach several outputs.
#include "tests/support/graphs.h"
#include "tests/tools/cli.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Ratings : public Cli {
 protected:
  /// Even users like item 0 and odd ones item 1. The price is 100 times the size, and 50 more for
  /// item 1. Each target lacks a third of its labels.
  Ratings() {
    std::string table = "user,item,size,liked,price\n";
    for (int i = 0; i < 600; ++i) {
      const int user = i * 7 % 20;
      const int item = i / 20 % 2;
      const int size = 1 + i * 5 % 11;
      table += join_text('u', user, ',', item, ',', size, ',',
                         i % 3 == 0         ? ""
                         : user % 2 == item ? "yes"
                                            : "no",
                         ',', i % 3 == 1 ? "NA" : join_text(100 * size + 50 * item), '\n');
    }
    folder_.write("t.csv", table);
    folder_.write("new.csv", "size,item,user\n4,1,u3\n9,0,u3\n");
  }

  void make() const {
    notes_of({"new", "--data", "t.csv", "--target", "liked", "--target", "price", "--task",
              "price=regression", "--input", "user", "--input", "product=item", "--categorical",
              "item", "-o", "new.weft"});
  }

  void expect_learned(const std::string& file) const {
    const ComputationGraph model = load(folder_ / file);
    const tasks::Evaluation found = tasks::evaluate(model, folder_ / "t.csv");
    ASSERT_EQ(found.outputs.size(), 2);
    EXPECT_EQ(found.outputs[0].examples, 400);
    EXPECT_EQ(found.outputs[1].examples, 400);
    EXPECT_GT(found.outputs[0].value("accuracy"), 0.97);
    EXPECT_LT(found.outputs[1].value("mean_absolute_error"), 25);
    const tasks::Predictions predicted = tasks::predict(model, {folder_ / "new.csv"});
    EXPECT_EQ(predicted.classes[0][0].name, "yes");
    EXPECT_EQ(predicted.classes[1][0].name, "no");
    EXPECT_EQ(
        difference(predicted.outputs.at(model.outputs()[1].name), floats({2, 1}, {450, 900}), 0.1),
        "");
  }

  /// As a user would write it, with the items' own numbers.
  static ComputationGraph by_hand() {
    GraphBuilder g;
    auto user = g.add("users", Embedding{21, 8}, g.input("user", {"batch"}, DType::I64));
    auto item = g.add("items", Embedding{2, 8}, g.input("item", {"batch"}, DType::I64));
    auto x = g.add("hidden", Dense{64, Activation::Relu},
                   g.add("all", Merge{}, user, item, g.input("rest", {"batch", 1})));
    return g.build({g.add("first", Dense{2}, x), g.add("second", Dense{1}, x)});
  }
};

TEST_F(Ratings, TheCommandMakesTrainsAndRunsSuchAModel) {
  make();
  const ComputationGraph made = load(folder_ / "new.weft");
  EXPECT_EQ(made.inputs().size(), 3);
  EXPECT_EQ(made.weight("user.embedding.weight").shape()[0], 21);
  const std::string notes = notes_of(
      {"train", "new.weft", "--data", "t.csv", "--loss", "price=huber", "--epochs", "30",
       "--patience", "30", "--watch", "validation_mean_absolute_error/price", "-o", "m.onnx"});
  EXPECT_THAT(notes, HasSubstr("cross-entropy, huber"));
  expect_learned("m.onnx");
  EXPECT_THAT(output_of({"run", "m.onnx", "new.csv", "--format", "csv"}),
              testing::ContainsRegex("liked.*,price\n2,yes,"));
}

TEST_F(Ratings, AModelOfOnesOwnIsWiredByNameAndByPosition) {
  save(by_hand(), folder_ / "own.weft");
  notes_of({"train", "own.weft", "--data", "t.csv", "--target", "liked", "--target", "price",
            "--epochs", "40", "--rate", "0.01", "-o", "m.weft"});
  expect_learned("m.weft");
}

TEST_F(Ratings, ATrainerOfOnesOwnTakesThem) {
  const Examples examples(folder_ / "t.csv",
                          {.target = "liked", .further_targets = {{"price", Task::Regression}}});
  const Metadata metadata = examples.fit_metadata({.inputs = {{"user", {"user"}}}});
  GraphBuilder g;
  for (const auto& [name, type] : examples.input_types(metadata))
    g.input(name, type.sizes, type.dtype);
  const int64_t users = std::ssize(metadata.table->columns[0].categories);
  auto x = g.add("all", Merge{}, g.add("users", Embedding{users + 1, 8}, "user"), "features");
  x = g.add("hidden", Dense{64, Activation::Relu}, x);
  const ComputationGraph graph =
      g.build({g.add("liked", Dense{2}, x), g.add("price", Dense{1}, x)}, {.metadata = metadata});

  Trainer trainer(graph,
                  {.losses = {{.output = "liked", .loss = CrossEntropy{}, .skips_missing = true},
                              {.output = "price", .loss = Huber{}, .skips_missing = true}},
                   .updater = AdamW{1e-2},
                   .schedule = CosineDecay{}});
  trainer.fit(*examples.source(graph), {.epochs = 40, .progress = false});
  save(trainer.graph(), folder_ / "m.weft");
  expect_learned("m.weft");
}

TEST_F(Ratings, TargetsStayWithTheirOutputsWhenTheModelIsCut) {
  make();
  const ComputationGraph made = load(folder_ / "new.weft");
  const Metadata swapped = made.with_outputs({"price", "liked"}).metadata();
  EXPECT_EQ(swapped.table->target, "price");
  EXPECT_THAT(swapped.class_names, testing::IsEmpty());
  EXPECT_THAT(swapped.table->further_targets.at(0).class_names, ElementsAre("no", "yes"));
  EXPECT_THAT(made.with_outputs({"liked"}).metadata().table->further_targets, testing::IsEmpty());
  EXPECT_THAT(
      output_of({"run", "new.weft", "new.csv", "--output", "user.embedding", "--format", "csv"}),
      HasSubstr("user.embedding"));
}

TEST_F(Ratings, MistakesAreNamed) {
  make();
  const auto train = [](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"train", "new.weft", "--data", "t.csv", "-o", "m.weft", "-q"});
    return flags;
  };
  expect_failure(2, train({"--loss", "prise=mae"}), {"--loss names 'prise'", "'price'"});
  expect_failure(2, train({"--input", "size"}), {"--input names 'size'"});
  expect_failure(1, train({"--patience", "2", "--watch", "f1"}),
                 {"--watch is 'f1'", "validation_accuracy/liked"});
  expect_failure(1, {"eval", "new.weft", "--data", "t.csv", "--target", "price"},
                 {"the model's first, 'liked'"});
  expect_failure(
      1, {"new", "--data", "t.csv", "--target", "liked", "--target", "Liked", "-o", "x.weft"},
      {"twice"});
  folder_.write("t.csv", read_file(folder_ / "t.csv") + "u1,0,3,,\n");
  expect_failure(1, train({}), {"line 602", "the label is missing"});
}

TEST_F(Ratings, AModelWithoutStoredColumnsTakesThemByTheNamesOfItsInputs) {
  GraphBuilder g;
  save(g.build({g.add("y", ExpressionVertex{"a - b"}, g.input("size", {"batch"}),
                      g.input("item", {"batch"}))}),
       folder_ / "m.weft");
  EXPECT_THAT(tasks::predict(load(folder_ / "m.weft"), {folder_ / "new.csv"})
                  .outputs.at("y")
                  .to_vector<float>(),
              ElementsAre(3, 9));
}

}  // namespace
}  // namespace weft::test
