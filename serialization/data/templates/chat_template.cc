#include "weft/serialization/data/chat_template.h"

#include <algorithm>
#include <array>

#include "weft/core/error.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/templates/syntax.h"

namespace weft {
namespace {

using internal::jinja::Datum;

constexpr size_t kMostTemplateBytes = size_t{1} << 20;
constexpr auto kTemplatePlace = [] { return "the chat template"; };

Datum as_datum(const ChatMessage& message) {
  // Some templates spell a special token with the role in it, so the usual ones count as their own.
  constexpr std::array kUsualRoles = {"system", "user", "assistant", "tool", "developer"};
  internal::require_utf8(message.role);
  internal::require_utf8(message.content);
  const bool is_usual = std::ranges::count(kUsualRoles, message.role) > 0;
  return {
      {"role", Datum(message.role, is_usual ? ChatText::Template : ChatText::Message), "content",
       Datum(message.content, message.role == "assistant" ? ChatText::Reply : ChatText::Message)},
      Datum::Kind::Dict};
}

}  // namespace

struct ChatTemplate::State {
  internal::jinja::Node tree;
  internal::jinja::Namespace variables;
};

ChatTemplate::ChatTemplate(const TextPreprocessing& text) {
  if (text.chat_template.empty()) throw InvalidArgument("the model has no chat template");
  State state = {.variables = {{"tools", Datum::none()}, {"documents", Datum::none()}}};
  with_context(kTemplatePlace, [&] {
    if (text.chat_template.size() > kMostTemplateBytes)
      throw FormatError("it is larger than the limit of 1 MiB");
    internal::require_utf8(text.chat_template);
    state.tree = internal::jinja::parse(text.chat_template);
    for (const auto& [name, token] : {std::pair("bos_token", text.bos_token),
                                      {"eos_token", text.eos_token},
                                      {"pad_token", text.pad_token},
                                      {"unk_token", text.unk_token}}) {
      internal::require_utf8(token);
      if (!token.empty()) state.variables[name] = token;
    }
  });
  state_ = std::make_shared<const State>(std::move(state));
}

ChatText ChatTemplate::render(const std::vector<ChatMessage>& messages, bool asks_for_reply) const {
  internal::jinja::Data list(messages.size());
  std::ranges::transform(messages, list.begin(), as_datum);
  internal::jinja::Namespace variables = state_->variables;
  variables["messages"] = std::move(list);
  variables["add_generation_prompt"] = asks_for_reply;
  return with_context(kTemplatePlace,
                      [&] { return interpret(state_->tree, std::move(variables)); });
}

}  // namespace weft
