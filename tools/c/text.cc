// Text models and generators.
#include "tools/c/objects.h"
#include "weft/tools/tasks/generator.h"
#include "weft/tools/tasks/text_model.h"

namespace weft::c {
namespace {

template <typename T>
std::optional<T> unless_zero(T number) {
  return number != 0 ? std::optional(number) : std::nullopt;
}

tasks::GenerationOptions generation_options(const weft_generation_options* given) {
  const weft_generation_options own = read_options(given);
  tasks::GenerationOptions options = {
      .temperature = own.greedy != 0 ? 0 : unless_zero(own.temperature),
      .top_k = unless_zero(own.top_k),
      .top_p = unless_zero(own.top_p),
      .seed = unless_zero(own.seed),
      .stop = texts_of(own.stop, own.num_stop, "a text of `stop`"),
      .raw = own.raw != 0};
  if (own.max_tokens != 0) options.max_tokens = own.max_tokens;
  if (own.on_text == nullptr) return options;
  options.on_text = [own](std::string_view piece) {
    return piece.empty() || own.on_text(std::string(piece).c_str(), piece.size(), own.user) == 0;
  };
  return options;
}

void hand_out(tasks::Generation made, const char** text) {
  thread_local std::string last_text;
  last_text = std::move(made.text);
  if (text != nullptr) *text = last_text.c_str();
}

}  // namespace

}  // namespace weft::c

using namespace weft;
using namespace weft::c;

// NOLINTBEGIN(readability-identifier-naming): weft_c.h names these.
struct weft_text_model {
  static constexpr const char* kName = "weft_text_model";
  tasks::TextModel model;
};

struct weft_generator {
  static constexpr const char* kName = "weft_generator";
  Exclusive<tasks::Generator> generator;
};
// NOLINTEND(readability-identifier-naming)

weft_status weft_text_model_new(const weft_graph* graph, const weft_model_options* options,
                                weft_text_model** model) {
  return make_handle(
      model, [&] { return tasks::TextModel(find(graph)->graph, {}, model_options(options)); });
}

weft_status weft_text_model_run(const weft_text_model* model, const char* const* texts,
                                size_t count, weft_results** results) {
  return make_handle(results, [&] {
    const auto held = find(model);
    Tensor rows = held->model.run(texts_of(texts, count, "a text"));
    return NamedTensors{{held->model.graph().outputs()[0].name, std::move(rows)}};
  });
}

weft_status weft_generator_new(const weft_graph* graph, const weft_model_options* options,
                               weft_generator** generator) {
  return make_handle(generator,
                     [&] { return tasks::Generator(find(graph)->graph, model_options(options)); });
}

weft_status weft_generate(weft_generator* generator, const char* prompt,
                          const weft_generation_options* options, const char** text) {
  return guarded([&] {
    find(generator)->generator.with([&](tasks::Generator& own) {
      hand_out(own.generate(required(prompt, "prompt"), generation_options(options)), text);
    });
  });
}

weft_status weft_reply(weft_generator* generator, const weft_message* messages, size_t count,
                       const weft_generation_options* options, const char** text) {
  return guarded([&] {
    find(generator)->generator.with([&](tasks::Generator& own) {
      std::vector<ChatMessage> chat;
      for (const weft_message& message : span_of(messages, count, "messages")) {
        required(message.role, "a role");
        required(message.content, "a content");
        chat.push_back({message.role, message.content});
      }
      hand_out(own.reply(chat, generation_options(options)), text);
    });
  });
}
