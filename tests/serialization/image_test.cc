#include "weft/serialization/data/image.h"

#include <zlib.h>

#include "tests/serialization/checks.h"

namespace weft::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

// The files are put together here from the specification, so that libpng is not its own witness.
enum class Colour : char { Grey = 0, Rgb = 2, Palette = 3, GreyAlpha = 4, Rgba = 6 };

std::string big_endian(uint32_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  const auto checksum = crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return big_endian(data.size()) + body + big_endian(checksum);
}

struct Png {
  uint32_t width = 1;
  uint32_t height = 1;
  char depth = 8;
  Colour colour = Colour::Grey;
  bool interlaced = false;
  std::string chunks;
  std::vector<std::string> rows;

  std::string bytes() const {
    std::string filtered;
    for (const std::string& row : rows) filtered += '\0' + row;
    uLongf size = compressBound(filtered.size());
    std::string deflated(size, '\0');
    ::compress(reinterpret_cast<Bytef*>(deflated.data()), &size,
               reinterpret_cast<const Bytef*>(filtered.data()), filtered.size());
    const std::string header = big_endian(width) + big_endian(height) + depth +
                               static_cast<char>(colour) + "\0\0"s + static_cast<char>(interlaced);
    return "\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + chunks +
           chunk("IDAT", deflated.substr(0, size)) + chunk("IEND", "");
  }
};

Tensor load_png(const Png& png, const ImageOptions& options = {}) {
  return load_image(ScratchFolder().write("a.png", png.bytes()), options);
}

std::vector<int> samples(const Png& png, const ImageOptions& options = {}) {
  return load_png(png, options).to_vector<int>();
}

TEST(Image, ChannelsComeFirst) {
  const Png png = {.width = 2, .colour = Colour::Rgb, .rows = {"\1\2\3\4\5\6"}};
  EXPECT_TRUE(identical(load_png(png), Tensor::of<uint8_t>({3, 1, 2}, {1, 4, 2, 5, 3, 6})));
}

TEST(Image, EveryDepthHasTheRangeOfAByte) {
  EXPECT_THAT(samples({.width = 2, .depth = 1, .rows = {"\x80"}}), ElementsAre(255, 0));
  EXPECT_THAT(samples({.width = 2, .depth = 4, .rows = {"\x1f"}}), ElementsAre(17, 255));
  EXPECT_THAT(load_png({.width = 2, .depth = 16, .rows = {"\x80\0\0\xff"s}}).to_vector<float>(),
              ElementsAre(32768.0F / 257, 255.0F / 257));
}

TEST(Image, SixteenBitGreyWithAlphaGivesThreeEqualChannels) {
  const Png png = {.depth = 16, .colour = Colour::GreyAlpha, .rows = {"\x80\0\xff\xff"s}};
  EXPECT_EQ(load_png(png, {.channels = 3}).to_vector<float>(), std::vector(3, 32768.0F / 257));
}

TEST(Image, TransparencyShowsTheBackground) {
  const Png png = {.colour = Colour::Rgba, .rows = {"\xc8\0\x64\x33"s}};  // 200, 0, 100 at 20%
  EXPECT_THAT(samples(png), ElementsAre(40 + 204, 204, 20 + 204));
  EXPECT_THAT(samples(png, {.background = 0}), ElementsAre(40, 0, 20));
  EXPECT_THAT(samples(png, {.channels = 4}), ElementsAre(200, 0, 100, 51));
}

TEST(Image, APaletteIsLookedUpWithItsTransparency) {
  const Png png = {.width = 2,
                   .colour = Colour::Palette,
                   .chunks = chunk("PLTE", "\1\2\3\4\5\6") + chunk("tRNS", "\0"s),
                   .rows = {"\1\0"s}};
  EXPECT_THAT(samples(png), ElementsAre(4, 255, 5, 255, 6, 255));
}

TEST(Image, ColourBecomesGreyByItsLuma) {
  const Png png = {.width = 4, .colour = Colour::Rgb, .rows = {"\xff\0\0\0\xff\0\0\0\xff\7\7\7"s}};
  EXPECT_THAT(samples(png, {.channels = 1}), ElementsAre(76, 150, 29, 7));
}

TEST(Image, InterlacingAndGammaChangeNothing) {
  // Of a 2 by 2 picture, Adam7 sends the first pixel, the second, then the lower row.
  const Png png = {.width = 2,
                   .height = 2,
                   .interlaced = true,
                   .chunks = chunk("gAMA", big_endian(100000)),
                   .rows = {"\x10", "\x20", "\x30\x40"}};
  EXPECT_THAT(samples(png), ElementsAre(16, 32, 48, 64));
}

TEST(Image, ASavedPictureLoadsUnchanged) {
  const ScratchFolder folder;
  for (const int channels : {1, 3, 4}) {
    Tensor image = Tensor::zeros(DType::U8, {channels, 3, 5});
    for (uint8_t next = 0; uint8_t& sample : image.mutable_values<uint8_t>()) sample = next += 37;
    save_png(image, folder / "a.png");
    EXPECT_TRUE(identical(load_image(folder / "a.png", {.channels = channels}), image));
  }
  EXPECT_THAT([&] { save_png(Tensor::zeros(DType::F32, {1, 2, 2}), folder / "a.png"); },
              refuses<InvalidArgument>("u8[channels,height,width]", "f32[1,2,2]"));
  EXPECT_THROW(save_png(Tensor::zeros(DType::U8, {1, 0, 2}), folder / "a.png"), InvalidArgument);
}

TEST(Image, ADamagedFileIsRefused) {
  const Png png = {.width = 2, .chunks = chunk("tRNS", "\0\1"s), .rows = {"\1\2"}};
  expect_every_cut_refused(png.bytes(), [](const auto& path) { load_image(path); });
  expect_no_flip_misread(png.bytes(), [](const auto& path) { return load_image(path).rank() < 0; });
  EXPECT_THAT([] { load_png({.height = 2, .rows = {"\1"}}); }, refuses<FormatError>("damaged"));
}

TEST(Image, WhatCannotBeReadIsNamed) {
  EXPECT_THAT([] { load_png({.width = 100000, .height = 100000}); },
              refuses<Unsupported>("100000 by 100000", "limit"));
  EXPECT_THAT([] { load_image(ScratchFolder().write("photo.png", "\xff\xd8\xff\xe0")); },
              refuses<FormatError>("photo.png", "JPEG is cut short"));
  EXPECT_THAT(
      [] {
        load_image(ScratchFolder().write("photo.png",
                                         "size"
                                         "ftypheic"));
      },
      refuses<Unsupported>("photo.png", "does not read"));
  EXPECT_THAT([] { load_png({}, {.channels = 2}); }, refuses<InvalidArgument>("not 2"));
}

}  // namespace
}  // namespace weft::test
