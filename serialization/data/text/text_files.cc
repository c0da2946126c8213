#include "weft/serialization/data/text/text_files.h"

#include <algorithm>

#include "weft/core/system/log.h"
#include "weft/core/text/unicode.h"
#include "weft/core/text/wording.h"
#include "weft/serialization/data/tables/table_input.h"
#include "weft/serialization/data/text/text_stream.h"
#include "weft/serialization/io/descriptor.h"
#include "weft/serialization/io/json_fields.h"

namespace weft::internal {
namespace {

namespace fs = std::filesystem;

class LineRecords final : public TextRecords {
 public:
  /// A first line that has one of `columns` for a cell is refused.
  LineRecords(const fs::path& path, const std::string& encoding,
              std::vector<std::string> columns = {})
      : columns_(std::move(columns)),
        name_(path == "-" ? "standard input" : path.string()),
        stream_(about_file(name_, [&] { return std::make_unique<TextStream>(path, encoding); })) {}

  std::optional<TextRecord> next() override {
    const std::string place = join_text(name_, ", line ", ++line_);
    size_t end = 0;
    // A carriage return may be the first half of the line's end.
    while ((end = text_.find_first_of("\r\n", start_ + searched_)) == std::string::npos ||
           (text_[end] == '\r' && end + 1 == text_.size())) {
      searched_ = std::min(end, text_.size()) - start_;
      if (searched_ > kMostTextBytes)
        throw FormatError(place, ": it is longer than the limit of ", kMostTextBytes >> 20, " MiB");
      text_.erase(0, std::exchange(start_, 0));
      if (with_context([&] { return std::string_view(place); },
                       [&] { return stream_->append_to(text_); }))
        continue;
      if (text_.empty()) return std::nullopt;
      end = searched_;
      break;
    }
    TextRecord record = {join_text(line_), place, {text_.substr(start_, end - start_)}};
    if (line_ == 1 && record.texts[0].starts_with(kByteOrderMark))
      record.texts[0].erase(0, kByteOrderMark.size());
    if (line_ == 1) require_no_header(record);
    start_ = std::min(end + (text_.compare(end, 2, "\r\n") == 0 ? 2 : 1), text_.size());
    searched_ = 0;
    return record;
  }

 private:
  void require_no_header(const TextRecord& record) const {
    const std::string_view line = record.texts[0];
    for (size_t start = 0, end = 0; !columns_.empty() && end != std::string_view::npos;
         start = end + 1) {
      end = line.find_first_of(",;|\t\"", start);
      if (folded(text::trimmed(line.substr(start, end - start))) == folded(columns_[0]))
        throw FormatError(
            record.place,
            ": it could be a text, or a table's header; for a table, give `.text` the column '",
            columns_[0], "'");
    }
  }

  std::vector<std::string> columns_;
  std::string name_;
  std::unique_ptr<TextStream> stream_;
  std::string text_;
  /// Of the next line in `text_`, and how much of it is known to hold no end.
  size_t start_ = 0;
  size_t searched_ = 0;
  int64_t line_ = 0;
};

class JsonRecords final : public TextRecords {
 public:
  JsonRecords(const fs::path& path, const InputOptions& options, std::vector<std::string> stored)
      : lines_(path, options.table.encoding),
        keys_(options.text.columns),
        stored_(std::move(stored)),
        id_(options.id_column) {}

  std::optional<TextRecord> next() override {
    std::optional<TextRecord> record = lines_.next();
    while (record && text::trimmed(record->texts[0]).empty()) record = lines_.next();
    if (!record) return record;
    try {
      const nlohmann::json json = parse_json(std::exchange(record->texts, {})[0]);
      read(JsonFields(json, "the line"), *record);
    } catch (const FormatError& error) {
      throw BadRow(record->place, ": ", error.what());
    }
    return record;
  }

 private:
  void read(const JsonFields& fields, TextRecord& record) const {
    if (!id_.empty())
      record.id = fields.at(id_).is_string() ? fields.text(id_) : fields.at(id_).dump();
    const bool has_stored = keys_.empty() && !stored_.empty() && fields.has(stored_[0]);
    for (const std::string& key : has_stored ? stored_ : keys_)
      record.texts.push_back(fields.text(key));
    if (!record.texts.empty()) return;
    for (const JsonFields& message : fields.parts("messages")) {
      if (message.has("tool_calls"))
        throw FormatError("a message has 'tool_calls', which weft does not implement");
      record.messages.push_back({message.text("role"), message.text("content")});
    }
    if (!record.messages.empty()) return;
    if (!fields.has("text")) throw FormatError("it has neither 'messages' nor 'text'");
    record.texts = {fields.text("text")};
  }

  LineRecords lines_;
  std::vector<std::string> keys_;
  /// The columns that the model was trained on.
  std::vector<std::string> stored_;
  std::string id_;
};

class CellRecords final : public TextRecords {
 public:
  CellRecords(const fs::path& path, const ComputationGraph& graph, const InputOptions& options)
      : table_(path, options.table) {
    if (!options.id_column.empty())
      id_ = {table_.schema().require(options.id_column, "`.id_column`")};
    columns_ = find_text_columns(table_.schema(), &graph, options.text, id_);
    table_.keep_empty_rows();
  }

  std::optional<TextRecord> next() override {
    if (!table_.next()) return std::nullopt;
    const Row& row = table_.row();
    TextRecord record = {id_.empty() ? join_text(row.line) : std::string(row.cells[id_[0]]),
                         table_.schema().place(row.line)};
    for (const size_t column : columns_) record.texts.emplace_back(row.cells[column]);
    return record;
  }

 private:
  TableInput table_;
  /// One or none.
  std::vector<size_t> id_;
  std::vector<size_t> columns_;
};

}  // namespace

bool is_read_as_text(const fs::path& path, DataKind kind, const ComputationGraph* graph,
                     const TextOptions& options, bool is_prepared) {
  if (options.columns.size() > 2)
    throw InvalidArgument("`.text` names one column, or two for pairs");
  if (!options.columns.empty() && kind != DataKind::Table)
    throw InvalidArgument(path, ": `.text` names a column, but this is not a table");
  const bool has_settings = graph != nullptr && graph->metadata().text;
  return kind == DataKind::Table && (!options.columns.empty() || (has_settings && !is_prepared));
}

TextLayout text_layout(const fs::path& path, const TextOptions& options) {
  if (options.layout) return *options.layout;
  std::string extension =
      folded((path.extension() == ".gz" ? path.stem() : path).extension().string());
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json")
    return TextLayout::JsonLines;
  const bool is_table = extension == ".csv" || extension == ".tsv" || extension.starts_with(".xls");
  return is_table || !options.columns.empty() ? TextLayout::Table : TextLayout::Lines;
}

std::vector<size_t> find_text_columns(const TableSchema& schema, const ComputationGraph* graph,
                                      const TextOptions& options,
                                      const std::vector<size_t>& reserved) {
  const bool is_stored = options.columns.empty() && graph != nullptr && graph->metadata().text;
  std::vector<size_t> columns;
  for (const std::string& name : is_stored ? graph->metadata().text->columns : options.columns)
    columns.push_back(schema.require(name, is_stored ? "the model" : "`.text`"));
  if (!columns.empty()) return columns;
  for (size_t column = 0; column < schema.columns().size(); ++column) {
    if (std::ranges::count(reserved, column) == 0) columns.push_back(column);
  }
  // A lone column's first text could be taken for its header.
  if (columns.size() == 1 && !reserved.empty()) return columns;
  throw InvalidArgument(schema.name(), ": name the column of text with `.text`; ",
                        schema.describe_columns());
}

std::unique_ptr<TextRecords> open_texts(const fs::path& path, const ComputationGraph& graph,
                                        const InputOptions& options) {
  const TextLayout layout = text_layout(path, options.text);
  if (layout == TextLayout::Table) return std::make_unique<CellRecords>(path, graph, options);
  std::vector<std::string> stored;
  if (graph.metadata().text) stored = graph.metadata().text->columns;
  if (layout == TextLayout::JsonLines) return std::make_unique<JsonRecords>(path, options, stored);
  if (!options.id_column.empty())
    throw InvalidArgument(path, ": `.id_column` names a column, but this holds lines of text");
  if (options.text.layout || path.extension() == ".txt") stored.clear();
  return std::make_unique<LineRecords>(path, options.table.encoding, stored);
}

EncodedText encode_record(const TextEncoder& encoder, const TextRecord& record) {
  if (record.texts.empty())
    throw BadRow(record.place, ": it holds messages, which are only for training a language model");
  return record.texts.size() == 1 ? encoder.encode(record.texts[0])
                                  : encoder.encode(record.texts[0], record.texts[1]);
}

void report_cuts(int64_t count, int64_t max_tokens) {
  if (count > 0)
    log_message(LogLevel::Warning, text::counted(count, "text was", "texts were"), " cut to ",
                text::counted(max_tokens, "token"));
}

}  // namespace weft::internal
