#include "weft/tools/tasks/generator.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "weft/core/system/log.h"
#include "weft/core/text/wording.h"
#include "weft/graph/editing/text_models.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/runtime/feedback.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/data/text_input.h"
#include "weft/tools/tasks/messages.h"
#include "weft/tools/tasks/text/sampler.h"
#include "weft/tools/tasks/text/text_flow.h"

namespace weft::tasks {
namespace {

using Clock = std::chrono::steady_clock;

/// A long prompt is read in pieces, which bounds its memory.
constexpr size_t kMostTokensAtOnce = 512;

/// Scores only the token after the last step, where the graph allows that.
ComputationGraph scoring_last_step(const ComputationGraph& model) {
  using internal::kHiddenStates;
  if (!internal::is_language_model(model))
    throw InvalidArgument(
        "the model does not generate text: that takes a language model with its tokenizer, such as "
        "a Hugging Face folder of GPT-2 or Llama");
  const auto reader =
      std::ranges::find(model.nodes(), std::vector<std::string>{kHiddenStates}, &GraphNode::inputs);
  if (reader == model.nodes().end() || reader->vertex.as<Dense>() == nullptr) return model;
  GraphBuilder g(model);
  g.insert("last_hidden_step", LastTimeStep{}, kHiddenStates);
  return g.build({model.outputs()[0].name});
}

double rate_since(Clock::time_point start, size_t tokens) {
  return static_cast<double>(tokens) /
         std::max(std::chrono::duration<double>(Clock::now() - start).count(), 1e-9);
}

}  // namespace

struct Generator::Shared {
  Shared(const ComputationGraph& graph, const ModelOptions& options)
      : model(scoring_last_step(graph), options),
        tokenizer(graph),
        settings(*graph.metadata().text) {
    settings.tokenizer.clear();
    if (settings.max_tokens <= 0) settings.max_tokens = INT32_MAX;
    // A chat model ends its turn with this, even where its other files name only the end of a
    // document.
    if (const auto end = tokenizer.find(settings.eos_token)) settings.stop_tokens.push_back(*end);
  }

  /// `has_runner` says that the mask and the positions are taken care of.
  NamedTensors inputs_for(std::span<const int64_t> tokens, bool has_runner) const {
    using namespace internal;
    const Shape shape = {1, std::ssize(tokens)};
    NamedTensors inputs;
    for (const NamedType& input : model.graph().inputs()) {
      if (input.name == kTokensInput || model.graph().inputs().size() == 1) {
        inputs.set(input.name, Tensor::of(shape, std::vector(tokens.begin(), tokens.end())));
      } else if (input.name == kMaskInput || input.name == kTypesInput) {
        inputs.set(input.name, Tensor::full(DType::I64, shape, input.name == kMaskInput ? 1 : 0));
      } else if (input.name == kPositionsInput && !has_runner) {
        std::vector<int64_t> positions(tokens.size());
        std::iota(positions.begin(), positions.end(), 0);
        inputs.set(input.name, Tensor::of(shape, positions));
      }
    }
    return inputs;
  }

  Model model;
  Tokenizer tokenizer;
  TextPreprocessing settings;
};

Generator::Generator(const ComputationGraph& model, const ModelOptions& options)
    : shared_(std::make_shared<const Shared>(model, options)) {
  const bool is_imported = std::ranges::any_of(model.nodes(), [](const GraphNode& node) {
    return internal::as_imported(node.vertex) != nullptr;
  });
  if (is_imported && internal::usual_feedback(model).empty()) {
    internal::log_message(
        LogLevel::Warning,
        "the model takes no past, so each token costs as much as all before it; its folder "
        "or a .weft file is faster");
    return;
  }
  runner_.emplace(shared_->model);
  // The weights are packed at their first use, which belongs to loading.
  const std::vector<int64_t> tokens(std::min<int64_t>(shared_->settings.max_tokens, 3));
  for (size_t count = 2; count <= tokens.size(); ++count)
    scores_after(std::span(tokens).first(count));
  read_.clear();
}

bool Generator::has_chat_template() const { return !shared_->settings.chat_template.empty(); }

const Tokenizer& Generator::tokenizer() const { return shared_->tokenizer; }

Generation Generator::generate(std::string_view prompt, const GenerationOptions& options) {
  return has_chat_template() && !options.raw ? reply({{"user", std::string(prompt)}}, options)
                                             : complete(prompt, options);
}

Generation Generator::reply(const std::vector<ChatMessage>& messages,
                            const GenerationOptions& options) {
  ChatText chat = ChatTemplate(shared_->settings).render(messages);
  if (options.raw) std::ranges::fill(chat.origins, ChatText::Template);
  return run(tokenizer().encode(chat), false, options);
}

Generation Generator::complete(std::string_view text, const GenerationOptions& options) {
  std::vector<int64_t> tokens = tokenizer().encode(text, {.raw = options.raw});
  if (const auto start = tokenizer().find(shared_->settings.bos_token); start && tokens.empty())
    tokens = {*start};
  return complete(std::move(tokens), options);
}

Generation Generator::complete(std::vector<int64_t> tokens, const GenerationOptions& options) {
  return run(std::move(tokens), true, options);
}

Tensor Generator::scores_after(std::span<const int64_t> tokens) {
  NamedTensors outputs;
  if (!runner_) outputs = shared_->model.run(shared_->inputs_for(tokens, false));
  if (runner_ && read_.empty()) runner_->reset();
  while (runner_ && read_.size() < tokens.size()) {
    const auto piece =
        tokens.subspan(read_.size(), std::min(tokens.size() - read_.size(), kMostTokensAtOnce));
    outputs = runner_->step(shared_->inputs_for(piece, true));
    read_.insert(read_.end(), piece.begin(), piece.end());
  }
  const Tensor& scores = outputs.at(shared_->model.graph().outputs()[0].name);
  const Tensor rows = scores.reshape({-1, scores.shape()[-1]});
  return rows.rows(rows.shape()[0] - 1, rows.shape()[0]).cast(DType::F32).contiguous();
}

Generation Generator::run(std::vector<int64_t> tokens, bool continues_text,
                          const GenerationOptions& options) {
  const TextPreprocessing& settings = shared_->settings;
  if (options.max_tokens < 1)
    throw UsageError("`.max_tokens` is ", options.max_tokens, ", but must be positive");
  if (tokens.empty()) throw InvalidArgument("the prompt is empty");
  if (std::ssize(tokens) > settings.max_tokens)
    throw TooLong("the prompt has ", text::counted(std::ssize(tokens), "token"),
                  ", but the model takes ", text::grouped(settings.max_tokens));
  Sampler sampler(options, settings, tokens);
  TextFlow flow(tokenizer(),
                std::span(tokens).last(continues_text ? std::min<size_t>(tokens.size(), 4) : 0),
                options.stop);
  Generation made = {.end = Generation::End::Length, .prompt_token_ids = tokens};
  if (read_.size() >= tokens.size() || !std::equal(read_.begin(), read_.end(), tokens.begin()))
    read_.clear();

  const size_t unread = tokens.size() - read_.size();
  Clock::time_point start = Clock::now();
  for (bool goes_on = true; goes_on;) {
    Tensor scores = scores_after(tokens);
    if (made.token_ids.empty()) {
      made.prefill_tokens_per_second = rate_since(start, unread);
      start = Clock::now();
    }
    const int64_t token = tokens.emplace_back(
        made.token_ids.emplace_back(sampler.choose(scores.mutable_values<float>())));
    const bool is_stop = std::ranges::count(settings.stop_tokens, token) > 0;
    std::string text = is_stop ? "" : flow.add(token);
    goes_on = !is_stop && !flow.has_stopped() && std::ssize(made.token_ids) < options.max_tokens &&
              std::ssize(tokens) <= settings.max_tokens;
    if (!goes_on) text += flow.finish();
    if (is_stop || flow.has_stopped()) made.end = Generation::End::Stop;
    made.text += text;
    if (options.on_text && !options.on_text(text) && std::exchange(goes_on, false))
      made.end = Generation::End::Cancelled;
  }
  made.decode_tokens_per_second = rate_since(start, made.token_ids.size() - 1);
  return made;
}

}  // namespace weft::tasks
