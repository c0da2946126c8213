// tests/conformance/test_numpy_files.py exchanges files with NumPy itself.
#include "weft/serialization/data/npy.h"

#include <zip.h>

#include "tests/serialization/data_checks.h"
#include "weft/serialization/data/examples.h"

namespace weft::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string npy(const std::string& header, const std::string& elements) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

std::string npy(const std::string& descr, const std::string& order, const std::string& shape,
                const std::string& elements) {
  return npy("{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + "}\n",
             elements);
}

template <typename T>
std::string raw(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

class Npy : public testing::Test {
 protected:
  Tensor load(const std::string& bytes) { return load_npy(folder_.write("a.npy", bytes)); }

  /// Makes a deflated archive of (name, content) pairs.
  std::filesystem::path archive(const std::vector<std::pair<std::string, std::string>>& members) {
    zip_t* zip = zip_open((folder_ / "a.npz").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, content] : members) {
      zip_file_add(zip, name.c_str(), zip_source_buffer(zip, content.data(), content.size(), 0), 0);
    }
    EXPECT_EQ(zip_close(zip), 0);
    return folder_ / "a.npz";
  }

  const ScratchFolder folder_;
  const Tensor matrix_ = Tensor::of<int16_t>({2, 3}, {1, 2, 3, 4, 5, 6});
  const std::string matrix_file_ =
      npy("'<i2'", "False", "(2, 3)", raw<int16_t>({1, 2, 3, 4, 5, 6}));
};

TEST_F(Npy, OrderOfAxesAndBytesDoesNotChangeTheMatrix) {
  EXPECT_TRUE(identical(load(matrix_file_), matrix_));
  const Tensor fortran = load(npy("'<i2'", "True", "(2, 3)", raw<int16_t>({1, 4, 2, 5, 3, 6})));
  EXPECT_TRUE(identical(fortran, matrix_));
  EXPECT_TRUE(fortran.is_contiguous());
  EXPECT_TRUE(
      identical(load(npy("'>i2'", "False", "(2, 3)", "\0\1\0\2\0\3\0\4\0\5\0\6"s)), matrix_));
  EXPECT_EQ(load(npy("'>f4'", "False", "()", "\x3f\xc0\0\0"s)).item<float>(), 1.5F);
}

TEST_F(Npy, HeadersOfOtherWritersAreRead) {
  const Tensor loaded = load(npy(R"({"shape":(2L,3L,),"fortran_order":False,"descr":"i2"})",
                                 raw<int16_t>({1, 2, 3, 4, 5, 6})));
  EXPECT_TRUE(identical(loaded, matrix_));
}

TEST_F(Npy, AnyByteButZeroIsTrue) {
  const Tensor loaded = load(npy("'|b1'", "False", "(3,)", "\0\1\xff"s));
  EXPECT_THAT(loaded.to_vector<int32_t>(), ElementsAre(0, 1, 1));
}

TEST_F(Npy, ViewsScalarsAndEmptyArraysRoundTrip) {
  const NamedTensors tensors = {{"view", matrix_.transpose({1, 0})},
                                {"a/b.npy", Tensor::scalar(2.5)},
                                {"пусто", Tensor::zeros(DType::F16, {3, 0})}};
  save_npz(tensors, folder_ / "all.npz");
  const NamedTensors loaded = load_npz(folder_ / "all.npz");
  EXPECT_EQ(loaded.names(), tensors.names());
  for (const auto& [name, tensor] : tensors) {
    EXPECT_TRUE(identical(loaded.at(name), tensor)) << name;
    save_npy(tensor, folder_ / "one.npy");
    EXPECT_TRUE(identical(load_npy(folder_ / "one.npy"), tensor)) << name;
  }
  save_npz({}, folder_ / "none.npz");
  EXPECT_TRUE(load_npz(folder_ / "none.npz").empty());
}

TEST_F(Npy, ElementsWithoutADTypeAreRefusedByName) {
  const std::pair<std::string, std::string> cases[] = {
      {"'<c8'", "complex"},  {"'|O'", "pickled"},           {"'<U5'", "text"},
      {"'<M8[s]'", "dates"}, {"[('a', '<f4')]", "records"}, {"'<f16'", "<f16"}};
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { load(npy(entry.first, "False", "(0,)", "")); },
                refuses<Unsupported>("a.npy", entry.second));
  }
  EXPECT_THAT([&] { save_npy(Tensor::zeros(DType::BF16, {1}), folder_ / "b.npy"); },
              refuses<Unsupported>("b.npy", "bf16", "f32"));
}

TEST_F(Npy, ImpossibleHeadersAreRefusedBeforeAllocating) {
  for (const char* shape : {"(1000000000000,)", "(4611686018427387904, 4)", "(-1,)", "(1 2)",
                            "(0, 4611686018427387904, 4)", "(99999999999999999999,)", "3"}) {
    EXPECT_THROW(load(npy("'<f4'", "False", shape, "")), FormatError) << shape;
    EXPECT_THROW(load_npz(archive({{"x.npy", npy("'<f4'", "False", shape, "")}})), FormatError);
  }
  EXPECT_THAT([&] { load(npy("{'descr': '<f4'}", "")); }, refuses<FormatError>("shape"));
  EXPECT_THAT([&] { load("\x93NUMPY\4\0\0\0\0\0"s); }, refuses<Unsupported>("version 4"));
}

TEST_F(Npy, ACutOrLengthenedFileIsRefused) {
  expect_every_cut_refused(matrix_file_, load_npy);
  EXPECT_THAT([&] { load(matrix_file_ + matrix_file_); }, refuses<FormatError>("goes on"));
}

TEST_F(Npy, ADamagedArchiveNeverGivesOtherValues) {
  const std::string deflated = read_file(archive({{"x.npy", matrix_file_}}));
  save_npz({{"x", matrix_}}, folder_ / "stored.npz");
  for (const std::string& bytes : {deflated, read_file(folder_ / "stored.npz")}) {
    expect_every_cut_refused(bytes, load_npz);
    expect_no_flip_misread(bytes, [&](const std::filesystem::path& path) {
      const NamedTensors loaded = load_npz(path);
      return loaded.size() == 1 && identical(loaded.begin()->tensor, matrix_);
    });
  }
}

TEST_F(Npy, AnArchiveMayHoldMacClutterButNoOtherFiles) {
  EXPECT_THAT(load_npz(archive({{"x.npy", matrix_file_}, {"__MACOSX/._x.npy", "junk"}})).names(),
              ElementsAre("x"));
  EXPECT_THAT([&] { load_npz(archive({{"notes.txt", "some long notes"}})); },
              refuses<FormatError>("notes.txt", "not an .npy"));
  EXPECT_THAT([&] { load_npz(archive({{"x.npy", matrix_file_}, {"x", matrix_file_}})); },
              refuses<FormatError>("two arrays", "'x'"));
}

TEST_F(Npy, AnArrayOfTextIsRefusedOnlyWhereItIsNeeded) {
  const auto path = archive({{"x.npy", npy("'<f4'", "False", "(2, 1)", raw<float>({3, 4}))},
                             {"names.npy", npy("'|S1'", "False", "(2,)", "ab")},
                             {"y.npy", npy("'|u1'", "False", "(2,)", "\0\1"s)}});
  const ComputationGraph graph = identity({"batch", 1});
  EXPECT_THAT(InputReader(graph, {path}).next()->inputs.at("x").to_vector<float>(),
              ElementsAre(3, 4));
  EXPECT_EQ(Examples(path).input_type({}).name, "x");
  const auto refuses_text = refuses<Unsupported>("a.npz", "names.npy", "text");
  EXPECT_THAT([&] { Examples(path, graph, {.target = "names"}); }, refuses_text);
  EXPECT_THAT([&] { load_npz(path); }, refuses_text);
}

TEST_F(Npy, TheWrongKindOfFileIsNamed) {
  EXPECT_THAT([&] { load_npy(archive({{"x.npy", matrix_file_}})); }, refuses<FormatError>(".npz"));
  EXPECT_THAT([&] { load(""); }, refuses<FormatError>("empty"));
  EXPECT_THAT([&] { load("version https://git-lfs"); }, refuses<FormatError>("git lfs pull"));
  EXPECT_THAT([&] { load_npz(folder_.path()); }, refuses<IoError>("folder"));
  EXPECT_THAT([&] { load_npz(folder_ / "gone"); }, refuses<IoError>("gone", "No such file"));
}

}  // namespace
}  // namespace weft::test
