#include "weft/serialization/data/example_store.h"

#include <algorithm>

#include "weft/core/text/escaping.h"
#include "weft/graph/targets.h"
#include "weft/serialization/data/arrays/stored_array.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/name_index.h"
#include "weft/serialization/data/tables/numbers.h"

namespace weft::internal {
namespace {

/// The position that a class's name spells, if there is such among `count`.
int64_t as_position(const std::string& name, int64_t count) {
  const std::string digits = value_key(name);
  if (!is_digits(digits) || digits.size() > 9) return NameIndex::kAbsent;
  const int64_t position = std::stoll(digits);
  return count == 0 || position < count ? position : NameIndex::kAbsent;
}

const NamedType& find_output(const ComputationGraph& graph, const std::string& name) {
  if (name.empty()) return graph.outputs()[0];
  const auto found = std::ranges::find(graph.outputs(), name, &NamedType::name);
  if (found == graph.outputs().end())
    throw InvalidArgument("the model has no output '", name, "' for that target");
  return *found;
}

}  // namespace

Shape ExampleStore::output_shape() const {
  return {task == Task::Classification ? std::ssize(class_names) : 1};
}

void LabelSet::set_classes(const std::vector<std::string>& names) {
  class_names = names;
  sort_names(class_names);
  const NameIndex sorted(class_names, value_key);
  std::vector<int32_t> positions;
  positions.reserve(names.size());
  for (const std::string& given : names)
    positions.push_back(static_cast<int32_t>(sorted.find(given)));
  for (int32_t& position : classes) position = position < 0 ? position : positions[position];
}

int64_t count_outputs(const ComputationGraph& graph, const std::string& output) {
  const TensorType& type = find_output(graph, output).type;
  if (type.rank() == 1) return 1;
  return type.rank() > 1 && type[1].is_number() ? type[1].number() : 0;
}

ClassLabels::ClassLabels(const LabelSet& store, const ComputationGraph& graph,
                         const std::string& output)
    : store_(store), output_(find_output(graph, output).name) {
  const std::vector<std::string> names = target_of(graph, output_).class_names;
  // One output tells two classes apart.
  const int64_t count = count_outputs(graph, output) == 1 ? 2 : count_outputs(graph, output);
  const bool is_by_name = !names.empty() && !store.has_numbered_classes;
  const bool are_signs = store.class_names == std::vector<std::string>{"-1", "1"};
  const NameIndex index(names, value_key);
  positions_.reserve(store.class_names.size());
  for (const std::string& name : store.class_names) {
    positions_.push_back(is_by_name ? index.find(name)
                                    : as_position(name == "-1" && are_signs ? "0" : name, count));
  }
  if (is_by_name && count > 0 && std::ssize(names) != count && store.task == Task::Classification) {
    throw InvalidArgument("the model names ", names.size(), " classes, but its output '", output_,
                          "' is ", find_output(graph, output).type);
  }
  if (is_by_name) {
    expected_ = join_text("its classes are ", listed(names), " (`.new_head` trains it for others)");
  } else {
    expected_ = join_text("it takes the numbers 0 to ", count - 1);
    if (names.empty())
      expected_ += " (`.class_names` names them, and `.new_head` trains it for others)";
  }
}

std::vector<int64_t> ClassLabels::known(ExampleList examples) const {
  std::vector<int64_t> kept;
  for (const int64_t example : examples) {
    run_or_skip(store_.on_skip, [&] {
      const int32_t own = store_.classes[example];
      if (own >= 0 && positions_[own] < 0) {
        throw InvalidArgument(store_.label_place(example), ": the model has no class ",
                              text::excerpt(store_.class_names[own]), "; ", expected_);
      }
      kept.push_back(example);
    });
  }
  return kept;
}

NamedTensors ClassLabels::of(ExampleList examples) const {
  Tensor labels = Tensor::uninitialized(DType::I64, {std::ssize(examples)});
  int64_t* out = labels.mutable_values<int64_t>().data();
  for (const int64_t example : examples) {
    const int32_t own = store_.classes[example];
    *out++ = own < 0 ? kIgnoredLabel : positions_[own];
  }
  return {{output_, labels}};
}

}  // namespace weft::internal
