// The files that `save_onnx` leaves. tests/conformance/test_onnx_export.py checks what they
// compute.
#include "tests/serialization/checks.h"
#include "tests/support/graphs.h"
#include "weft/serialization/io/file_kind.h"
#include "weft/serialization/onnx/export/translator.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

ComputationGraph network(uint64_t seed) {
  GraphBuilder g;
  const auto hidden = g.add("hidden", Dense{64, Activation::Relu}, g.input("x", {"batch", 32}));
  return g.build({g.add("logits", Dense{3}, hidden)}, {.seed = seed});
}

std::string bytes_of_weight(const ComputationGraph& graph) {
  const Tensor weight = graph.weight("hidden.weight");
  return {static_cast<const char*>(weight.data()), static_cast<size_t>(weight.num_bytes())};
}

class OnnxExport : public testing::Test {
 protected:
  void save_apart(uint64_t seed) const {
    save_onnx(network(seed), path_, {.external_data_above = 0});
  }

  const ScratchFolder folder_;
  const fs::path path_ = folder_ / "m.onnx";
  const fs::path data_ = folder_ / "m.onnx.data";
};

TEST_F(OnnxExport, EveryOpThatAVertexCanEmitHasARule) {
  size_t count = 0;
  for (const internal::Op* op : internal::all_ops()) {
    EXPECT_EQ(internal::exporting::all_rules().contains(op->name), !op->compiler_only) << op->name;
    count += op->compiler_only ? 0 : 1;
  }
  EXPECT_EQ(internal::exporting::all_rules().size(), count);
}

TEST_F(OnnxExport, TheSameGraphGivesTheSameBytes) {
  save_onnx(network(1), path_);
  save_onnx(network(1), folder_ / "other.onnx");
  EXPECT_EQ(read_file(path_), read_file(folder_ / "other.onnx"));
  EXPECT_EQ(internal::file_kind(path_), internal::FileKind::Onnx);
  EXPECT_THAT(folder_.names(), ElementsAre("m.onnx", "other.onnx"));
}

TEST_F(OnnxExport, AnOpsetThatIsNotKnownIsRefused) {
  for (const int opset : {-1, 6, 1000}) {
    EXPECT_THAT([&] { save_onnx(network(1), path_, {.opset = opset}); },
                refuses<Unsupported>(join_text("opset ", opset), "from 11 to"));
  }
  EXPECT_THAT([&] { save_onnx(network(1), path_, {.opset = 9}); },
              refuses<Unsupported>("'hidden'", "'logits'", "needs opset 11"));
  EXPECT_THAT(folder_.names(), ElementsAre());
}

TEST_F(OnnxExport, OneReportNamesEachVertexAndTheOpsetThatItNeeds) {
  const Formula dilated{[](Inputs x) { return average_pool(x[0], 2, {.dilation = 2}); }};
  GraphBuilder g;
  const auto first = g.add("first", dilated, g.input("x", {1, 2, 9}));
  const ComputationGraph graph = g.build({g.add("second", dilated, first)});
  EXPECT_THAT([&] { save_onnx(graph, path_); },
              refuses<Unsupported>("opset 17", "'first'", "'second'", "needs opset 19"));
  save_onnx(graph, path_, {.opset = 19});
}

TEST_F(OnnxExport, ExternalDataIsReplacedWithItsModel) {
  save_apart(1);
  const std::string model = read_file(path_);
  EXPECT_THAT(model, HasSubstr("m.onnx.data"));
  EXPECT_LT(model.size(), 1000);
  fs::permissions(data_, fs::perms::owner_read | fs::perms::owner_write);

  save_apart(2);
  EXPECT_THAT(folder_.names(), ElementsAre("m.onnx", "m.onnx.data"));
  EXPECT_EQ(read_file(path_), model);
  EXPECT_NE(read_file(data_).find(bytes_of_weight(network(2))), std::string::npos);
  EXPECT_EQ(fs::status(data_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  // ONNX's checker refuses data with a second link.
  EXPECT_EQ(fs::hard_link_count(data_), 1);
}

TEST_F(OnnxExport, AFullDiskLeavesThePreviousModelAndData) {
  save_apart(1);
  const std::string before = read_file(path_) + read_file(data_);
  // This makes the model the larger file, so that a save can also fail after the data is written.
  ComputationGraph next = network(2);
  next.set_metadata({.properties = {{"notes", std::string(100000, 'n')}}});
  for (const rlim_t room : {100, 50000}) {
    for (const int64_t external_data_above : {0, 1 << 30}) {
      const auto save_on_full_disk = [&] {
        const FileSizeLimit limit(room);
        save_onnx(next, path_, {.external_data_above = external_data_above});
      };
      EXPECT_THAT(save_on_full_disk, refuses<IoError>("m.onnx", "File too large"));
      EXPECT_TRUE(read_file(path_) + read_file(data_) == before);
      EXPECT_THAT(folder_.names(), ElementsAre("m.onnx", "m.onnx.data"));
    }
  }
}

TEST_F(OnnxExport, NothingIsWrittenThroughALink) {
  fs::create_symlink(folder_.write("blob1", "model"), path_);
  fs::create_symlink(folder_.write("blob2", "data"), data_);
  save_apart(1);
  EXPECT_EQ(read_file(folder_ / "blob1") + read_file(folder_ / "blob2"), "modeldata");
  EXPECT_FALSE(fs::is_symlink(path_) || fs::is_symlink(data_));
}

TEST_F(OnnxExport, AFolderInThePlaceOfTheDataIsRefused) {
  fs::create_directory(data_);
  EXPECT_THAT([&] { save_apart(1); }, refuses<IoError>("m.onnx.data", "not a regular file"));
  EXPECT_THAT(folder_.names(), ElementsAre("m.onnx.data"));
}

}  // namespace
}  // namespace weft::test
