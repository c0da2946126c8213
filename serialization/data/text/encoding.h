// Text in other encodings than UTF-8.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include <iconv.h>

namespace weft::internal {

class Decoder {
 public:
  /// Throws InvalidArgument unless iconv knows the name.
  explicit Decoder(const std::string& encoding);
  /// Appends the bytes to `text` as UTF-8, up to one that it cannot take. Returns how many it took.
  size_t decode(std::string_view bytes, std::string& text);

 private:
  std::unique_ptr<std::remove_pointer_t<iconv_t>, decltype(&iconv_close)> converter_;
};

/// The encoding of a sample that is not UTF-8. Throws FormatError if the sample leaves it open.
std::string detect_encoding(std::string_view sample);

}  // namespace weft::internal
