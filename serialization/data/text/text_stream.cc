#include "weft/serialization/data/text/text_stream.h"

#include <string_view>
#include <utility>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/io/signatures.h"

namespace weft::internal {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 17;
constexpr size_t kLongestCharacter = 4;
constexpr std::string_view kUtf8 = "UTF-8";

void require_text(std::string_view start) {
  const FileKind kind = kind_of(start.substr(0, kSignatureBytes));
  if (kind == FileKind::Zip || start.starts_with("\xd0\xcf\x11\xe0")) {
    throw FormatError("it is an archive, or a workbook that is old, encrypted or in a pipe; ",
                      "give an .xlsx or a CSV file");
  }
  if (kind != FileKind::Unknown && kind != FileKind::Empty)
    throw FormatError("expected a table of text, but the file is ", kind);
}

}  // namespace

TextStream::TextStream(const std::filesystem::path& path, std::string encoding) : file_(path) {
  fetch();
  if (encoding.empty()) {
    require_text(bytes_);
    if (bytes_.substr(0, 4096).find('\0') != std::string::npos) encoding = detect_encoding(bytes_);
  }
  if (!encoding.empty()) use_encoding(std::move(encoding));
}

bool TextStream::append_to(std::string& text) {
  if (bytes_.size() < kLongestCharacter) fetch();
  if (bytes_.empty()) return false;
  if (encoding_.empty()) settle_encoding();
  size_t taken = 0;
  if (decoder_) {
    taken = decoder_->decode(bytes_, text);
  } else {
    taken = encoding_.empty() ? bytes_.size() : utf8_prefix(bytes_);
    text.append(bytes_, 0, taken);
  }
  if (taken == 0)
    throw FormatError("the text is not valid ", encoding_, "; name its encoding with `.encoding`");
  bytes_.erase(0, taken);
  return true;
}

void TextStream::fetch() {
  if (is_file_read_) return;
  const size_t kept = bytes_.size();
  bytes_.resize(kept + kPieceBytes);
  const size_t got = file_.read(bytes_.data() + kept, kPieceBytes);
  bytes_.resize(kept + got);
  is_file_read_ = got == 0;
}

void TextStream::settle_encoding() {
  const size_t plain = ascii_prefix(bytes_);
  if (plain == bytes_.size()) return;
  fetch();
  use_encoding(utf8_prefix(bytes_) > plain ? std::string(kUtf8) : detect_encoding(bytes_));
}

void TextStream::use_encoding(std::string name) {
  encoding_ = std::move(name);
  if (encoding_ != kUtf8) decoder_.emplace(encoding_);
}

}  // namespace weft::internal
