// tests/conformance/test_safetensors.py compares the files with those of the Python package.
#include "weft/serialization/data/safetensors.h"

#include "tests/serialization/checks.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"

namespace weft::test {
namespace {

class Safetensors : public testing::Test {
 protected:
  /// Loads a file with this header and so many bytes of data.
  auto loading(const std::string& header, size_t data_bytes) const {
    const uint64_t length = header.size();
    write_file(path_, std::string(reinterpret_cast<const char*>(&length), sizeof length) + header +
                          std::string(data_bytes, '\1'));
    return [this] { return load_safetensors(path_); };
  }

  static std::string entry(std::string_view name, std::string_view shape, std::string_view range,
                           std::string_view dtype = "F32") {
    return join_text('"', name, R"(":{"dtype":")", dtype, R"(","shape":)", shape,
                     R"(,"data_offsets":)", range, '}');
  }

  const ScratchFolder folder_;
  const std::filesystem::path path_ = folder_ / "w.safetensors";
};

TEST_F(Safetensors, EveryTypeAndTheOrderOfNamesSurvive) {
  NamedTensors tensors = {{"scalar", Tensor::scalar(2.5)}, {"\"é\\\n", Tensor()}};
  for (uint8_t code = 0; code <= static_cast<uint8_t>(DType::F64); ++code) {
    tensors.set(join_text(DType{code}),
                random_floats({3, 5}, code, 0, 9).cast(DType{code}).transpose({1, 0}));
  }
  save_safetensors(tensors, path_);
  const NamedTensors loaded = load_safetensors(path_);
  EXPECT_EQ(loaded.names(), tensors.names());
  for (const auto& [name, tensor] : tensors)
    EXPECT_TRUE(identical(loaded.at(name), tensor)) << name;
}

TEST_F(Safetensors, CarriesWeightsFromOneGraphToAnother) {
  GraphBuilder g;
  g.add("dense", Dense{3}, g.input("x", {2, 4}));
  const ComputationGraph trained = g.build({"dense"}, {.seed = 1});
  ComputationGraph graph = g.build({"dense"}, {.seed = 2});
  const std::filesystem::path path = path_;

  save_safetensors(trained.weights(), path);
  graph.set_weights(load_safetensors(path));

  const Tensor x = random_floats({2, 4});
  EXPECT_TRUE(identical(Model(graph).run(x), Model(trained).run(x)));
}

TEST_F(Safetensors, OffsetsMustTileTheData) {
  const std::string first = "{" + entry("a", "[2]", "[0,8]") + ",";
  EXPECT_EQ(loading(first + entry("b", "[1]", "[8,12]") + "}", 12)().size(), 2);
  EXPECT_THAT(loading(first + entry("b", "[1]", "[4,8]") + "}", 8),
              refuses<FormatError>("w.safetensors", "'b'", "overlaps"));
  EXPECT_THAT(loading(first + entry("b", "[1]", "[12,16]") + "}", 16),
              refuses<FormatError>("'b'", "gap"));
  EXPECT_THAT(loading(first + entry("b", "[1]", "[8,12]") + "}", 13),
              refuses<FormatError>("1 bytes after"));
  EXPECT_THAT(loading(first + entry("b", "[2]", "[8,12]") + "}", 12),
              refuses<FormatError>("'b'", "takes 8 bytes"));
  EXPECT_THAT(loading(first + entry("a", "[1]", "[8,12]") + "}", 12),
              refuses<FormatError>("'a' twice"));
}

TEST_F(Safetensors, NoSizeIsTakenOnTrust) {
  const auto one = [&](std::string_view shape, std::string_view range) {
    return loading("{" + entry("a", shape, range) + "}", 4);
  };
  EXPECT_THAT(one("[1000000000000]", "[0,4000000000000]"), refuses<FormatError>("cut short"));
  EXPECT_THAT(one("[4294967296,4294967296]", "[0,0]"), refuses<FormatError>("impossible"));
  for (const char* shape : {"[-1]", "[1.0]", "[\"1\"]", "1", "[18446744073709551615]"})
    EXPECT_THAT(one(shape, "[0,4]"), refuses<FormatError>("'a'", "shape")) << shape;
  for (const char* range : {"[0]", "[0,4,4]", "[-4,0]", "[4,0]", "null"})
    EXPECT_THAT(one("[1]", range), refuses<FormatError>("'a'", "offsets")) << range;
}

TEST_F(Safetensors, ADamagedHeaderIsRefused) {
  EXPECT_THAT(loading(R"({"a":5})", 0), refuses<FormatError>("'a'", "dtype"));
  EXPECT_THAT(loading(R"({"a":{"dtype")", 0), refuses<FormatError>("JSON"));
  EXPECT_THAT(loading("{\"a\":" + std::string(100000, '['), 0), refuses<FormatError>("nested"));
  save_safetensors({{"a", random_floats({2})}, {"b", integers({1}, {7})}}, path_);
  expect_every_cut_refused(read_file(path_), load_safetensors);
}

TEST_F(Safetensors, WhatWeftOrTheFormatCannotHoldIsNamed) {
  EXPECT_THAT(loading("{" + entry("q", "[4]", "[0,4]", "F8_E4M3") + "}", 4),
              refuses<Unsupported>("'q'", "F8_E4M3"));
  EXPECT_THAT([&] { save_safetensors({{"__metadata__", Tensor()}}, path_); },
              refuses<InvalidArgument>("__metadata__"));
  EXPECT_THAT([&] { save_safetensors({{"caf\xe9", Tensor()}}, path_); },
              refuses<InvalidArgument>("caf", "UTF-8"));
}

}  // namespace
}  // namespace weft::test
