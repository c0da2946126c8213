// The text of a file or a pipe as UTF-8, whatever its encoding. Callers add its name to errors.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "weft/serialization/data/text/encoding.h"
#include "weft/serialization/data/text/text_source.h"
#include "weft/serialization/io/gzip_file.h"

namespace weft::internal {

/// Without a stated encoding, text is UTF-8 if its first character beyond ASCII is.
class TextStream final : public TextSource {
 public:
  /// Throws FormatError if the content is not text.
  TextStream(const std::filesystem::path& path, std::string encoding);

  /// All the text before a byte that cannot be decoded is given before FormatError is thrown.
  bool append_to(std::string& text) override;

 private:
  void fetch();
  /// Does nothing while all is ASCII.
  void settle_encoding();
  void use_encoding(std::string name);

  GzipFile file_;
  /// Read but not yet decoded.
  std::string bytes_;
  bool is_file_read_ = false;
  std::string encoding_;
  /// Empty for UTF-8.
  std::optional<Decoder> decoder_;
};

}  // namespace weft::internal
