#include "weft/core/error.h"

#include <array>
#include <charconv>

namespace weft {
namespace {

template <typename Number>
void append_digits(std::string& text, Number number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

}  // namespace

void detail::append_number(std::string& text, int64_t number) { append_digits(text, number); }
void detail::append_number(std::string& text, uint64_t number) { append_digits(text, number); }
void detail::append_number(std::string& text, float number) { append_digits(text, number); }
void detail::append_number(std::string& text, double number) { append_digits(text, number); }

void Error::add_context(std::string_view place) { message_ = join_text(place, ": ", message_); }

}  // namespace weft
