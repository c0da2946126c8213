#include "weft/core/text/pattern.h"

#include <algorithm>
#include <array>
#include <new>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "weft/core/error.h"
#include "weft/core/text/escaping.h"
#include "weft/core/text/unicode.h"

namespace weft::internal {
namespace {

std::string pcre_message(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2's \s also takes the Mongolian vowel separator, which Unicode no longer counts as a space.
std::string with_unicode_spaces(std::string_view expression) {
  std::string result;
  for (size_t at = 0; at < expression.size();) {
    const std::string_view next = expression.substr(at, expression[at] == '\\' ? 2 : 1);
    result += next == "\\s" ? "\\p{White_Space}" : next == "\\S" ? "\\P{White_Space}" : next;
    at += next.size();
  }
  return result;
}

}  // namespace

Pattern::Pattern(std::string_view expression, bool is_literal) {
  const std::string source = is_literal ? std::string(expression) : with_unicode_spaces(expression);
  int error = 0;
  size_t offset = 0;
  pcre2_code* const code = pcre2_compile(
      reinterpret_cast<PCRE2_SPTR>(source.c_str()), source.size(),
      PCRE2_UTF |
          (is_literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C),
      &error, &offset, nullptr);
  if (code == nullptr)
    throw FormatError("the pattern ", text::excerpt(expression),
                      " is wrong: ", pcre_message(error));
  code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where this fails, PCRE2 interprets it.
}

void Pattern::cut(std::string_view text,
                  const std::function<void(std::string_view, bool)>& visit) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!match || !limits) throw std::bad_alloc();
  pcre2_set_match_limit(limits.get(), std::min<size_t>(100'000 + 32 * text.size(), UINT32_MAX));
  const size_t* const bounds = pcre2_get_ovector_pointer(match.get());
  size_t done = 0;
  for (size_t from = 0; from < text.size();) {
    const int status = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                                   PCRE2_NO_UTF_CHECK, match.get(), limits.get());
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0)
      throw Unsupported("a pattern fails on ", text::excerpt(text.substr(from)), ": ",
                        pcre_message(status));
    const size_t start = std::clamp(bounds[0], from, bounds[1]);
    if (start > done) visit(text.substr(done, start - done), false);
    if (bounds[1] > start) visit(text.substr(start, bounds[1] - start), true);
    from = done = bounds[1];
    if (start == done && done < text.size()) from += first_character(text.substr(done)).bytes;
  }
  if (done < text.size()) visit(text.substr(done), false);
}

}  // namespace weft::internal
