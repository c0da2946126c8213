// Small models of text, with a tokenizer that can be followed by hand.
#pragma once

#include <string>

#include "weft/graph/computation_graph.h"

namespace weft::test {

/// Each byte is the token of its own number. "ab" is 256, and the special "<end>" and "<user>" are
/// 257 and 258.
std::string byte_tokenizer();
inline constexpr int64_t kEndToken = 257;
inline constexpr int64_t kUserToken = 258;
inline constexpr const char* kPlainChat =
    "{% for m in messages %}{% if m.role == 'user' %}<user>{% endif %}{{ m.content }}<end>{% "
    "endfor %}";

/// After each byte of `text` it foresees the next, after its last one "<end>", and after anything
/// else its first. No byte may occur twice. It takes 40 tokens.
ComputationGraph reciting_model(const std::string& text, const std::string& chat_template = "");

/// A decoder like Llama with random weights, whose vertex "last_hidden_state" has 32 features.
ComputationGraph random_decoder();
/// Gives for each token the vector (its id, 1), and takes 8 tokens.
ComputationGraph counting_encoder();

}  // namespace weft::test
