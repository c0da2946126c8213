// Files that pass a limit, or come close to one, read within 4 GiB of address space.
#include <bit>

#include "tests/serialization/checks.h"
#include "tests/serialization/onnx_text.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/data/safetensors.h"
#include "weft/serialization/data/table.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/native/container.h"

namespace weft::test {
namespace {

std::string copies_of(std::string_view text, size_t count) {
  std::string all;
  all.reserve(text.size() * count);
  while (count-- > 0) all += text;
  return all;
}

/// A protobuf field of that number, which is below 16.
std::string field(int number, const std::string& content) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  size_t length = content.size();
  for (; length >= 128; length >>= 7) bytes += static_cast<char>(length | 128);
  return bytes + static_cast<char>(length) + content;
}

class Limits : public testing::Test {
 protected:
  Limits() {
    getrlimit(RLIMIT_AS, &usual_);
    const rlimit tight = {rlim_t{4} << 30, usual_.rlim_max};
    // ASan's shadow memory alone is larger.
    if (std::getenv("ASAN_OPTIONS") == nullptr) setrlimit(RLIMIT_AS, &tight);
  }
  ~Limits() override { setrlimit(RLIMIT_AS, &usual_); }

  std::filesystem::path safetensors(const std::string& header) const {
    const auto length = std::bit_cast<std::array<char, 8>>(uint64_t{header.size()});
    return folder_.write("weights", std::string(length.begin(), length.end()) + header);
  }

  const ScratchFolder folder_;
  rlimit usual_ = {};
};

TEST_F(Limits, AnOnnxModelOfCountlessEmptyNodes) {
  const std::string bytes = onnx_bytes("g (float[1] x) => (float[1] y) { y = Relu(x) }") +
                            field(7, copies_of(copies_of(field(1, ""), 1000), 30'000));
  EXPECT_THAT([&] { import_bytes(bytes); }, refuses<FormatError>("limit of 8000000"));
  EXPECT_THAT([&] { load(folder_.write("model", bytes)); },
              refuses<FormatError>("limit of 8000000"));
}

TEST_F(Limits, OnnxFunctionsThatEachCallTheNextTwice) {
  const auto function = [](int number, std::string_view body) {
    return join_text(R"(<domain: "local", opset_import: ["local": 1, "": 17]> f)", number,
                     " (a) => (b) {", body, '}');
  };
  std::string text = "g (float[1] x) => (float[1] y) { y = local.f0(x) }";
  for (int i = 0; i < 50; ++i)
    text += function(i, join_text("t = local.f", i + 1, "(a) b = local.f", i + 1, "(t)"));
  EXPECT_THAT([&] { import_text(text + function(50, "b = Relu(a)")); },
              refuses<Error>("more than 250000 nodes"));
}

TEST_F(Limits, AWeftFileOfCountlessEmptyVertices) {
  const auto path = folder_.write("model", "");
  internal::ContainerWriter(path, field(3, copies_of(copies_of(field(2, ""), 1000), 30'000)))
      .finish();
  EXPECT_THAT([&] { load(path); }, refuses<FormatError>("limit of 16000000"));
}

TEST_F(Limits, ASafetensorsHeaderOfCountlessValues) {
  const auto path = safetensors("{\"a\":[" + copies_of(copies_of("0,", 1000), 45'000) + "0]}");
  EXPECT_THAT([&] { load_safetensors(path); }, refuses<FormatError>("limit of 4000000"));
}

TEST_F(Limits, AHundredThousandSafetensorsLoad) {
  std::string header;
  for (int i = 0; i < 100'000; ++i) {
    header += join_text(i == 0 ? '{' : ',', '"', i,
                        R"(":{"dtype":"F32","shape":[0],"data_offsets":[0,0]})");
  }
  EXPECT_EQ(load_safetensors(safetensors(header + '}')).size(), 100'000);
}

TEST_F(Limits, AnArrayWithAHeaderOfFourGibibytes) {
  const auto path = folder_.write("array", std::string("\x93NUMPY\2\0\xff\xff\xff\xff{", 13));
  EXPECT_THAT([&] { load_npy(path); }, refuses<FormatError>("claims 4294967295 bytes"));
}

TEST_F(Limits, ATableWhoseQuoteNeverCloses) {
  const auto path = folder_.write("table", "a,b\n1,2\n\"" + std::string(5 << 20, '\n'));
  const auto read = [&] {
    for (TableReader table(path); table.next();) continue;
  };
  EXPECT_THAT(read, refuses<FormatError>("line 3", "limit of 4194304 bytes"));
}

}  // namespace
}  // namespace weft::test
