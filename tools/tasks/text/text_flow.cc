#include "weft/tools/tasks/text/text_flow.h"

#include <algorithm>

#include "weft/core/text/unicode.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

TextFlow::TextFlow(Tokenizer tokenizer, std::span<const int64_t> before,
                   std::vector<std::string> stops)
    : tokenizer_(std::move(tokenizer)),
      stops_(std::move(stops)),
      window_(before.begin(), before.end()),
      settled_(before.size()) {
  for (const std::string& stop : stops_) {
    if (stop.empty() || internal::utf8_prefix(stop) < stop.size())
      throw UsageError("each of `.stop` must be some text in UTF-8");
  }
}

void TextFlow::take_in(bool is_last) {
  const std::string known = tokenizer_.decode(std::span(window_).first(settled_));
  const std::string text = tokenizer_.decode(window_);
  if (text.size() <= known.size() || (!is_last && text.ends_with(internal::kReplacement))) return;
  // One broken byte can spoil the text of those before it.
  held_ += text.starts_with(known) ? text.substr(known.size())
                                   : tokenizer_.decode(std::span(window_).subspan(settled_));
  window_.erase(window_.begin(), window_.begin() + static_cast<int64_t>(settled_));
  settled_ = window_.size();
}

std::string TextFlow::release(bool is_last) {
  size_t end = held_.size();
  for (const std::string& stop : stops_) end = std::min(end, held_.find(stop));
  has_stopped_ = end < held_.size();
  for (size_t at = 0; !has_stopped_ && !is_last && at < end; ++at) {
    if (std::ranges::any_of(stops_, [&](const std::string& stop) {
          return stop.starts_with(std::string_view(held_).substr(at));
        }))
      end = at;
  }
  std::string text = held_.substr(0, end);
  held_.erase(0, end);
  return text;
}

std::string TextFlow::add(int64_t token) {
  window_.push_back(token);
  take_in(false);
  return release(false);
}

std::string TextFlow::finish() {
  take_in(true);
  return release(true);
}

}  // namespace weft::tasks
