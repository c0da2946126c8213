// ONNX files that are damaged, and their external data.
#include <array>

#include "tests/serialization/checks.h"
#include "tests/serialization/onnx_text.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

/// A model that adds the tensor with these keys to its input.
std::string with_external(std::string_view keys, std::string_view sizes = "2") {
  return onnx_bytes(join_text("m (float[2] x) => (float[2] y) <float[", sizes, "] w = [", keys,
                              "]> { y = Add(x, w) }"));
}

std::string located_at(std::string_view location) {
  return with_external(join_text(R"("location": ")", location, '"'));
}

class OnnxExternalData : public testing::Test {
 protected:
  OnnxExternalData() {
    const std::array<float, 3> numbers = {1, 2, 3};
    for (const char* name : {"m", "m/inner", "m2", "blobs"}) {
      fs::create_directory(folder_ / name);
      write_file(folder_ / name / "w.bin",
                 {reinterpret_cast<const char*>(numbers.data()), sizeof(numbers)});
    }
  }

  ComputationGraph load_beside(const std::string& bytes) const {
    return load(folder_.write("m/net.onnx", bytes));
  }
  static std::vector<float> tensor_of(const ComputationGraph& graph) {
    return graph.weight("w").to_vector<float>();
  }

  const ScratchFolder folder_;
  const std::vector<float> first_two_ = {1, 2};
};

TEST_F(OnnxExternalData, ItLiesBesideTheModelWhateverTheWorkingFolder) {
  EXPECT_EQ(tensor_of(load_beside(located_at("w.bin"))), first_two_);
  EXPECT_EQ(tensor_of(load_beside(located_at("./inner/w.bin"))), first_two_);
  const fs::path before = fs::current_path();
  fs::current_path(folder_ / "m");
  EXPECT_NO_THROW(load("net.onnx"));
  fs::current_path(before);
}

TEST_F(OnnxExternalData, AnOffsetCountsAndABasePathDoesNot) {
  const auto graph = load_beside(
      with_external(R"("location": "w.bin", "offset": "4", "length": "8", "basepath": "absent")"));
  EXPECT_THAT(tensor_of(graph), testing::ElementsAre(2, 3));
}

TEST_F(OnnxExternalData, AModelInMemoryNeedsAFolder) {
  EXPECT_THAT([] { import_bytes(located_at("w.bin")); },
              refuses<InvalidArgument>("'w.bin'", "data_folder"));
  EXPECT_EQ(tensor_of(import_bytes(located_at("w.bin"), {.data_folder = folder_ / "m"})),
            first_two_);
}

TEST_F(OnnxExternalData, TheHuggingFaceCacheOfLinksLoads) {
  const fs::path snapshot = folder_ / "snapshots/1f3a/onnx";
  fs::create_directories(snapshot);
  folder_.write("blobs/9c0e", located_at("model.onnx_data"));
  fs::create_symlink("../../../blobs/9c0e", snapshot / "model.onnx");
  fs::create_symlink("../../../blobs/w.bin", snapshot / "model.onnx_data");
  EXPECT_EQ(tensor_of(load(snapshot / "model.onnx")), first_two_);
}

TEST_F(OnnxExternalData, ALinkIsFollowedOnlyWithinTheFolder) {
  fs::create_symlink("inner/w.bin", folder_ / "m/near");
  fs::create_symlink("../m2/w.bin", folder_ / "m/far");
  fs::create_directory_symlink("../m2", folder_ / "m/door");
  EXPECT_EQ(tensor_of(load_beside(located_at("near"))), first_two_);
  for (const char* location : {"far", "door/w.bin"}) {
    EXPECT_THAT([&] { load_beside(located_at(location)); },
                refuses<FormatError>(location, "outside the model's folder"));
  }
}

TEST_F(OnnxExternalData, ALocationThatIsAbsoluteOrClimbsIsRefused) {
  for (const fs::path& location :
       {folder_ / "m/w.bin", fs::path("../m2/w.bin"), fs::path("inner/../w.bin"), fs::path()}) {
    EXPECT_THAT([&] { load_beside(located_at(location.string())); },
                refuses<FormatError>("initializer 'w'", "relative and free of '..'"));
  }
}

TEST_F(OnnxExternalData, AFileThatIsMissingOrNotFetchedIsNamed) {
  folder_.write("m/pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 8\n");
  EXPECT_THAT([&] { load_beside(located_at("absent.bin")); }, refuses<IoError>("absent.bin"));
  EXPECT_THAT([&] { load_beside(located_at("inner")); }, refuses<IoError>("'inner'", "folder"));
  EXPECT_THAT([&] { load_beside(located_at("pointer")); },
              refuses<FormatError>("'pointer'", "LFS"));
}

TEST_F(OnnxExternalData, ARangeThatDoesNotFitIsRefused) {
  for (const char* range :
       {R"("offset": "-4")", R"("offset": "8")", R"("offset": "4x")",
        R"("offset": "9223372036854775807")", R"("offset": "99999999999999999999")",
        R"("length": "-8")", R"("length": "12")"}) {
    EXPECT_THAT([&] { load_beside(with_external(join_text(R"("location": "w.bin", )", range))); },
                refuses<FormatError>("'w.bin'"))
        << range;
  }
  EXPECT_THAT([&] { load_beside(with_external(R"("location": "w.bin")", "1000000000000000")); },
              refuses<FormatError>("no room"));
}

TEST(OnnxFile, SizesThatDisagreeWithTheDataAreRefusedBeforeAllocating) {
  const auto with = [](const char* initializer) {
    return [=] {
      import_text(join_text("m (float[2] x) => (float[2] y) <", initializer, "> { y = Relu(x) }"));
    };
  };
  EXPECT_THAT(with("float[1000000000000000] w = {1, 2}"), refuses<FormatError>("'w'", "8 bytes"));
  EXPECT_THAT(with("float[1] w = {1, 2}"), refuses<FormatError>("'w'", "8 bytes"));
  EXPECT_THAT(with("int64[1000000000000000] w = {1, 2}"),
              refuses<FormatError>("'w'", "2 elements"));
  EXPECT_THAT(with("float[4611686018427387905, 4] w = {1, 2, 3, 4}"),
              refuses<FormatError>("impossible"));
  EXPECT_THAT(with("float[-1, -2] w = {1, 2}"), refuses<FormatError>("impossible"));
}

constexpr std::string_view kVaried = R"(
    m (float[n, 1, 3, 3] x) => (float[n, 1] y)
    <float[1, 1, 2, 2] w = {1, 2, 3, 4}, float[1] b = {0.5}, int64[3] sizes = {1, -1, 4},
     float[1, 1, 4] u = {1, 2, 3, 4}, float[1, 1, 1] r = {1}, int64[1] one = {1}, int64 last = {-1}> {
      c = Conv <strides = [1, 1], pads = [1, 1, 0, 0], group = 1> (x, w, b)
      n = BatchNormalization(c, b, b, b, b)
      p = MaxPool <kernel_shape = [2, 2]> (n)
      f = Reshape(p, sizes)
      t, h = RNN <hidden_size = 1> (f, u, r)
      count = Size(w)
      is_filled = Greater(count, last)
      g = If(is_filled) <then_branch = a () => (float[] k) { k = Gather(h, last) },
                         else_branch = b () => (float[] k) { k = Squeeze(h, one) }>
      y = local.Leak <slope = 0.5> (g)
    })";

TEST(OnnxFile, EveryCutIsRefused) {
  const std::string bytes =
      onnx_bytes("m (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }");
  const ScratchFolder folder;
  for (size_t size = 0; size < bytes.size(); ++size) {
    const fs::path path = folder.write("cut.onnx", bytes.substr(0, size));
    EXPECT_THAT([&] { load(path); }, refuses<FormatError>(path.string())) << "size " << size;
  }
}

// ONNX has no checksum, so a flip may well give another model.
TEST(OnnxFile, AFlippedBitGivesAModelThatRunsOrAnError) {
  const std::string bytes = onnx_bytes(join_text(kVaried, R"(
      <domain: "local", opset_import: ["": 17]>
      Leak <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) })"));
  const auto run_it = [](const std::string& file) {
    return Model(import_bytes(file), {.threads = 1}).run(random_floats({2, 1, 3, 3}));
  };
  ASSERT_EQ(run_it(bytes).shape(), (Shape{2, 1}));
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * bytes.size(); bit += 7) {
    std::string altered = bytes;
    altered[bit / 8] = static_cast<char>(altered[bit / 8] ^ (1 << bit % 8));
    try {
      run_it(altered);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() / 2);
}

TEST(OnnxFile, AGraphThatIsWiredWronglyIsRefused) {
  const auto with = [](const char* nodes) {
    return [=] { import_text(join_text("m (float[2] x) => (float[2] y) {", nodes, '}')); };
  };
  EXPECT_THAT(with("y = Relu(z) z = Relu(y)"), refuses<FormatError>("cycle"));
  EXPECT_THAT(with("y = Relu(x) y = Tanh(x)"), refuses<FormatError>("'y' is defined twice"));
  EXPECT_THAT(with("y = Relu(nothing)"), refuses<FormatError>("'nothing'"));
  EXPECT_THAT(with("z = Relu(x)"), refuses<FormatError>("'y'"));
  EXPECT_THAT(with("y = Relu(x, x)"), refuses<Error>("(Relu)", "input size 2"));
}

TEST(OnnxFile, AFunctionThatCallsItselfIsRefused) {
  EXPECT_THAT(
      [] {
        import_text(R"(m (float[2] x) => (float[2] y) { y = local.Again(x) }
            <domain: "local", opset_import: ["local": 1]> Again (a) => (b) { b = local.Again(a) })");
      },
      refuses<FormatError>("call themselves"));
}

}  // namespace
}  // namespace weft::test
