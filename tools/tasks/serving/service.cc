#include "weft/tools/tasks/service.h"

#include <sstream>

#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"
#include "weft/graph/editing/text_models.h"
#include "weft/serialization/data/text/text_files.h"
#include "weft/serialization/io/memory_file.h"
#include "weft/tools/tasks/results/json_lines.h"
#include "weft/tools/tasks/serving/shared_models.h"

namespace weft::tasks {
namespace {

/// Each has a cache of its own.
constexpr int64_t kMostGenerators = 4;
constexpr int64_t kMostPredictedRows = 100'000;
constexpr int64_t kMostPredictedNumbers = 4'000'000;

/// Is made at its first use, since each way to use a model packs the weights for itself.
template <typename T>
class Lazy {
 public:
  T& get(const std::function<std::unique_ptr<T>()>& make) {
    const std::lock_guard lock(mutex_);
    if (!made_) made_ = make();
    return *made_;
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<T> made_;
};

/// The results are held as text, and a small file can ask for very many.
RunBatch within_limits(SharedModel& model) {
  return [&model, rows = int64_t{0}, numbers = int64_t{0}](const NamedTensors& inputs) mutable {
    rows += common_rows(inputs);
    if (rows > kMostPredictedRows)
      throw InvalidArgument("there are more than ", text::grouped(kMostPredictedRows), " rows");
    NamedTensors outputs = model.run(inputs);
    for (const auto& [name, tensor] : outputs) numbers += tensor.num_elements();
    if (numbers > kMostPredictedNumbers)
      throw InvalidArgument("the results have more than ", text::grouped(kMostPredictedNumbers),
                            " numbers");
    return outputs;
  };
}

std::string with_name(std::string message, const std::string& path) {
  for (size_t at = 0; (at = message.find(path, at)) != std::string::npos;)
    message.replace(at, path.size(), "the content");
  return message;
}

}  // namespace

struct Service::State {
  State(ComputationGraph model, TextOptions text_options, ModelOptions model_options)
      : graph(std::move(model)), text(std::move(text_options)), options(std::move(model_options)) {}

  SharedModel& for_tensors() {
    return tensors.get(
        [&] { return std::make_unique<SharedModel>(Model(graph, options), traffic); });
  }
  SharedTextModel& for_texts() {
    internal::require_tokenizer(graph);
    return texts.get([&] {
      return std::make_unique<SharedTextModel>(TextModel(graph, text, options), traffic);
    });
  }
  const Generator& first_generator() {
    return generator.get([&] { return std::make_unique<Generator>(graph, options); });
  }

  ComputationGraph graph;
  TextOptions text;
  ModelOptions options;
  /// One more than the threads, so that a long call never holds up all the others.
  int64_t at_once = 1 + (options.threads > 0 ? options.threads : num_threads());
  Traffic traffic = {Turns(at_once)};
  /// A small file may hold a very large picture.
  Turns decoding{at_once};
  Lazy<SharedModel> tensors;
  Lazy<SharedTextModel> texts;
  Lazy<Generator> generator;

  Turns generating{kMostGenerators};
  std::mutex mutex;
  std::vector<Generator> idle;
};

Service::Service(ComputationGraph model, const TextOptions& text, const ModelOptions& options) {
  Notes notes;
  if (!internal::is_language_model(model)) try_lift(model, notes);
  state_ = std::make_shared<State>(std::move(model), text, options);
  try {
    if (generates()) {
      state_->first_generator();
      return;
    }
    if (graph().metadata().text) {
      state_->for_texts();
      return;
    }
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): it may still take tensors.
  }
  state_->for_tensors();
}

const ComputationGraph& Service::graph() const { return state_->graph; }

bool Service::generates() const { return internal::is_language_model(graph()); }

Service::Counts Service::counts() const { return {state_->traffic.calls, state_->traffic.batches}; }

NamedTensors Service::run(const NamedTensors& inputs) const {
  return state_->for_tensors().run(inputs);
}

const TextEncoder& Service::encoder() const { return state_->for_texts().model().encoder(); }

Tensor Service::run(const std::vector<EncodedText>& texts) const {
  return state_->for_texts().run(texts);
}

std::string Service::predict(std::string_view content, PredictionOptions options) const {
  const internal::MemoryFile file(content);
  options.outputs.clear();
  options.input.text.truncates |= state_->text.truncates;
  std::ostringstream out;
  try {
    const DataKind kind = data_kind(file.path());
    std::unique_lock turn(state_->decoding, std::defer_lock);
    if (kind == DataKind::Pictures) turn.lock();
    const bool is_text = graph().metadata().text &&
                         internal::is_read_as_text(file.path(), kind, &graph(), options.input.text,
                                                   options.input.is_prepared);
    SharedModel& model = is_text ? state_->for_texts().on_tensors() : state_->for_tensors();
    write_json_lines(is_text ? state_->for_texts().model().graph() : graph(), file.path(), out,
                     options, within_limits(model));
  } catch (Error& error) {
    error = Error(with_name(error.what(), file.path()));  // It keeps its type.
    throw;
  }
  return with_name(std::move(out).str(), file.path());
}

Generation Service::generate(const Ask& ask) const {
  Generator generator = state_->first_generator();
  const std::lock_guard turn(state_->generating);
  std::unique_lock lock(state_->mutex);
  // The one that was used last is the likeliest to have read the start of this prompt.
  if (!state_->idle.empty()) {
    generator = std::move(state_->idle.back());
    state_->idle.pop_back();
  }
  lock.unlock();
  Generation made = ask(generator);
  lock.lock();
  state_->idle.push_back(std::move(generator));
  return made;
}

void Service::check(const Ask& ask) const {
  Generator generator = state_->first_generator();
  const CancelScope at_first_token([] { return true; });
  try {
    ask(generator);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): all before it has gone well.
  }
}

}  // namespace weft::tasks
