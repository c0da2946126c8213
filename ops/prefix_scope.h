// PrefixScope: how blocks, nested vertices and nested fields get their dotted names.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace weft::detail {

/// While it lives, `prefix` ends in "`name`.".
class PrefixScope {
 public:
  PrefixScope(std::string& prefix, std::string_view name);
  ~PrefixScope();
  PrefixScope(const PrefixScope&) = delete;
  PrefixScope& operator=(const PrefixScope&) = delete;

 private:
  std::string& prefix_;
  size_t length_;
};

}  // namespace weft::detail
