#include "tests/serialization/data_checks.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/io/spool.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/onnx/metadata_properties.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

struct Everything {
  std::vector<float> values;
  std::vector<std::string> ids;
  std::vector<size_t> batches;
};

Everything read_all(const ComputationGraph& graph, const std::vector<fs::path>& paths,
                    const InputOptions& options = {}) {
  Everything all;
  InputReader reader(graph, paths, options);
  while (const std::optional<InputBatch> batch = reader.next()) {
    const std::vector<float> values = batch->inputs.at("x").to_vector<float>();
    all.values.insert(all.values.end(), values.begin(), values.end());
    all.ids.insert(all.ids.end(), batch->ids.begin(), batch->ids.end());
    all.batches.push_back(batch->ids.size());
  }
  return all;
}

Metadata flats() {
  return {.table = TablePreprocessing{
              .columns = {{.name = "area", .mean = 50, .deviation = 10, .marks_missing = true},
                          {.name = "home town", .categories = {"New York", "Zürich"}}}}};
}

TEST(InputReader, ColumnsAndCategoriesAreMatchedByName) {
  const ScratchFolder folder;
  const auto path = folder.write(
      "t.csv", "Home_Town;Ref;note;AREA\nZÜRICH;007;a;65,0\nnew  york;008;b;\nOslo;=9;c;40\n");
  const Everything all =
      read_all(identity({"batch", 4}, flats()), {path}, {.batch_size = 2, .id_column = "ref"});
  EXPECT_THAT(all.values, ElementsAre(1.5, 0, 0, 1, 0, 1, 1, 0, -1, 0, 0, 0));
  EXPECT_THAT(all.ids, ElementsAre("007", "008", "=9"));
  EXPECT_THAT(all.batches, ElementsAre(2, 1));
}

TEST(InputReader, WhatTheModelExpectsOfATableIsSaid) {
  const ScratchFolder folder;
  const auto read = [&](std::string_view content, const Metadata& metadata) {
    return [&folder, content, metadata] {
      read_all(identity({"batch", 4}, metadata), {folder.write("t.csv", content)});
    };
  };
  Metadata strict = flats();
  strict.table->missing = strict.table->unknown_category = TablePreprocessing::Gap::Refuse;
  EXPECT_THAT(read("area,town\n1,x\n", flats()), refuses<FormatError>("'home town'", "'town'"));
  EXPECT_THAT(read("area,home town\n1,Oslo\n", strict), refuses<BadRow>("Oslo", "'Zürich'"));
  EXPECT_THAT(read("area,home town\nNA,Zürich\n", strict), refuses<BadRow>("line 2", "missing"));
  EXPECT_THAT(read("1,2,3\n", {}), refuses<InvalidArgument>("3 numbers", "f32[batch,4]"));
  EXPECT_THAT(read("1,2,,4\n", {}), refuses<BadRow>("column 3", "missing"));
  EXPECT_THAT(read("1,2,3,1e39\n", {}), refuses<BadRow>("1e39"));
}

TEST(InputReader, BadRowsCanBeSkipped) {
  const ScratchFolder folder;
  const auto path = folder.write("t.csv", "a,b\n1,2\n3,x\n4\n5,6\n");
  std::vector<std::string> skipped;
  const Everything all = read_all(identity({"batch", 2}), {path}, {.on_skip = record_in(skipped)});
  EXPECT_THAT(all.values, ElementsAre(1, 2, 5, 6));
  EXPECT_THAT(all.ids, ElementsAre("2", "5"));
  EXPECT_THAT(skipped, ElementsAre(HasSubstr("line 3"), HasSubstr("line 4")));
}

TEST(InputReader, AFolderGivesItsPicturesInOrderAndReportsTheBadOnes) {
  const ScratchFolder folder;
  fs::create_directories(folder / "c/__MACOSX");
  fs::create_directory_symlink("..", folder / "c/again");
  save_png(Tensor::full(DType::U8, {1, 1, 1}, 1), folder / "a.PNG");
  save_png(Tensor::full(DType::U8, {1, 1, 2}, 2), folder / "c/写真");
  for (const char* name :
       {"b.jpg", ".DS_Store", "._a.png", "Thumbs.db", "c/__MACOSX/a.png", "n.txt"}) {
    folder.write(name, "no picture");
  }
  const auto graph = identity({"batch", 1, "h", "w"}, {.image = ImagePreprocessing{.scale = 1}});
  EXPECT_THAT([&] { read_all(graph, {folder.path()}); }, refuses<FormatError>("b.jpg"));
  std::vector<std::string> skipped;
  const Everything all =
      read_all(graph, {folder.path()}, {.batch_size = 4, .on_skip = record_in(skipped)});
  EXPECT_THAT(all.values, ElementsAre(1, 2, 2));
  EXPECT_THAT(all.ids, ElementsAre(EndsWith("/a.PNG"), EndsWith("/c/写真")));
  EXPECT_THAT(all.batches, ElementsAre(1, 1));
  EXPECT_THAT(skipped, ElementsAre(HasSubstr("b.jpg")));
}

TEST(InputReader, ArraysComeWholeOrInBatches) {
  const ScratchFolder folder;
  const Tensor x = Tensor::of<float>({3, 2}, {1, 2, 3, 4, 5, 6});
  save_npz({{"y", Tensor::zeros(DType::I64, {3})}, {"x", x}}, folder / "a.npz");
  save_npy(x.rows(0, 1), folder / "b.npy");
  const ComputationGraph graph = identity({"batch", 2});
  EXPECT_THAT(read_all(graph, {folder / "a.npz"}).batches, ElementsAre(3));
  const Everything all = read_all(graph, {folder / "a.npz", folder / "b.npy"}, {.batch_size = 2});
  EXPECT_THAT(all.values, ElementsAre(1, 2, 3, 4, 5, 6, 1, 2));
  EXPECT_THAT(all.batches, ElementsAre(2, 1, 1));
  EXPECT_THAT(all.ids[2], EndsWith("a.npz:2"));
  EXPECT_THAT([&] { read_all(identity({"batch", 5}), {folder / "b.npy"}); },
              refuses<InvalidArgument>("b.npy", "f32[1,2]", "f32[batch,5]"));
  EXPECT_THAT([&] { read_all(graph, {folder / "b.npy", folder.write("t.csv", "1,2")}); },
              refuses<InvalidArgument>("one kind"));
}

TEST(Spool, ReadsAlikeFromMemoryAndFromItsFile) {
  internal::Spool spool(4);
  for (const char* piece : {"abc", "defgh", "i", "jk"}) spool.append(piece);
  EXPECT_FALSE(spool.is_in_memory());
  std::string text(9, ' ');
  spool.read(1, 9, text.data());
  EXPECT_EQ(text, "bcdefghij");
}

TEST(Metadata, EverySettingSurvivesBothFormats) {
  Metadata metadata = flats();
  metadata.table->columns[0].mean = 0.1 + 0.2;
  metadata.table->missing = TablePreprocessing::Gap::Refuse;
  metadata.table->target = "price";
  metadata.table->target_mean = 1e300;
  metadata.table->target_deviation = 5e-324;
  metadata.image = imagenet_preprocessing();
  metadata.image->filter = ImagePreprocessing::Filter::Bicubic;
  metadata.image->bgr = true;
  metadata.class_names = {"\"猫\"\n", ""};
  metadata.properties = {{"licence", "MIT"}, {"weft.other", "{"}};
  EXPECT_EQ(internal::from_properties(internal::to_properties(metadata)), metadata);
  const ScratchFolder folder;
  for (const char* name : {"m.weft", "m.onnx"}) {
    save(identity({"batch", 2}, metadata), folder / name);
    EXPECT_EQ(load(folder / name).metadata().table, metadata.table) << name;
    EXPECT_EQ(load(folder / name).metadata().image, metadata.image) << name;
  }
}

TEST(Metadata, WhatPropertiesCannotHoldIsNamed) {
  EXPECT_THAT([] { internal::to_properties({.class_names = {"caf\xe9"}}); },
              refuses<Unsupported>("class_names", "UTF-8"));
  const std::string malformed[] = {"",
                                   "[]",
                                   R"({"fit":"fold"})",
                                   R"({"mean":["a"]})",
                                   R"({"gamma":2})",
                                   std::string(100000, '[')};
  for (const std::string& text : malformed) {
    EXPECT_THAT([&] { internal::from_properties({{"weft.image", text}}); },
                refuses<FormatError>("weft.image"));
  }
}

}  // namespace
}  // namespace weft::test
