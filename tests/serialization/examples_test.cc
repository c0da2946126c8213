#include "weft/serialization/data/examples.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "tests/serialization/data_checks.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/npy.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;
using testing::SizeIs;

ComputationGraph model_for(const Examples& examples, const Metadata& metadata) {
  GraphBuilder g;
  const NamedType input = examples.input_type(metadata);
  const auto flat = g.add("flat", Flatten{}, g.input(input.name, input.type.sizes));
  const int64_t units = std::max<int64_t>(std::ssize(metadata.class_names), 1);
  return g.build({g.add("out", Dense{.units = units}, flat)}, {.metadata = metadata});
}

Batch all_of(const DataSource& source, uint64_t seed = 0) {
  std::vector<int64_t> rows(source.size());
  std::iota(rows.begin(), rows.end(), 0);
  return source.read(rows, Random(seed));
}

std::vector<float> labels_of(const DataSource& source) {
  return all_of(source).labels.at("out").to_vector<float>();
}

Examples table(std::string_view content, const ExampleOptions& options = {.target = "y"}) {
  return Examples(ScratchFolder().write("t.csv", content), options);
}

void add_picture(const fs::path& path, const std::vector<uint8_t>& row = {0, 255}) {
  fs::create_directories(path.parent_path());
  save_png(Tensor::of({1, 1, std::ssize(row)}, row), path);
}

TEST(Examples, ATableGivesScaledNumbersCategoriesAndAScaledTarget) {
  const Examples examples = table(
      "size,colour,same,y\n1,Red,7,10.5\n3,red,7,14.5\nNA,blue,7,10.5\n"
      "NA,blue,7,14.5\n");
  ASSERT_EQ(examples.task(), Task::Regression);
  const Metadata metadata = examples.fit_metadata();
  EXPECT_THAT(metadata.table->columns,
              ElementsAre(TableColumn{.name = "size", .mean = 2, .marks_missing = true},
                          TableColumn{.name = "colour", .categories = {"Red", "blue"}},
                          TableColumn{.name = "same", .mean = 7, .is_constant = true}));
  const Batch batch = all_of(*examples.source(model_for(examples, metadata)));
  // The constant column gives zeros, not NaN.
  EXPECT_THAT(batch.inputs.at("features").to_vector<float>(),
              ElementsAre(-1, 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 1, 0, 1, 0));
  EXPECT_THAT(batch.labels.at("out").to_vector<float>(), ElementsAre(-1, 1, -1, 1));
  EXPECT_THAT(in_target_units(batch.labels.at("out"), metadata).to_vector<double>(),
              ElementsAre(10.5, 14.5, 10.5, 14.5));
}

TEST(Examples, NamesAndIdsAreLeftOutAndCodesAreCategories) {
  std::string content = ",CustomerId,name,zip,paid,blank,y\n";
  for (int row = 0; row < 12; ++row) {
    content += join_text(row, ',', 900 + row, ",n", row, row % 2 ? ",01067," : ",80331,", row, ",,",
                         row % 3 * 5, '\n');
  }
  const Metadata metadata = table(content).fit_metadata();
  EXPECT_THAT(metadata.class_names, ElementsAre("0", "5", "10"));
  ASSERT_THAT(metadata.table->columns, SizeIs(2));
  EXPECT_THAT(metadata.table->columns[0].categories, ElementsAre("01067", "80331"));
  EXPECT_EQ(metadata.table->columns[1].name, "paid");
  const ColumnOptions stated = {.ignored = {"paid"}, .categorical = {"name"}, .numeric = {"zip"}};
  EXPECT_EQ(table(content).fit_metadata(stated).table->num_features(), 13);
}

TEST(Examples, AStrayWordAmongNumbersIsRefusedOrSkipped) {
  const std::string content = "x,y\n1,a\n2,b\noops,a\n6,b\n";
  EXPECT_THAT([&] { table(content).fit_metadata(); },
              refuses<FormatError>("line 4, column 'x'", "oops", "`.categorical`"));
  std::vector<std::string> skipped;
  const Examples examples = table(content, {.target = "y", .on_skip = record_in(skipped)});
  const auto source = examples.source(model_for(examples, examples.fit_metadata()));
  EXPECT_THAT(labels_of(*source), ElementsAre(0, 1, 1));
  EXPECT_EQ(source->id(2), "5");
  EXPECT_THAT(skipped, ElementsAre(HasSubstr("line 4")));
}

TEST(Examples, WhatCannotBeLearnedIsNamed) {
  EXPECT_THAT([] { table("x,y\n1,a\n2,\n"); }, refuses<BadRow>("line 3", "label is missing"));
  EXPECT_THAT([] { table("x,z\n1,a\n"); }, refuses<FormatError>("'y'", "`.target`", "'x', 'z'"));
  EXPECT_THAT([] { table("x,y\n"); }, refuses<FormatError>("no examples"));
  EXPECT_THAT([] { table("x,y\n1,a\n2,a\n").fit_metadata(); },
              refuses<InvalidArgument>("one class"));
  EXPECT_THAT([] { table("x,x,y\n1,1,a\n2,2,b\n").fit_metadata(); },
              refuses<FormatError>("two col"));
  EXPECT_THAT([] { table("x;y\n1.234;a\n2;b\n").fit_metadata(); },
              refuses<FormatError>("`.decimal`"));
}

TEST(Examples, AModelOfSeveralOutputsTakesWholeNumbersForClasses) {
  const ScratchFolder folder;
  const auto path = folder.write("t.csv", "a,b,c,y\n1,1,1,2\n1,1,1,0\n");
  EXPECT_EQ(Examples(path, {.target = "y"}).task(), Task::Regression);
  EXPECT_EQ(Examples(path, identity({"batch", 3}), {.target = "y"}).task(), Task::Classification);
}

TEST(Examples, ASplitIsStratifiedSeededAndFittedOnItsOwn) {
  std::string content = "x,y\n0,lone\n";
  for (int row = 1; row <= 100; ++row) content += join_text(row, row <= 80 ? ",a\n" : ",b\n");
  const Examples examples = table(content);
  const ComputationGraph graph = model_for(examples, {.class_names = examples.class_names()});
  const auto numbers = [&](const Examples& part) {
    return all_of(*part.source(graph)).inputs.at("features").to_vector<double>();
  };
  const Examples::Split split = examples.split(0.25, 7);
  const std::vector<float> labels = labels_of(*split.held_out.source(graph));
  EXPECT_THAT(labels, SizeIs(25));
  EXPECT_EQ(std::ranges::count(labels, 0), 20);
  EXPECT_EQ(std::ranges::count(labels, 1), 5);
  EXPECT_EQ(numbers(examples.split(0.25, 7).held_out), numbers(split.held_out));
  EXPECT_NE(numbers(examples.split(0.25, 8).held_out), numbers(split.held_out));

  const std::vector<double> training = numbers(split.training);
  std::set<double> seen(training.begin(), training.end());
  for (const double number : numbers(split.held_out)) seen.insert(number);
  EXPECT_THAT(seen, SizeIs(101));
  EXPECT_NEAR(split.training.fit_metadata().table->columns[0].mean,
              std::reduce(training.begin(), training.end()) / 76, 1e-12);
}

TEST(Examples, ClassesAreMatchedByNameAcrossFolders) {
  const ScratchFolder folder;
  for (const char* name :
       {"train/cat/1.png", "train/cafe\u0301/deep/2.PNG", "train/犬/3.png", "train/.cache/4.png",
        "test/Café/5.png", "test/犬/6.png", "odd/owl/7.png"}) {
    add_picture(folder / name);
  }
  const Examples training(folder / "train");
  const Metadata metadata = training.fit_metadata();
  EXPECT_THAT(metadata.class_names, ElementsAre("cafe\u0301", "cat", "犬"));
  EXPECT_THAT(metadata.image->mean, ElementsAre(DoubleEq(0.5)));
  EXPECT_THAT(metadata.image->deviation, ElementsAre(DoubleEq(0.5)));
  const ComputationGraph graph = model_for(training, metadata);
  EXPECT_THAT(labels_of(*Examples(folder / "test").source(graph)), ElementsAre(0, 2));
  EXPECT_THAT([&] { Examples(folder / "odd").source(graph); },
              refuses<InvalidArgument>("7.png", "\"owl\"", "'cat'"));
  EXPECT_THAT([&] { Examples(folder.path()).size(); }, refuses<FormatError>("not classes"));
}

TEST(Examples, FlipsCropsAndShiftsFollowTheSeed) {
  const ScratchFolder folder;
  add_picture(folder / "a/1.png", {1, 2, 3, 4});
  const Examples examples(folder.path());
  const ImagePreprocessing image = {
      .scale = 1, .mean = {0}, .fit = ImagePreprocessing::Fit::Crop, .height = 1, .width = 2};
  const ComputationGraph graph = model_for(examples, {.class_names = {"a", "b"}, .image = image});
  using Outcomes = std::set<std::vector<float>>;
  const auto outcomes = [&](const Augmentation& augmentation) {
    const auto source = examples.source(graph, augmentation);
    Outcomes seen;
    for (uint64_t seed = 0; seed < 100; ++seed) {
      const Tensor input = all_of(*source, seed).inputs.at("image");
      EXPECT_TRUE(identical(input, all_of(*source, seed).inputs.at("image")));
      seen.insert(input.to_vector<float>());
    }
    return seen;
  };
  EXPECT_EQ(outcomes({}), (Outcomes{{2, 3}}));
  EXPECT_EQ(outcomes({.flip = true}), (Outcomes{{2, 3}, {3, 2}}));
  EXPECT_EQ(outcomes({.crop = true}), (Outcomes{{1, 2}, {2, 3}, {3, 4}}));
  EXPECT_EQ(outcomes({.shift = 1}), (Outcomes{{1, 2}, {2, 3}, {3, 4}, {0, 0}}));
}

TEST(Examples, IdxPicturesFindTheirLabels) {
  const ScratchFolder folder;
  folder.write("t-labels-idx1-ubyte", "\0\0\x08\1\0\0\0\2\1\0"s);
  const Examples examples(
      folder.write("t-images-idx3-ubyte", "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\1\xff\0"s));
  const auto source = examples.source(model_for(examples, examples.fit_metadata()));
  EXPECT_THAT(all_of(*source).inputs.at("image").to_vector<float>(),
              ElementsAre(FloatEq(1), FloatEq(-1)));
  EXPECT_THAT(labels_of(*source), ElementsAre(1, 0));
}

TEST(Examples, ALabelOutsideTheClassesNamesItsRow) {
  const ScratchFolder folder;
  const ComputationGraph graph = identity({"batch", 3});
  const auto labels_with = [&](int64_t label) {
    save_npz({{"x", Tensor::zeros(DType::F32, {2, 3})},
              {"same", Tensor::of<int64_t>({2, 1}, {0, label})}},
             folder / "d.npz");
    return all_of(*Examples(folder / "d.npz", graph).source(graph)).labels.at("same");
  };
  EXPECT_TRUE(identical(labels_with(2), Tensor::of<int64_t>({2}, {0, 2})));
  EXPECT_THAT([&] { labels_with(3); }, refuses<InvalidArgument>("row 1", "0 to 2"));
  EXPECT_THAT([&] { labels_with(-1); }, refuses<FormatError>("row 1", "-1"));
}

TEST(ArrayLabels, AreFoundByUsualNamesAndLoseAnAxisThatTheOutputLacks) {
  const ScratchFolder folder;
  const ComputationGraph graph = identity({"batch"});
  for (const auto& [inputs, labels] : {std::pair{"X", "Y"}, {"arr_0", "arr_1"}}) {
    save_npz(
        {{inputs, Tensor::zeros(DType::F32, {2})}, {labels, Tensor::of<float>({2, 1}, {0.5, 7})}},
        folder / "d.npz");
    const Batch batch = all_of(*Examples(folder / "d.npz", graph).source(graph));
    EXPECT_TRUE(identical(batch.labels.at("same"), Tensor::of<float>({2}, {0.5, 7}))) << labels;
  }
}

}  // namespace
}  // namespace weft::test
