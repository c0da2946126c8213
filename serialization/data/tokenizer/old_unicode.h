// The `tokenizers` package sorts and normalises characters by older tables than today's Unicode,
// and models were trained on what it gives.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/core/text/unicode.h"

namespace weft::internal {

/// `category_of`, as far as it tells punctuation, format characters and non-spacing marks.
std::string_view old_category_of(int32_t code);
bool is_old_mark(int32_t code);
std::string old_normalized(std::string_view text, NormalForm form);

}  // namespace weft::internal
