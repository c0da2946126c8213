// OpenAI's endpoints for completions and chats, whole or as server-sent events.
#include <algorithm>
#include <ctime>
#include <random>

#include "tools/server/endpoints.h"
#include "tools/server/errors.h"
#include "tools/server/json.h"
#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

using tasks::Generation;
using tasks::GenerationOptions;
using tasks::Generator;
using Prompt = std::function<Generation(Generator&, const GenerationOptions&)>;

constexpr size_t kMostStops = 16;
constexpr size_t kMostStopBytes = 1024;
constexpr size_t kMostMessages = 4096;
constexpr size_t kMostPromptBytes = 4 << 20;

Json parse_prompting(const Request& request) {
  if (request.body.size() > kMostPromptBytes)
    throw Refusal(413, "the body has more than ", kMostPromptBytes >> 20, " MiB");
  return parse_json(request.body);
}

/// To pass over one of these would give another answer than the client has asked for.
void refuse_unimplemented(const Members& body) {
  static const Json usual = {{"n", 1},
                             {"best_of", 1},
                             {"echo", false},
                             {"suffix", ""},
                             {"logprobs", false},
                             {"top_logprobs", 0},
                             {"frequency_penalty", 0},
                             {"presence_penalty", 0},
                             {"logit_bias", Json::object()},
                             {"tools", Json::array()},
                             {"functions", Json::array()},
                             {"response_format", {{"type", "text"}}},
                             {"modalities", Json::array({"text"})}};
  for (const auto& [key, value] : usual.items()) {
    if (const Json* const found = body.find(key); found != nullptr && *found != value)
      throw Unsupported("weft implements '", key, "' only as ", to_text(value));
  }
}

GenerationOptions read_options(const Members& body, int64_t usual_tokens, int64_t most_tokens) {
  refuse_unimplemented(body);
  GenerationOptions options = {
      .max_tokens = body.optional<int64_t>("max_completion_tokens")
                        .value_or(body.optional<int64_t>("max_tokens")
                                      .value_or(std::min(usual_tokens, most_tokens))),
      .temperature = body.optional<double>("temperature"),
      .top_k = body.optional<int64_t>("top_k"),
      .top_p = body.optional<double>("top_p"),
      .repetition_penalty = body.optional<double>("repetition_penalty"),
      .seed = body.optional<int64_t>("seed")};
  if (options.max_tokens > most_tokens)
    throw InvalidArgument("'max_tokens' is ", options.max_tokens,
                          ", but this server makes at most ", most_tokens);
  if (const Json* const stop = body.find("stop"))
    options.stop =
        Members::all_as<std::string>(stop->is_array() ? *stop : Json::array({*stop}), "stop");
  if (options.stop.size() > kMostStops ||
      std::ranges::any_of(options.stop,
                          [](const std::string& stop) { return stop.size() > kMostStopBytes; }))
    throw InvalidArgument("'stop' may have ", kMostStops, " texts of ", kMostStopBytes, " bytes");
  return options;
}

ChatMessage read_message(const Members& message) {
  ChatMessage read = {message.required<std::string>("role")};
  if (read.role == "developer") read.role = "system";
  if (read.role != "system" && read.role != "user" && read.role != "assistant")
    throw Unsupported("the role ", text::excerpt(read.role),
                      " is none of system, developer, user and assistant");
  if (!message.at("content").is_array())
    return {read.role, message.required<std::string>("content")};
  for (const char* separator = ""; const Json& entry : message.list("content")) {
    const Members part(entry, "each part of the content");
    if (part.required<std::string>("type") != "text")
      throw Unsupported("weft takes only parts of the type 'text'");
    read.content += std::exchange(separator, "\n") + part.required<std::string>("text");
  }
  return read;
}

/// One request, on its way to a reply.
class Completion {
 public:
  Completion(const Served& model, const Members& body, bool is_chat, Prompt prompt)
      : service_(model.service),
        prompt_(std::move(prompt)),
        options_(read_options(body, is_chat ? model.max_tokens : 16, model.max_tokens)),
        is_chat_(is_chat),
        streams_(body.optional<bool>("stream").value_or(false)),
        streams_usage_(body.part("stream_options").optional<bool>("include_usage").value_or(false)),
        head_({{"id", join_text(is_chat ? "chatcmpl-" : "cmpl-", std::random_device()(),
                                std::random_device()())},
               {"object", !is_chat   ? "text_completion"
                          : streams_ ? "chat.completion.chunk"
                                     : "chat.completion"},
               {"created", std::time(nullptr)},
               {"model", model.name}}) {}

  Reply reply(const Request& request) const {
    if (!streams_) {
      const Generation made = generate(request.is_abandoned, {});
      Json whole = piece(made.text, &made);
      whole["usage"] = usage_of(made);
      return {to_text(whole)};
    }
    // Once the events have begun, the status can no longer tell of a mistake.
    service_.check([&](Generator& generator) { return prompt_(generator, options_); });
    return {.type = "text/event-stream",
            .headers = {{"Cache-Control", "no-cache"}},
            .stream = std::bind_front(&Completion::stream, *this, request.is_abandoned)};
  }

 private:
  static Json usage_of(const Generation& made) {
    return {{"prompt_tokens", made.prompt_token_ids.size()},
            {"completion_tokens", made.token_ids.size()},
            {"total_tokens", made.prompt_token_ids.size() + made.token_ids.size()}};
  }

  Generation generate(const std::function<bool()>& is_abandoned,
                      std::function<bool(std::string_view)> on_text) const {
    const CancelScope scope(is_abandoned);
    GenerationOptions options = options_;
    options.on_text = std::move(on_text);
    return service_.generate([&](Generator& generator) { return prompt_(generator, options); });
  }

  /// `made` is null until the end.
  Json piece(std::string_view text, const Generation* made, bool is_first = false) const {
    Json choice = {{"index", 0}, {"logprobs", nullptr}, {"finish_reason", nullptr}};
    if (made != nullptr)
      choice["finish_reason"] = made->end == Generation::End::Length ? "length" : "stop";
    if (is_chat_) {
      Json& message = choice[streams_ ? "delta" : "message"] = {{"content", text}};
      if (is_first || !streams_) message["role"] = "assistant";
    } else {
      choice["text"] = text;
    }
    Json all = head_;
    all["choices"] = Json::array({choice});
    return all;
  }

  void stream(const std::function<bool()>& is_abandoned, const Send& send) const {
    const auto send_event = [&](std::string_view data) {
      return send(join_text("data: ", data, "\n\n"));
    };
    try {
      if (is_chat_) send_event(to_text(piece("", nullptr, true)));
      const Generation made = generate(is_abandoned, [&](std::string_view text) {
        return text.empty() || send_event(to_text(piece(text, nullptr)));
      });
      send_event(to_text(piece("", &made)));
      Json last = head_;
      last.update({{"choices", Json::array()}, {"usage", usage_of(made)}});
      if (streams_usage_) send_event(to_text(last));
    } catch (const std::exception& error) {
      send_event(reply_to_error(error, "/v1/").body);
    }
    send_event("[DONE]");
  }

  tasks::Service service_;
  Prompt prompt_;
  GenerationOptions options_;
  bool is_chat_;
  bool streams_;
  bool streams_usage_;
  Json head_;
};

}  // namespace

Reply complete(const Served& model, const Request& request) {
  const Json json = parse_prompting(request);
  const Members body(json, "the body");
  model.require_name(body.optional<std::string>("model").value_or(model.name));
  const Json& given = body.at("prompt");
  if (given.is_array() && given.size() != 1) throw Unsupported("'prompt' must be one text");
  const auto text = Members::as<std::string>(given.is_array() ? given[0] : given, "prompt");
  const auto prompt = [text](Generator& generator, const GenerationOptions& options) {
    return generator.complete(text, options);
  };
  return Completion(model, body, false, prompt).reply(request);
}

Reply chat(const Served& model, const Request& request) {
  const Json json = parse_prompting(request);
  const Members body(json, "the body");
  model.require_name(body.optional<std::string>("model").value_or(model.name));
  const Json& list = body.list("messages");
  if (list.empty() || list.size() > kMostMessages)
    throw InvalidArgument("'messages' must have 1 to ", kMostMessages, " entries");
  std::vector<ChatMessage> messages;
  for (const Json& entry : list) {
    messages.push_back(with_context([&] { return join_text("message ", messages.size()); },
                                    [&] { return read_message({entry, "it"}); }));
  }
  const auto prompt = [messages](Generator& generator, const GenerationOptions& options) {
    return generator.reply(messages, options);
  };
  return Completion(model, body, true, prompt).reply(request);
}

}  // namespace weft::server
