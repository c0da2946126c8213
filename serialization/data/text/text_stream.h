// The text of a file or a pipe as UTF-8, whatever its encoding. Callers add its name to errors.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <type_traits>

#include <iconv.h>

#include "weft/serialization/io/gzip_file.h"

namespace weft::internal {

/// Without a stated encoding, a byte-order mark or zero bytes tell UTF-16 and UTF-32. Other text is
/// UTF-8 if its first character beyond ASCII is, and otherwise Windows-1252.
class TextStream {
 public:
  /// Throws FormatError if the content is not text.
  TextStream(const std::filesystem::path& path, std::string encoding);

  /// Appends some more to `text`, or returns false at the end. All the text before a byte that
  /// cannot be decoded is given before FormatError is thrown.
  bool append_to(std::string& text);

 private:
  /// Whether `append_to` would return false.
  bool is_at_end();
  void fetch();
  void use_encoding(std::string name);
  /// Each moves what it can from `bytes_` to `text`.
  void pass_utf8(std::string& text);
  void convert(std::string& text);

  GzipFile file_;
  /// Read but not yet decoded.
  std::string bytes_;
  bool is_file_read_ = false;
  /// Empty while all has been ASCII.
  std::string encoding_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, decltype(&iconv_close)> converter_;
};

}  // namespace weft::internal
