// From users' files to batches of a model's inputs, by the preprocessing that the model stores.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/core/error.h"
#include "weft/core/named_tensors.h"
#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/table.h"
#include "weft/serialization/data/text_input.h"

namespace weft {

enum class DataKind : uint8_t {
  /// What `load_image` reads, folders of them, and IDX files of u8 pictures.
  Pictures,
  /// Text, gzipped or not, .xlsx workbooks, and "-" for standard input.
  Table,
  /// .npy and .npz files, and other IDX files. They reach the graph unchanged.
  Arrays,
  /// For a model with a tokenizer, what would otherwise be a table: its columns of text, or its
  /// lines.
  Text,
};

/// What the path holds, by its content. Throws IoError, or FormatError if it is none of these.
DataKind data_kind(const std::filesystem::path& path);

/// Takes the error of a bad file or row, which is then left out. Without one, the error is thrown.
using SkipHandler = std::function<void(const Error&)>;

struct InputOptions {
  /// The most rows in a batch. 0 means 32 texts or pictures (one, if they keep their own size),
  /// 1024 rows of a table, or a whole array.
  int64_t batch_size = 0;
  TableFormat table;
  /// The column whose text becomes each row's id.
  std::string id_column;
  SkipHandler on_skip;
  /// A row that the model was never taught to read, such as one with an unseen category, is a bad
  /// row. With this it stays in its place as zeros instead, and `InputBatch::reasons` says so.
  bool gives_reasons = false;
  /// Arrays reach the graph unchanged. So a model that scales or encodes a table's columns takes
  /// them only if this says that they are scaled and encoded already. Any data needs it if the
  /// model came with preprocessing that weft cannot apply.
  bool is_prepared = false;
  /// The arrays of an .npz file to pass over. Any other must be an input, or be named as labels
  /// are.
  std::vector<std::string> spare_arrays;
  TextOptions text;
};

/// What `InputReader::next` gives.
struct InputBatch {
  /// By the names of the graph's inputs.
  NamedTensors inputs;
  /// For each row: a picture's path; a table's id column, or else the line; an array's position.
  /// Lines and positions have "path:" before them if there are several paths. It is empty for
  /// whole arrays that share no first axis.
  std::vector<std::string> ids;
  /// By position in the batch, why the result of a row must not be used.
  std::map<int64_t, std::string> reasons;
  /// For texts, the tokens in each row before its padding.
  std::vector<int64_t> lengths;
};

/// Reads one batch at a time, in order and in bounded memory. Folders are searched to any depth,
/// in the order of their names. A batch ends early where pictures differ in size and the model
/// takes any, and at the end of each table or array. A fixed size of the graph's first axis is not
/// heeded: set `batch_size` to it.
///
/// A model without table preprocessing takes every column but the id, in order, as plain numbers.
/// If it has several inputs, each takes the column of its name, and one without takes the rest.
class InputReader {
 public:
  /// The paths must be of one kind. Throws InvalidArgument if the graph cannot take that kind.
  InputReader(const ComputationGraph& graph, std::vector<std::filesystem::path> paths,
              InputOptions options = {});
  InputReader(InputReader&&) noexcept;
  InputReader& operator=(InputReader&&) noexcept;
  ~InputReader();

  DataKind kind() const;
  /// The number of rows in all, if it is known before they are read.
  std::optional<int64_t> size() const;
  /// Nothing at the end. A table that has only its header gives no batch.
  std::optional<InputBatch> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A regression's outputs or labels in the units of the table's target column, as f64. If the model
/// stores no scaling of its target, this is `values` itself.
Tensor in_target_units(const Tensor& values, const Metadata& metadata);

}  // namespace weft
