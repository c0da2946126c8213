// Labelled examples in users' files, for training and evaluation.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/data.h"
#include "weft/serialization/data/input_reader.h"

namespace weft {
namespace internal {
class ExampleStore;
}

/// Whether labels are classes or numbers.
enum class Task : uint8_t { Classification, Regression };

/// A column to predict. If its task is unset, the labels decide.
struct TargetOptions {
  std::string name;
  std::optional<Task> task;
};

struct ExampleOptions {
  /// A table's column of labels, or the array of an .npz file that holds them.
  std::string target;
  /// The labels of an .npy or IDX file. Those of "train-images-idx3-ubyte" and its like
  /// are found by name.
  std::filesystem::path labels;
  /// If unset, a table's target holds classes if it is text, or at most 20 distinct whole
  /// numbers that each occur twice on average; an array does if it holds only 0 and 1,
  /// or whole numbers that the model's output can tell apart.
  std::optional<Task> task;
  TableFormat table;
  /// The column that names each row. It is never a feature.
  std::string id_column;
  /// With one, every picture is decoded once at the start, so that bad ones can be left out.
  SkipHandler on_skip;
  /// As in InputOptions.
  bool is_prepared = false;
  /// More columns of a table to predict, each with an output of its own. A row may then lack all
  /// labels but one. Such labels are -100 or NaN, which a loss leaves out with `skips_missing`.
  std::vector<TargetOptions> further_targets;
  TextOptions text;
};

/// Which columns of a table become features, and how. By default all but the target and the id do:
/// as numbers if all their cells are numbers, amounts of one unit or dates, and otherwise as
/// categories. Columns that only name the rows are left out with a warning. One that counts them,
/// or one of numbers with a few stray words, is refused.
struct ColumnOptions {
  /// Names of columns.
  std::vector<std::string> ignored;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  TablePreprocessing::Gap missing = TablePreprocessing::Gap::AsTrained;
  TablePreprocessing::Gap unknown_category = TablePreprocessing::Gap::AsTrained;
  /// A column with more categories is `is_indexed`, so the model needs a CategoryEmbedding. Without
  /// this, one with over 10,000 is refused. `make_network` sets it to 100, and adds the embeddings.
  std::optional<int64_t> most_one_hot;
  /// For a model with several inputs, the columns of each by its name. The other columns feed one
  /// more. Categories that have an input to themselves are `is_indexed`, for an Embedding.
  std::map<std::string, std::vector<std::string>> inputs;
};

/// Random changes to pictures in training.
struct Augmentation {
  /// Mirrors half of them, left to right.
  bool flip = false;
  /// Takes the crop of Fit::Crop from anywhere in the resized picture, instead of its centre.
  bool crop = false;
  /// Moves the crop by up to this many pixels each way. What lies outside the picture is black.
  int64_t shift = 0;
};

/// What `Trainer::fit` and the evaluations read. Only weft derives from it.
class ExampleSource : public DataSource {
 public:
  /// The row's path, id, line or position, as in InputBatch.
  virtual std::string id(int64_t row) const = 0;
};

/// A folder with one subfolder of pictures per class, a table with a target column, an .npz file of
/// inputs and labels, or an .npy or IDX file with another of labels. For a language model without a
/// target, it is plain text, a column of text, or JSON lines with "text" or "messages".
///
/// Memory holds a few numbers for each example. Pictures are read when they are needed, and tables
/// and arrays past 64 MiB are kept in a temporary file. Copies are cheap.
class Examples {
 public:
  /// Throws if there is no example.
  explicit Examples(const std::filesystem::path& path, const ExampleOptions& options = {});
  /// The same for a model that exists: an unset target and task are those that it was trained for,
  /// and the arrays of an .npz file are told apart by the names of its inputs and outputs.
  Examples(const std::filesystem::path& path, const ComputationGraph& graph,
           const ExampleOptions& options = {});

  DataKind kind() const;
  /// False for a language model's texts, whose labels are their next tokens.
  bool has_own_labels() const;
  /// Like `class_names` and `output_shape`, it is about the first target.
  Task task() const;
  int64_t size() const { return std::ssize(*rows_); }
  /// The classes of the whole file or folder, sorted: by value if all are numbers. Those of an
  /// array are "0", "1"... up to its largest label. Empty for a regression.
  const std::vector<std::string>& class_names() const;

  /// All the columns of a table. Empty for other data.
  const std::vector<std::string>& column_names() const;

  struct Split;
  /// Holds out that share of the examples, at random: of each class if there are classes, while
  /// leaving each at least one to train on. Throws InvalidArgument if either part would be empty.
  Split split(double held_out, uint64_t seed = 0) const;

  /// The metadata for a new model, fitted on these examples alone: class names, and a table's
  /// columns and target, or for pictures Fit::Crop with each channel's mean and deviation.
  /// Pictures keep their size if they share one of at most 224, and otherwise become 64 by 64.
  Metadata fit_metadata(const ColumnOptions& options = {}) const;
  /// The input of such a model: "features" f32[batch,features], "image"
  /// f32[batch,channels,height,width], or an array's own name and type. Throws InvalidArgument if
  /// there are several.
  NamedType input_type(const Metadata& metadata) const;
  /// The same for a table that feeds several. An indexed column alone is i64[batch], in
  /// 0..categories.
  std::vector<NamedType> input_types(const Metadata& metadata) const;
  /// One example's share of its output: [classes], or the shape of a regression's label.
  Shape output_shape() const;

  /// The examples as the graph takes them, in this order, by its metadata. Classes are matched to
  /// its class names, whatever their letter case and spacing; if it has none, they must be numbers,
  /// which are positions. Labels are i64, or f32 scaled as the metadata says. They go under the
  /// name of the first output, unless an .npz file or the further targets name others.
  ///
  /// Throws, saying what the model expects, for an unknown class, a missing column or a wrong
  /// shape. A table's bad rows are found here, and thrown or passed to `on_skip`.
  std::unique_ptr<ExampleSource> source(const ComputationGraph& graph,
                                        const Augmentation& augmentation = {}) const;

 private:
  Examples(std::shared_ptr<const internal::ExampleStore> store, std::vector<int64_t> rows);

  std::shared_ptr<const internal::ExampleStore> store_;
  std::shared_ptr<const std::vector<int64_t>> rows_;
};

struct Examples::Split {
  Examples training;
  Examples held_out;
};

}  // namespace weft
