// The XML parts of a workbook, through Expat.
#pragma once

#include <functional>
#include <string_view>

#include "weft/serialization/io/zip_archive.h"

namespace weft::internal {

/// Names come without their namespaces. It is valid during the call that it is given to.
struct XmlElement {
  /// Empty if there is none.
  std::string_view attribute(std::string_view wanted) const;

  std::string_view name;
  const char** attributes = nullptr;
};

struct XmlHandlers {
  std::function<void(const XmlElement&)> start;
  /// `text` is what lies between the last tag and this one.
  std::function<void(std::string_view name, std::string_view text)> end;
};

/// Returns false if the archive has no such part. Throws FormatError, and what the handlers throw.
bool read_xml(const ZipReader& archive, std::string_view part, const XmlHandlers& handlers);

}  // namespace weft::internal
