#include <algorithm>
#include <set>

#include "weft/graph/loose_inputs.h"
#include "weft/serialization/data/arrays/stored_array.h"
#include "weft/serialization/data/batch_readers.h"

namespace weft::internal {
namespace {

struct Member {
  std::string name;
  StoredArray array;
};

/// Moves the array of that name out of `arrays`.
std::optional<StoredArray> take(std::vector<NamedArray>& arrays, std::string_view name) {
  const auto found = std::ranges::find(arrays, name, &NamedArray::name);
  if (found == arrays.end()) return std::nullopt;
  StoredArray array(std::move(found->array));
  arrays.erase(found);
  return array;
}

bool is_input(std::string_view name, const ComputationGraph* graph) {
  return graph != nullptr && std::ranges::count(graph->inputs(), name, &NamedType::name) > 0;
}

/// The outputs that give one number for each example, without an axis for it.
std::set<std::string> flat_outputs(const ComputationGraph& graph) {
  std::set<std::string> names;
  for (const auto& [name, type] : graph.outputs()) {
    if (type.rank() == 1) names.insert(name);
  }
  return names;
}

/// Text or objects that were saved along with the numbers, such as the names of the classes.
bool is_remark(const NamedArray& member, const ComputationGraph* graph) {
  return !member.array.is_readable() && !is_input(member.name, graph);
}

class ArrayExamples final : public ExampleStore {
 public:
  ArrayExamples(const std::filesystem::path& path, const ExampleOptions& options,
                const ComputationGraph* graph) {
    name = path;
    std::vector<NamedArray> arrays = open_arrays(path);
    find_labels(arrays, options, graph);
    std::erase_if(arrays, [&](const NamedArray& other) { return is_remark(other, graph); });
    if (graph != nullptr) arrays = take_all_inputs(arrays, *graph, options);
    if (arrays.empty()) throw FormatError(path, ": it holds labels, but no inputs");
    for (auto& [key, array] : arrays) inputs_.push_back({key, StoredArray(std::move(array))});
    for (const std::vector<Member>* members : {&inputs_, &labels_}) {
      for (const Member& member : *members) member.array.require_rows_of(inputs_[0].array);
    }
    const LabelValues values = survey_labels(first_labels());
    task = options.task.value_or(evident_task(values, graph));
    if (task != Task::Classification) return;
    has_probabilities_ = has_several_labels() &&
                         (is_floating(first_labels().dtype()) ||
                          (values == LabelValues::ZerosAndOnes && has_label_per_score(graph)));
    if (has_probabilities_) {
      for (int64_t number = 0; number < first_labels().shape()[1]; ++number) {
        class_names.push_back(join_text(number));
      }
    } else if (values == LabelValues::Signs && !has_several_labels()) {
      sign_classes(first_labels(), *this);
    } else {
      number_classes(first_labels(), *this);
    }
  }

  int64_t size() const override { return first_labels().shape()[0]; }
  std::string id(int64_t example) const override { return join_text(example); }
  std::string label_place(int64_t example) const override {
    return join_text(first_labels().place(), ", row ", example);
  }
  Metadata fit(ExampleList, const ColumnOptions&) const override { return {}; }

  NamedType input_type(const Metadata&) const override {
    if (inputs_.size() > 1) {
      throw InvalidArgument(name, ": besides the labels it holds ", inputs_.size(),
                            " arrays, so there is no one input");
    }
    const auto& [key, array] = inputs_[0];
    TensorType type =
        TensorType::of(is_floating(array.dtype()) ? DType::F32 : array.dtype(), array.shape());
    type.sizes[0] = "batch";
    return {key.empty() ? "input" : key, type};
  }

  Shape output_shape() const override {
    const Shape row = first_labels().row_shape();
    return task == Task::Regression && row.rank() > 0 ? row : ExampleStore::output_shape();
  }

  Feed feed(const ComputationGraph& graph, ExampleList examples,
            const Augmentation&) const override {
    if (graph.inputs().empty()) throw InvalidArgument(name, ": the model takes no input");
    const auto read_inputs = [this, first = graph.inputs()[0].name](ExampleList rows) {
      NamedTensors inputs;
      for (const auto& [key, array] : inputs_) {
        inputs.set(inputs_.size() == 1 ? first : key, array.take_rows(rows));
      }
      return inputs;
    };
    require_inputs_fit(graph, read_inputs(examples.first(1)), name);

    const std::string& output = graph.outputs()[0].name;
    const bool is_first_output = labels_[0].name.empty() || labels_[0].name == output;
    const bool has_one_class = !classes.empty() && is_first_output;
    Feed feed = {.examples = {examples.begin(), examples.end()}};
    if (has_one_class) feed.examples = ClassLabels(*this, graph).known(examples);
    feed.is_in_memory = std::ranges::all_of(inputs_, &StoredArray::is_in_memory, &Member::array);
    feed.read = [this, read_inputs, output, flat = flat_outputs(graph)](ExampleList rows,
                                                                        const Random&) {
      Batch batch(read_inputs(rows), NamedTensors());
      for (const Member& member : labels_) {
        Tensor labels = member.array.take_rows(rows);
        if (&member == labels_.data()) labels = as_labels(labels);
        const std::string& key = member.name.empty() ? output : member.name;
        if (flat.contains(key) && labels.num_elements() == std::ssize(rows)) {
          labels = labels.reshape({std::ssize(rows)});
        }
        batch.labels.set(key, labels);
      }
      return batch;
    };
    return feed;
  }

 private:
  std::vector<NamedArray> take_all_inputs(std::vector<NamedArray>& arrays,
                                          const ComputationGraph& graph,
                                          const ExampleOptions& options) const {
    if (!options.is_prepared) require_no_table_scaling(graph, name);
    std::vector<NamedArray> inputs = take_inputs(arrays, graph, name);
    for (const NamedArray& other : arrays) {
      if (!is_optional_input(graph.metadata(), other.name)) continue;
      throw Unsupported(name, ": in labelled examples, the input '", other.name,
                        "' keeps its default");
    }
    return inputs;
  }

  const StoredArray& first_labels() const { return labels_[0].array; }

  bool has_several_labels() const { return first_labels().row_shape().num_elements() > 1; }

  /// Whether the labels are [examples, scores], as opposed to a class for each step or pixel.
  bool has_label_per_score(const ComputationGraph* graph) const {
    return first_labels().shape().rank() == 2 &&
           (graph == nullptr || labelled_type(*graph).rank() == 2);
  }

  const TensorType& labelled_type(const ComputationGraph& graph) const {
    const auto found = std::ranges::find(graph.outputs(), labels_[0].name, &NamedType::name);
    return (found != graph.outputs().end() ? *found : graph.outputs()[0]).type;
  }

  Tensor as_labels(const Tensor& labels) const {
    if (task == Task::Regression || has_probabilities_) return labels.cast(DType::F32);
    if (classes.empty()) return labels.cast(DType::I64);
    Tensor numbers = labels.reshape({labels.shape()[0]}).cast(DType::I64).clone();
    // Only signs have a -1 here, and it is their first class.
    for (int64_t& number : numbers.mutable_values<int64_t>()) number = std::max<int64_t>(number, 0);
    return numbers;
  }

  Task evident_task(LabelValues values, const ComputationGraph* graph) const {
    return holds_classes(values, graph) ? Task::Classification : Task::Regression;
  }

  bool holds_classes(LabelValues values, const ComputationGraph* graph) const {
    const bool is_integer = !is_floating(first_labels().dtype());
    if (values == LabelValues::ZerosAndOnes && first_labels().shape().rank() <= 2) return true;
    if (values == LabelValues::Signs && !has_several_labels()) return true;
    if (graph == nullptr) return is_integer || (values == LabelValues::ClassNumbers && are_few());
    const bool names_classes = !graph->metadata().class_names.empty();
    if (has_several_labels()) return is_integer ? !has_label_per_score(graph) : names_classes;
    // One number cannot be the target of several scores, so it is a class, even if it is a float.
    const int64_t scores = count_outputs(*graph);
    if (values == LabelValues::Others) return is_integer && scores != 1;
    return is_integer || scores > 1 || names_classes;
  }

  /// Whether there is one label for each example, among so few numbers that they are classes.
  bool are_few() const {
    constexpr int64_t kMostClasses = 20;
    if (has_several_labels()) return false;
    std::set<double> seen;
    for (int64_t row = 0; row < size() && std::ssize(seen) <= kMostClasses; ++row)
      seen.insert(first_labels().take_rows({&row, 1}).to_vector<double>()[0]);
    return *seen.rbegin() <= kMostClasses && std::ssize(seen) * 2 <= size();
  }

  void find_labels(std::vector<NamedArray>& arrays, const ExampleOptions& options,
                   const ComputationGraph* graph) {
    std::vector<std::string> names;
    names.reserve(arrays.size());
    for (const NamedArray& array : arrays) names.push_back(array.name);
    const auto add = [&](std::string_view key, const std::string& output) {
      if (auto array = take(arrays, key)) labels_.push_back({output, std::move(*array)});
    };
    if (!options.labels.empty() || names == std::vector<std::string>{""}) {
      labels_.push_back({"", open_labels(name, options)});
      return;
    }
    if (!options.target.empty()) {
      add(options.target, "");
      if (!labels_.empty()) return;
      throw InvalidArgument(name, ": `.target` names '", options.target, "', but the arrays are ",
                            names);
    }
    std::vector<std::string> sought;
    for (size_t index = 0; graph != nullptr && index < graph->outputs().size(); ++index) {
      add(sought.emplace_back(graph->outputs()[index].name), graph->outputs()[index].name);
    }
    for (const char* usual : kUsualLabelNames) {
      if (!labels_.empty() || is_input(usual, graph) || std::ranges::count(sought, usual) > 0)
        continue;
      add(sought.emplace_back(usual), "");
    }
    // numpy.savez(file, x, y) gives these names.
    if (labels_.empty() && names == std::vector<std::string>{"arr_0", "arr_1"} &&
        !is_input("arr_1", graph))
      add("arr_1", "");
    if (labels_.empty()) {
      throw InvalidArgument(name, ": the labels should be named one of ", sought,
                            ", but the arrays are ", names, "; pick one with `.target`");
    }
  }

  std::vector<Member> inputs_;
  /// By the names of outputs. An empty name stands for the first.
  std::vector<Member> labels_;
  /// The first labels give each class its share, as one-hot rows do.
  bool has_probabilities_ = false;
};

}  // namespace

std::shared_ptr<ExampleStore> open_array_examples(const std::filesystem::path& path,
                                                  const ExampleOptions& options,
                                                  const ComputationGraph* graph) {
  return std::make_shared<ArrayExamples>(path, options, graph);
}

}  // namespace weft::internal
