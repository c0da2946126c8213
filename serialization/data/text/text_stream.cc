#include "weft/serialization/data/text/text_stream.h"

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/io/signatures.h"

namespace weft::internal {
namespace {

using namespace std::string_view_literals;

constexpr size_t kPieceBytes = size_t{1} << 17;
constexpr size_t kLongestCharacter = 4;
constexpr std::string_view kUtf8 = "UTF-8";

/// The encoding that the first bytes give away, if they do.
std::string_view evident_encoding(std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> kMarks[] = {
      {"\xef\xbb\xbf", kUtf8},  {"\xff\xfe\0\0"sv, "UTF-32LE"}, {"\0\0\xfe\xff"sv, "UTF-32BE"},
      {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"},
  };
  for (const auto& [mark, encoding] : kMarks) {
    if (start.starts_with(mark)) return encoding;
  }
  // In UTF-16, digits, separators and line ends each have a zero byte, always on the same side.
  start = start.substr(0, 4096);
  size_t zeros[2] = {};
  for (size_t at = 0; at < start.size(); ++at) zeros[at % 2] += start[at] == '\0' ? 1 : 0;
  if (zeros[1] > start.size() / 8 && zeros[0] <= zeros[1] / 16) return "UTF-16LE";
  if (zeros[0] > start.size() / 8 && zeros[1] <= zeros[0] / 16) return "UTF-16BE";
  return "";
}

void require_text(std::string_view start) {
  const FileKind kind = kind_of(start.substr(0, kSignatureBytes));
  if (kind == FileKind::Zip || start.starts_with("\xd0\xcf\x11\xe0")) {
    throw FormatError("it is a workbook or an archive, not a table of text; save it as CSV");
  }
  if (kind != FileKind::Unknown && kind != FileKind::Empty) {
    throw FormatError("expected a table of text, but the file is ", kind);
  }
  if (evident_encoding(start).empty() && start.substr(0, 4096).find('\0') != std::string::npos) {
    throw FormatError("expected a table of text, but the file holds binary data");
  }
}

}  // namespace

TextStream::TextStream(const std::filesystem::path& path, std::string encoding)
    : file_(path), converter_(nullptr, iconv_close) {
  fetch();
  if (encoding.empty()) {
    require_text(bytes_);
    encoding = evident_encoding(bytes_);
  }
  if (!encoding.empty()) use_encoding(std::move(encoding));
}

bool TextStream::is_at_end() {
  if (bytes_.size() < kLongestCharacter) fetch();
  return bytes_.empty();
}

bool TextStream::append_to(std::string& text) {
  if (is_at_end()) return false;
  const size_t before = bytes_.size();
  if (!converter_) pass_utf8(text);
  if (converter_) convert(text);
  if (bytes_.size() == before) {
    throw FormatError("the text is not valid ", encoding_, "; name its encoding with `.encoding`");
  }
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

void TextStream::use_encoding(std::string name) {
  encoding_ = std::move(name);
  if (encoding_ == kUtf8) return;
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw InvalidArgument("the encoding '", encoding_, "' is unknown; `iconv -l` lists them");
  }
  converter_.reset(converter);
}

void TextStream::pass_utf8(std::string& text) {
  if (encoding_.empty() && ascii_prefix(bytes_) == 0) {
    use_encoding(utf8_prefix(bytes_) > 0 ? std::string(kUtf8) : "Windows-1252");
    if (converter_) return;
  }
  const size_t count = encoding_.empty() ? ascii_prefix(bytes_) : utf8_prefix(bytes_);
  text.append(bytes_, 0, count);
  bytes_.erase(0, count);
}

void TextStream::convert(std::string& text) {
  const size_t kept = text.size();
  char* in = bytes_.data();
  size_t in_left = bytes_.size();
  size_t out_left = in_left * kLongestCharacter;
  text.resize(kept + out_left);
  char* out = text.data() + kept;
  // It stops before a byte that it cannot take, which is then the first of the next call.
  iconv(converter_.get(), &in, &in_left, &out, &out_left);
  text.resize(text.size() - out_left);
  bytes_.erase(0, bytes_.size() - in_left);
}

}  // namespace weft::internal
