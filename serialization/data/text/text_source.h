// Text that arrives in pieces.
#pragma once

#include <string>

namespace weft::internal {

class TextSource {
 public:
  virtual ~TextSource() = default;
  /// Appends some more UTF-8 to `text`, or returns false at the end.
  virtual bool append_to(std::string& text) = 0;
};

}  // namespace weft::internal
