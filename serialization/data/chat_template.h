// ChatTemplate: turns a conversation into the text that a language model was trained on.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "weft/graph/metadata.h"

namespace weft {

struct ChatMessage {
  /// Usually "system", "user" or "assistant".
  std::string role;
  std::string content;
};

/// Text that knows where each byte came from, so that a user's words are never taken for commands.
struct ChatText {
  enum Origin : char {
    Template,
    /// A message that is not the assistant's.
    Message,
    Reply,
  };

  std::string text;
  /// An Origin for each byte.
  std::string origins;
};

/// It runs the part of Jinja that chat templates use, as transformers does. Any number of threads
/// may use one, and copies share it.
class ChatTemplate {
 public:
  /// Throws FormatError, naming the line, and InvalidArgument if there is no template.
  explicit ChatTemplate(const TextPreprocessing& text);

  /// With `asks_for_reply`, it ends with the start of the assistant's turn. Throws InvalidArgument
  /// if the template refuses the messages, and Unsupported for a part of Jinja that weft lacks.
  ChatText render(const std::vector<ChatMessage>& messages, bool asks_for_reply = true) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace weft
