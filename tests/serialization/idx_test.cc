#include "weft/serialization/data/idx.h"

#include <zlib.h>

#include "tests/serialization/checks.h"

namespace weft::test {
namespace {

using namespace std::string_literals;

class Idx : public testing::Test {
 protected:
  Tensor load(const std::string& bytes) { return load_idx(folder_.write("data", bytes)); }

  std::string gzip(const std::string& bytes) {
    gzFile file = gzopen((folder_ / "data.gz").c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
    return read_file(folder_ / "data.gz");
  }

  const ScratchFolder folder_;
  const std::string file_ = "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\xff"s;
  const Tensor matrix_ = Tensor::of<uint8_t>({2, 3}, {1, 2, 3, 4, 5, 255});
};

TEST_F(Idx, IsReadGzippedOrNotWhateverItsName) {
  EXPECT_TRUE(identical(load(file_), matrix_));
  EXPECT_TRUE(identical(load(gzip(file_)), matrix_));
}

TEST_F(Idx, WideElementsAreBigEndian) {
  const auto one = [&](char code, const std::string& element) {
    return load("\0\0"s + code + "\1\0\0\0\1"s + element);
  };
  EXPECT_TRUE(identical(one(0x09, "\xfe"), Tensor::of<int8_t>({1}, {-2})));
  EXPECT_TRUE(identical(one(0x0b, "\1\2"), Tensor::of<int16_t>({1}, {258})));
  EXPECT_TRUE(identical(one(0x0c, "\xff\xff\xff\xfe"), Tensor::of<int32_t>({1}, {-2})));
  EXPECT_TRUE(identical(one(0x0d, "\x3f\xc0\0\0"s), Tensor::of<float>({1}, {1.5})));
  EXPECT_TRUE(identical(one(0x0e, "\x3f\xf8\0\0\0\0\0\0"s), Tensor::of<double>({1}, {1.5})));
}

TEST_F(Idx, ADamagedFileIsRefused) {
  expect_every_cut_refused(file_, load_idx);
  expect_every_cut_refused(gzip(file_), load_idx);
  expect_no_flip_misread(gzip(file_),
                         [&](const auto& path) { return identical(load_idx(path), matrix_); });
  EXPECT_THAT([&] { load(gzip(file_ + "x")); }, refuses<FormatError>("u8[2,3]", "goes on"));
  EXPECT_THAT([&] { load("<!DOCTYPE html>"); }, refuses<FormatError>("not an IDX file"));
}

TEST_F(Idx, AHugeShapeIsRefusedBeforeAllocating) {
  const std::string header = "\0\0\x08\2\x7f\xff\xff\xff\0\xff\xff\xff"s;
  EXPECT_THAT([&] { load(header); }, refuses<FormatError>("no room"));
  EXPECT_THAT([&] { load(gzip(header)); }, refuses<FormatError>("no room"));
}

TEST_F(Idx, AnEmptyArrayMayHaveHugeAxes) {
  const Tensor empty = load("\0\0\x08\3\x80\0\0\x55\xff\xff\xff\0\0\0\0\0"s);
  EXPECT_EQ(empty.clone().shape(), Shape({0x80000055, 0xffffff00, 0}));
}

}  // namespace
}  // namespace weft::test
