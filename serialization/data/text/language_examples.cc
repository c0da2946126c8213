// Texts and chats for a language model, whose label at each step is the next token. A token's type
// says whether it is to be learned.
#include <algorithm>

#include "weft/graph/editing/text_models.h"
#include "weft/serialization/data/arrays/stored_array.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/example_store.h"
#include "weft/serialization/data/text/text_files.h"
#include "weft/serialization/data/text/token_rows.h"

namespace weft::internal {
namespace {

/// Plain text is cut into pieces of so many tokens, unless the options say otherwise.
constexpr int64_t kUsualPiece = 512;

class LanguageExamples final : public ExampleStore {
 public:
  LanguageExamples(const std::filesystem::path& path, const ExampleOptions& options,
                   const ComputationGraph& graph)
      : options_(options.text), settings_(*graph.metadata().text), encoder_(graph, options.text) {
    kind = DataKind::Text;
    has_own_labels = false;
    if (const auto end = encoder_.tokenizer().find(settings_.eos_token))
      settings_.stop_tokens.insert(settings_.stop_tokens.begin(), *end);
    const auto records =
        open_texts(path, graph,
                   {.table = options.table, .id_column = options.id_column, .text = options.text});
    const bool is_one_text = text_layout(path, options.text) == TextLayout::Lines;
    for (bool has_more = true; has_more;) {
      run_or_skip<BadRow>(options.on_skip, [&] {
        const std::optional<TextRecord> record =
            is_one_text ? next_lines(*records) : records->next();
        has_more = record.has_value();
        if (has_more) add(*record);
      });
    }
    report_cuts(cuts_, encoder_.max_tokens());
  }

  int64_t size() const override { return rows_.size(); }
  std::string id(int64_t example) const override { return ids_[example]; }
  std::string label_place(int64_t example) const override {
    return join_text(name, ", ", ids_[example]);
  }
  Metadata fit(ExampleList, const ColumnOptions&) const override { return {}; }
  NamedType input_type(const Metadata&) const override {
    return {kTokensInput, {DType::I64, {"batch", "time"}}};
  }

  Feed feed(const ComputationGraph& graph, ExampleList examples,
            const Augmentation&) const override {
    if (!is_language_model(graph))
      throw InvalidArgument(name, ": name the column to predict with `.target`");
    const auto read = [this, output = graph.outputs()[0].name](ExampleList rows, const Random&) {
      std::vector<EncodedText> texts = rows_.read(rows);
      const std::vector<EncodedText> wholes = texts;
      for (EncodedText& text : texts) text = {{{text.ids.begin(), text.ids.end() - 1}}};
      Batch batch(encoder_.inputs(texts, rows_.padded_length(rows, 1)));
      Tensor labels = Tensor::full(DType::I64, batch.inputs.begin()->tensor.shape(), kIgnoredLabel);
      for (int64_t* row = labels.mutable_values<int64_t>().data();
           const EncodedText& whole : wholes) {
        for (size_t i = 1; i < whole.ids.size(); ++i)
          row[i - 1] = whole.types[i] != 0 ? whole.ids[i] : kIgnoredLabel;
        row += labels.shape()[1];
      }
      batch.labels.set(output, labels);
      return batch;
    };
    return {{examples.begin(), examples.end()}, read, true, [this](int64_t example) {
              return rows_.length(example) - 1;
            }};
  }

 private:
  /// A plain file is one text. It is taken a megabyte at a time.
  static std::optional<TextRecord> next_lines(TextRecords& lines) {
    std::optional<TextRecord> first = lines.next();
    while (first && first->texts[0].size() < (1 << 20)) {
      const std::optional<TextRecord> line = lines.next();
      if (!line) break;
      first->texts[0].append("\n").append(line->texts[0]);
    }
    return first;
  }

  void add(const TextRecord& record) {
    try {
      if (record.texts.size() > 1)
        throw InvalidArgument("a language model takes no pairs of texts");
      record.messages.empty() ? add_text(record.texts[0]) : add_chat(record.messages);
    } catch (const InvalidArgument& error) {
      throw BadRow(record.place, ": ", error.what());
    }
    ids_.resize(rows_.size(), record.id);
  }

  void add_text(const std::string& text) {
    if (text.empty()) return;
    std::vector<int64_t> ids = encoder_.tokenizer().encode(text, {.raw = options_.raw});
    if (!settings_.stop_tokens.empty() && (ids.empty() || !is_stop(ids.back())))
      ids.push_back(settings_.stop_tokens[0]);
    const int64_t piece = std::min(options_.max_tokens > 0 ? options_.max_tokens : kUsualPiece,
                                   encoder_.max_tokens());
    // Each piece ends with the token that starts the next, so that all are learned.
    for (auto first = ids.begin(); ids.end() - first > 1;) {
      const auto last = first + std::min(piece, ids.end() - first - 1);
      rows_.append({{first, last + 1}, std::vector<int64_t>(last + 1 - first, 1)});
      first = last;
    }
  }

  bool is_stop(int64_t id) const { return std::ranges::count(settings_.stop_tokens, id) > 0; }

  void add_chat(const std::vector<ChatMessage>& messages) {
    if (!template_) template_.emplace(settings_);
    ChatText chat = template_->render(messages, false);
    const std::string origins = chat.origins;
    if (options_.raw) std::ranges::fill(chat.origins, ChatText::Template);
    FramedTokens tokens = {encoder_.tokenizer().encode(chat)};
    tokens.types.resize(tokens.ids.size());
    // The tokens that lie wholly before a byte are those that the text up to it has too.
    const auto tokens_before = [&](size_t byte) {
      const std::vector<int64_t> start = encoder_.tokenizer().encode(
          ChatText{chat.text.substr(0, byte), chat.origins.substr(0, byte)});
      return std::ranges::mismatch(start, tokens.ids).in2;
    };
    const int64_t most = encoder_.max_tokens();
    const bool is_long = std::ssize(tokens.ids) > most;
    if (is_long && !options_.truncates)
      throw TooLong("the chat has ", tokens.ids.size(), " tokens, but the model takes ", most,
                    "; `.truncates` cuts it");
    for (size_t start = origins.find(ChatText::Reply); start != std::string::npos;) {
      const size_t end = origins.find_first_not_of(ChatText::Reply, start);
      const auto first = tokens_before(start);
      if (first - tokens.ids.begin() >= most) break;
      auto last = tokens_before(end);
      // The token that ends the reply is learned too, or the model would never stop.
      const auto next_message = tokens_before(origins.find_first_not_of(ChatText::Template, end));
      if (const auto stop = std::find_if(last, std::max(last, next_message),
                                         [&](int64_t id) { return is_stop(id); });
          stop < next_message)
        last = stop + 1;
      std::fill(tokens.types.begin() + (first - tokens.ids.begin()),
                tokens.types.begin() + (std::max(first, last) - tokens.ids.begin()), 1);
      start = origins.find(ChatText::Reply, end);
    }
    tokens.types.resize(std::min(std::ssize(tokens.types), most));
    while (!tokens.types.empty() && tokens.types.back() == 0) tokens.types.pop_back();
    if (tokens.types.size() < 2)
      throw InvalidArgument("there is no reply of the role 'assistant' to learn",
                            is_long ? " before the cut" : "");
    tokens.ids.resize(tokens.types.size());
    cuts_ += is_long ? 1 : 0;
    rows_.append(tokens);
  }

  TextOptions options_;
  TextPreprocessing settings_;
  TextEncoder encoder_;
  std::optional<ChatTemplate> template_;
  TokenRows rows_;
  std::vector<std::string> ids_;
  int64_t cuts_ = 0;
};

}  // namespace

std::shared_ptr<ExampleStore> open_language_examples(const std::filesystem::path& path,
                                                     const ExampleOptions& options,
                                                     const ComputationGraph& graph) {
  return std::make_shared<LanguageExamples>(path, options, graph);
}

}  // namespace weft::internal
