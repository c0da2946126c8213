#include "weft/serialization/data/workbooks/xml.h"

#include <algorithm>
#include <exception>
#include <memory>
#include <new>
#include <string>

#include <expat.h>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

constexpr uint64_t kMostPartBytes = uint64_t{1} << 32;
constexpr int64_t kXmlPieceBytes = 1 << 16;
/// A cell holds at most 32,767 characters.
constexpr int64_t kMostBytesBetweenTags = 1 << 22;
constexpr int kDeepestXml = 64;

std::string_view local_name(std::string_view name) { return name.substr(name.rfind(':') + 1); }

class XmlParser {
 public:
  explicit XmlParser(const XmlHandlers& handlers)
      : handlers_(handlers), parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), on_start, on_end);
    XML_SetCharacterDataHandler(parser_.get(), on_text);
    XML_SetStartDoctypeDeclHandler(parser_.get(), on_doctype);
  }

  void parse(const std::string& piece, bool is_last) {
    bytes_since_tag_ += std::ssize(piece);
    const XML_Status status =
        XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()), is_last ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK)
      throw FormatError("the workbook is damaged: ",
                        XML_ErrorString(XML_GetErrorCode(parser_.get())));
    if (bytes_since_tag_ > kMostBytesBetweenTags)
      throw Unsupported("a text in the workbook passes the limit of ", kMostBytesBetweenTags,
                        " bytes");
  }

 private:
  /// No exception may pass through Expat.
  static void guarded(void* data, const auto& body) {
    XmlParser& self = *static_cast<XmlParser*>(data);
    try {
      if (!self.failure_) body(self);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  static void on_start(void* data, const char* name, const char** attributes) {
    guarded(data, [&](XmlParser& self) {
      if (++self.depth_ > kDeepestXml) throw FormatError("the workbook's XML nests too deep");
      if (self.handlers_.start) self.handlers_.start({local_name(name), attributes});
      self.pass_tag();
    });
  }

  static void on_end(void* data, const char* name) {
    guarded(data, [&](XmlParser& self) {
      --self.depth_;
      if (self.handlers_.end) self.handlers_.end(local_name(name), self.text_);
      self.pass_tag();
    });
  }

  static void on_text(void* data, const char* text, int bytes) {
    guarded(data, [&](XmlParser& self) { self.text_.append(text, bytes); });
  }

  /// No spreadsheet writes one, and its entities could swell the text.
  static void on_doctype(void* data, const char*, const char*, const char*, int) {
    guarded(data, [](XmlParser&) { throw FormatError("the workbook's XML has a DOCTYPE"); });
  }

  void pass_tag() {
    text_.clear();
    bytes_since_tag_ = 0;
  }

  const XmlHandlers& handlers_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_;
  std::exception_ptr failure_;
  std::string text_;
  int64_t bytes_since_tag_ = 0;
  int depth_ = 0;
};

}  // namespace

std::string_view XmlElement::attribute(std::string_view wanted) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (local_name(pair[0]) == wanted) return pair[1];
  }
  return "";
}

bool read_xml(const ZipReader& archive, std::string_view part, const XmlHandlers& handlers) {
  const auto member = std::ranges::find(archive.members(), part, &ZipReader::Member::name);
  if (member == archive.members().end()) return false;
  if (member->bytes > kMostPartBytes)
    throw Unsupported("its part '", part, "' passes the limit of ", kMostPartBytes, " bytes");
  const std::unique_ptr<Input> input = archive.open(*member);
  XmlParser parser(handlers);
  for (auto left = static_cast<int64_t>(member->bytes); left > 0; left -= kXmlPieceBytes) {
    parser.parse(input->read_text(std::min(left, kXmlPieceBytes), part), left <= kXmlPieceBytes);
  }
  input->require_end(part);
  return true;
}

}  // namespace weft::internal
