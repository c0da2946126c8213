#include "weft/ops/prefix_scope.h"

namespace weft::detail {

PrefixScope::PrefixScope(std::string& prefix, std::string_view name)
    : prefix_(prefix), length_(prefix.size()) {
  prefix_ += std::string(name) + '.';
}

PrefixScope::~PrefixScope() { prefix_.resize(length_); }

}  // namespace weft::detail
