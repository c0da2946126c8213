// weft generate: text from a language model, for one prompt or in a conversation.
#include <csignal>
#include <iostream>
#include <memory>

#include <unistd.h>

#include "tools/cli/messages.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/signals.h"
#include "weft/core/text/escaping.h"
#include "weft/serialization/data/text_input.h"
#include "weft/tools/tasks/generator.h"

namespace weft::cli {
namespace {

struct GenerateFlags {
  ModelFlags model;
  std::string prompt;
  std::string system;
  tasks::GenerationOptions options;
  std::optional<int64_t> seed;
  bool json = false;
  ComputeSettings compute;
};

volatile std::sig_atomic_t is_interrupted = 0;

/// A terminal would act on a model's control characters.
bool show_text(std::string_view text) {
  if (::isatty(STDOUT_FILENO) == 0) return static_cast<bool>(std::cout << text << std::flush);
  for (size_t tab = 0; (tab = text.find('\t')) != std::string_view::npos;
       text.remove_prefix(tab + 1))
    std::cout << text::printable_lines(text.substr(0, tab)) << '\t';
  return std::cout << text::printable_lines(text) << std::flush && is_interrupted == 0;
}

/// Answers the prompt after `messages`, and adds both to them.
void answer(tasks::Generator& generator, const GenerateFlags& flags, const std::string& prompt,
            std::vector<ChatMessage>& messages) {
  const bool chats = generator.has_chat_template() && !flags.options.raw;
  std::vector<ChatMessage> asked = messages;
  asked.push_back({"user", prompt});
  const tasks::Generation made =
      chats ? generator.reply(asked, flags.options) : generator.complete(prompt, flags.options);
  std::cout << (flags.json ? to_json(made) : "\n") << std::flush;
  if (made.end == tasks::Generation::End::Length && !flags.json) {
    note(std::ssize(made.token_ids) == flags.options.max_tokens
             ? "stopped at --max-tokens"
             : "stopped, since the model takes no more tokens");
  }
  asked.push_back({"assistant", made.text});
  messages = std::move(asked);
}

void converse(tasks::Generator& generator, const GenerateFlags& flags,
              const std::vector<ChatMessage>& start) {
  note("Ctrl-C stops a reply, and Ctrl-D ends the conversation");
  std::vector<ChatMessage> messages = start;
  for (std::string line; std::cerr << "> ", std::getline(std::cin, line);) {
    if (line.empty()) continue;
    is_interrupted = 0;
    const SignalScope signals({SIGINT}, [](int) { is_interrupted = 1; });
    try {
      answer(generator, flags, line, messages);
    } catch (const TooLong& error) {
      complain(join_text(error.what(), "; the conversation starts anew"));
      messages = start;
    }
  }
  std::cerr << '\n';
}

std::string read_prompt() {
  std::string text(kMostTextBytes + 1, '\0');
  text.resize(std::cin.read(text.data(), std::ssize(text)).gcount());
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  for (const char end : {'\n', '\r'}) {
    if (text.ends_with(end)) text.pop_back();
  }
  if (text.empty()) throw UsageError("give --prompt, or a text on standard input");
  return text;
}

void generate(GenerateFlags& flags) {
  flags.options.seed = flags.seed;
  if (!flags.json) flags.options.on_text = show_text;
  const bool converses = flags.prompt.empty() && ::isatty(STDIN_FILENO) != 0;
  if (flags.prompt.empty() && !converses) flags.prompt = read_prompt();
  tasks::Generator generator(flags.model.load(), {.compile = flags.compute.options()});
  std::vector<ChatMessage> messages;
  if (!flags.system.empty()) {
    if (flags.options.raw || !generator.has_chat_template())
      throw UsageError("--system needs a model with a chat template, and no --raw");
    messages = {{"system", flags.system}};
  }
  converses ? converse(generator, flags, messages)
            : answer(generator, flags, flags.prompt, messages);
}

}  // namespace

Command generate_command() {
  const auto flags = std::make_shared<GenerateFlags>();
  tasks::GenerationOptions& options = flags->options;
  Command command = {
      .name = "generate",
      .summary = "Have a language model answer or continue a text",
      .example = "weft generate SmolLM2-135M-Instruct --prompt 'What is a weft?'",
      .options = {flags->model.argument(),
                  {"--prompt", "TEXT", &flags->prompt,
                   "Default: standard input, or on a terminal a conversation"},
                  {"--system", "TEXT", &flags->system,
                   "A chat's first message, which instructs the model"},
                  {"--max-tokens", "N", &options.max_tokens, "The most for a reply (default: 512)"},
                  {"--stop", "TEXT", &options.stop, "End before this text; may be repeated"},
                  {"--raw", "", &options.raw,
                   "Apply no chat template, and obey special tokens in the prompt"},
                  {"--json", "", &flags->json, "Print the text, the tokens and the speed as JSON"}},
      .run = [flags] { generate(*flags); }};
  command.add_group(
      "Sampling, in place of what the model stores",
      {{"--temperature", "T", &options.temperature, "0 always takes the likeliest token"},
       {"--top-k", "K", &options.top_k, "Draw among the K likeliest, or with 0 among all"},
       {"--top-p", "P", &options.top_p, "Draw among the fewest whose chances reach P"},
       {"--repetition-penalty", "X", &options.repetition_penalty,
        "Above 1, avoid the tokens so far"},
       {"--seed", "N", &flags->seed, "Draw the same again"}});
  flags->compute.attach(command);
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
