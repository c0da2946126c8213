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

void detail::TextPart::append_letters(std::string& text, const void* letters) {
  text += static_cast<const char*>(letters);
}

std::string detail::join_parts(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) part.append_to(text);
  return text;
}

void Error::add_context(std::string_view place) { message_ = join_text(place, ": ", message_); }

}  // namespace weft
