#include <cstdlib>

#include "tests/fuzz/support/target.h"
#include "weft/serialization/data/chat_template.h"

void weft::fuzz::feed(std::string_view bytes) {
  const ChatText chat = ChatTemplate({.chat_template = std::string(bytes), .eos_token = "</s>"})
                            .render({{"system", " é "}, {"user", "a b\n😀"}, {"assistant", ""}});
  if (chat.text.size() != chat.origins.size()) std::abort();
}
