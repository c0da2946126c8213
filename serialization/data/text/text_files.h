// The texts in a file, one by one.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/serialization/data/input_reader.h"

namespace weft::internal {

/// Whether data of that kind goes through the model's tokenizer. `graph` may be null. Throws
/// InvalidArgument if the options ask for that and it cannot.
bool is_read_as_text(const std::filesystem::path& path, DataKind kind,
                     const ComputationGraph* graph, const TextOptions& options, bool is_prepared);

TextLayout text_layout(const std::filesystem::path& path, const TextOptions& options);

class TableSchema;
/// Those of the options, or else of the model, or else the only one that is not `reserved`.
std::vector<size_t> find_text_columns(const TableSchema& schema, const ComputationGraph* graph,
                                      const TextOptions& options,
                                      const std::vector<size_t>& reserved);

struct TextRecord {
  /// The id column, or else the line.
  std::string id;
  /// Such as "talks.jsonl, line 3".
  std::string place;
  /// One text or a pair, unless there are messages.
  std::vector<std::string> texts;
  std::vector<ChatMessage> messages;
};

class TextRecords {
 public:
  virtual ~TextRecords() = default;
  /// Nothing at the end. After a BadRow, reading can go on.
  virtual std::optional<TextRecord> next() = 0;
};

std::unique_ptr<TextRecords> open_texts(const std::filesystem::path& path,
                                        const ComputationGraph& graph, const InputOptions& options);

/// Throws TooLong, and BadRow for messages.
EncodedText encode_record(const TextEncoder& encoder, const TextRecord& record);
/// Logs a warning if `count` is positive.
void report_cuts(int64_t count, int64_t max_tokens);

}  // namespace weft::internal
