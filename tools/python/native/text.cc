// Tokenizers, text models and generators.
#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

using tasks::Generation;
using tasks::GenerationOptions;
using tasks::Generator;
using tasks::TextModel;
using HeldGenerator = Exclusive<Generator>;
using Messages = std::vector<std::map<std::string, std::string>>;

struct TextModelOptions : ModelOptions {
  TextOptions text;
};

std::vector<ChatMessage> chat_of(const Messages& messages) {
  std::vector<ChatMessage> chat;
  for (const auto& message : messages) {
    if (!message.contains("role") || !message.contains("content") || message.size() != 2)
      throw InvalidArgument("message ", chat.size(),
                            " must have a 'role' and a 'content', and nothing else");
    chat.push_back({message.at("role"), message.at("content")});
  }
  return chat;
}

template <typename Ask>
Generation ask_generator(GenerationOptions options, HeldGenerator& generator,
                         const Callback<std::string>& on_text, const Ask& ask) {
  if (on_text)
    options.on_text = [&](std::string_view text) {
      return text.empty() || call_back(*on_text, text);
    };
  return released(
      [&] { return generator.with([&](Generator& own) { return ask(own, options); }); });
}

// NOLINTBEGIN(performance-unnecessary-value-param): see `released`.
void bind_generator(nb::module_& module) {
  nb::class_<Generation>(module, "Generation", "What a Generator has made.")
      .def_ro("text", &Generation::text, "The reply.")
      .def_ro("end", &Generation::end, "Why it ended.")
      .def_ro("prompt_token_ids", &Generation::prompt_token_ids, "With those of the chat template.")
      .def_ro("token_ids", &Generation::token_ids, "With the one that ended it.")
      .def_ro("prefill_tokens_per_second", &Generation::prefill_tokens_per_second, "Of the prompt.")
      .def_ro("decode_tokens_per_second", &Generation::decode_tokens_per_second,
              "Of the tokens after the first.")
      .def("__str__", [](const Generation& made) { return made.text; });
  nb::class_<HeldGenerator> generator(module, "Generator",
                                      "Text from a language model. `on_text` is given each new "
                                      "piece, and may return False to end it.");
  define(
      generator, "__init__", "Takes a language model with its tokenizer.",
      +[](const ModelOptions& options, HeldGenerator* self, ComputationGraph graph) {
        new (self) HeldGenerator(released([&] { return Generator(graph, options); }));
      },
      std::tuple(WEFT_KEYWORD(threads), WEFT_COMPILE_KEYWORDS), "graph"_a, nb::kw_only());
  const auto define_way = [&](const char* name, const char* doc, auto* function, nb::arg first) {
    define(generator, name, doc, function,
           std::tuple(WEFT_KEYWORD(max_tokens), WEFT_KEYWORD(temperature), WEFT_KEYWORD(top_k),
                      WEFT_KEYWORD(top_p), WEFT_KEYWORD(repetition_penalty), WEFT_KEYWORD(seed),
                      WEFT_KEYWORD(stop), WEFT_KEYWORD(raw)),
           first, nb::kw_only(), "on_text"_a = nb::none());
  };
  define_way(
      "generate", "Answers the prompt if the model chats, and otherwise continues it.",
      +[](const GenerationOptions& options, HeldGenerator& held, const std::string& prompt,
          const Callback<std::string>& on_text) {
        return ask_generator(options, held, on_text, [&](Generator& own, const auto& all) {
          return own.generate(prompt, all);
        });
      },
      "prompt"_a);
  define_way(
      "complete", "Continues a text, whether or not the model chats.",
      +[](const GenerationOptions& options, HeldGenerator& held, const std::string& text,
          const Callback<std::string>& on_text) {
        return ask_generator(options, held, on_text, [&](Generator& own, const auto& all) {
          return own.complete(text, all);
        });
      },
      "text"_a);
  define_way(
      "reply", "The assistant's next message, after those with a 'role' and a 'content'.",
      +[](const GenerationOptions& options, HeldGenerator& held, const Messages& messages,
          const Callback<std::string>& on_text) {
        return ask_generator(options, held, on_text, [&](Generator& own, const auto& all) {
          return own.reply(chat_of(messages), all);
        });
      },
      "messages"_a);
}

}  // namespace

void bind_text(nb::module_& module, nb::module_& tasks_module) {
  nb::class_<Tokenizer> tokenizer(module, "Tokenizer", "Text to token ids and back.");
  tokenizer.def(nb::init<const ComputationGraph&>(), "graph"_a, "The one that the graph stores.")
      .def_static("from_file", &Tokenizer::from_file, "path"_a, "Reads a tokenizer.json.")
      .def(
          "decode",
          [](const Tokenizer& own, const std::vector<int64_t>& ids, bool keeps_special) {
            return own.decode(ids, keeps_special);
          },
          "ids"_a, nb::kw_only(), "keeps_special"_a = false, "The text of those ids.");
  define(
      tokenizer, "encode",
      "The ids of a text. It obeys the special tokens that the text spells only with `raw`.",
      +[](const EncodingOptions& options, const Tokenizer& own, const std::string& text) {
        return released([&] { return own.encode(text, options); });
      },
      std::tuple(WEFT_KEYWORD(adds_frame), WEFT_KEYWORD(raw)), "text"_a, nb::kw_only());

  nb::class_<TextModel> model(
      tasks_module, "TextModel",
      "A vector or class scores for each text. Any number of threads may use one.");
  define(
      model, "__init__", "A text that is too long raises TooLong, unless it `truncates`.",
      +[](const TextModelOptions& options, TextModel* self, ComputationGraph graph) {
        new (self) TextModel(released([&] { return TextModel(graph, options.text, options); }));
      },
      std::tuple(WEFT_KEYWORD_IN(text, max_tokens), WEFT_KEYWORD_IN(text, truncates),
                 WEFT_KEYWORD_IN(text, raw), WEFT_KEYWORD(threads), WEFT_COMPILE_KEYWORDS),
      "graph"_a, nb::kw_only());
  model.def(
      "run",
      [](const TextModel& own, const std::vector<std::string>& texts) {
        return released([&] { return own.run(texts); });
      },
      "texts"_a, "A row for each, in their order.");
  bind_generator(tasks_module);
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weft::python
