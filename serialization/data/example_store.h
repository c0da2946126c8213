// What Examples is made of: one store for each kind of data, and what they share.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "weft/serialization/data/examples.h"

namespace weft::internal {

using ExampleList = std::span<const int64_t>;

/// A store's examples as one graph takes them. It is valid while the store lives.
struct Feed {
  /// Those that were asked for, less any that were skipped.
  std::vector<int64_t> examples;
  std::function<Batch(ExampleList, const Random&)> read;
  bool is_in_memory = false;
  /// For texts, the tokens of an example.
  std::function<int64_t(int64_t)> length;
};

/// What is to be predicted of each example.
class LabelSet {
 public:
  virtual ~LabelSet() = default;

  /// How a message starts that is about the example's label.
  virtual std::string label_place(int64_t example) const = 0;

  Task task = Task::Classification;
  std::vector<std::string> class_names;
  /// For each example its position in `class_names`, if each has one class, or -1 if it lacks that.
  std::vector<int32_t> classes;
  /// The classes are positions in the model's output, whatever it calls them.
  bool has_numbered_classes = false;
  SkipHandler on_skip;

 protected:
  /// Sets `class_names` to these in order, and renumbers `classes`, which refer to them as given.
  void set_classes(const std::vector<std::string>& names);
};

/// The examples of a file or a folder, numbered from 0, with the labels of the first target. It
/// does not change once it is made.
class ExampleStore : public LabelSet {
 public:
  virtual int64_t size() const = 0;
  virtual std::string id(int64_t example) const = 0;
  /// All but the class names.
  virtual Metadata fit(ExampleList examples, const ColumnOptions& options) const = 0;
  virtual NamedType input_type(const Metadata& metadata) const = 0;
  virtual Shape output_shape() const;
  virtual Feed feed(const ComputationGraph& graph, ExampleList examples,
                    const Augmentation& augmentation) const = 0;

  std::string name;
  DataKind kind = DataKind::Arrays;
  std::vector<std::string> column_names;
  bool has_own_labels = true;
};

/// Classes as positions in one output of a graph, by default the first.
class ClassLabels {
 public:
  ClassLabels(const LabelSet& store, const ComputationGraph& graph, const std::string& output = {});

  /// The examples whose class the model knows. The others are skipped or refused.
  std::vector<int64_t> known(ExampleList examples) const;
  /// i64 [examples], under the output's name.
  NamedTensors of(ExampleList examples) const;

 private:
  const LabelSet& store_;
  std::string output_;
  /// Negative for a class that the model lacks.
  std::vector<int64_t> positions_;
  std::string expected_;
};

/// The length of the class axis of an output, by default the first, or 0 if it is not known.
int64_t count_outputs(const ComputationGraph& graph, const std::string& output = {});

// `graph` is null if there is no model yet.

std::shared_ptr<ExampleStore> open_class_folders(const std::filesystem::path& path,
                                                 const ExampleOptions& options);
std::shared_ptr<ExampleStore> open_idx_pictures(const std::filesystem::path& path,
                                                const ExampleOptions& options);
std::shared_ptr<ExampleStore> open_table(const std::filesystem::path& path,
                                         const ExampleOptions& options,
                                         const ComputationGraph* graph);
std::shared_ptr<ExampleStore> open_language_examples(const std::filesystem::path& path,
                                                     const ExampleOptions& options,
                                                     const ComputationGraph& graph);
std::shared_ptr<ExampleStore> open_array_examples(const std::filesystem::path& path,
                                                  const ExampleOptions& options,
                                                  const ComputationGraph* graph);

}  // namespace weft::internal
