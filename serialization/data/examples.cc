#include "weft/serialization/data/examples.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/graph/editing/text_models.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/example_store.h"
#include "weft/serialization/data/name_index.h"
#include "weft/serialization/data/pictures/picture_files.h"
#include "weft/serialization/data/tables/wiring.h"
#include "weft/serialization/data/text/text_files.h"

namespace weft {
namespace {

using Store = std::shared_ptr<const internal::ExampleStore>;

std::shared_ptr<internal::ExampleStore> open_pictures(const std::filesystem::path& path,
                                                      const ExampleOptions& options) {
  if (options.task == Task::Regression || !options.target.empty()) {
    throw InvalidArgument(path, ": pictures have classes, so neither a target nor a regression");
  }
  if (internal::is_folder(path)) return internal::open_class_folders(path, options);
  if (internal::is_idx_file(path)) return internal::open_idx_pictures(path, options);
  throw FormatError(path, ": one picture has no label; give a folder with a subfolder per class");
}

std::shared_ptr<internal::ExampleStore> open_text(const std::filesystem::path& path,
                                                  const ExampleOptions& options,
                                                  const ComputationGraph* graph) {
  if (graph != nullptr && internal::is_language_model(*graph) && options.target.empty())
    return internal::open_language_examples(path, options, *graph);
  if (internal::text_layout(path, options.text) == TextLayout::JsonLines)
    throw InvalidArgument(
        path,
        ": JSON lines train only a language model, with no `.target`; give a classifier a table");
  return internal::open_table(path, options, graph);
}

Store open_store(const std::filesystem::path& path, const ExampleOptions& options,
                 const ComputationGraph* graph) {
  if (graph != nullptr && !options.is_prepared) internal::require_whole_preprocessing(*graph);
  const DataKind kind = data_kind(path);
  if (kind != DataKind::Table && !options.id_column.empty()) {
    throw InvalidArgument(path, ": `.id_column` names a column, but this is not a table");
  }
  if (kind != DataKind::Table && !options.further_targets.empty())
    throw InvalidArgument(path, ": only a table takes more than one `.target`");
  if (!options.labels.empty() && (kind == DataKind::Table || internal::is_folder(path))) {
    throw InvalidArgument(path, ": it holds its own labels, so `.labels` does not apply");
  }
  const auto store = internal::is_read_as_text(path, kind, graph, options.text, options.is_prepared)
                         ? open_text(path, options, graph)
                     : kind == DataKind::Pictures ? open_pictures(path, options)
                     : kind == DataKind::Table
                         ? internal::open_table(path, options, graph)
                         : internal::open_array_examples(path, options, graph);
  store->name = path == "-" ? "standard input" : path.string();
  store->on_skip = options.on_skip;
  if (store->size() == 0) throw FormatError(store->name, ": it holds no examples");
  return store;
}

std::shared_ptr<const std::vector<int64_t>> all_of(const Store& store) {
  std::vector<int64_t> examples(store->size());
  std::iota(examples.begin(), examples.end(), 0);
  return std::make_shared<const std::vector<int64_t>>(std::move(examples));
}

/// How many of each group to hold out: its share rounded down, and then one more for those with the
/// largest remainders until the total is right. No group gives up its last.
std::vector<int64_t> quotas(const std::vector<int64_t>& sizes, double share, const Random& random) {
  const auto exact = [&](int64_t group) { return static_cast<double>(sizes[group]) * share; };
  const auto total = static_cast<double>(std::accumulate(sizes.begin(), sizes.end(), int64_t{0}));
  int64_t left = std::max<int64_t>(std::llround(total * share), 1);
  std::vector<int64_t> counts(sizes.size());
  std::vector<int64_t> order = random.permutation(std::ssize(sizes));
  for (const int64_t group : order) left -= counts[group] = static_cast<int64_t>(exact(group));
  std::ranges::stable_sort(order, std::greater(), [&](int64_t group) {
    return exact(group) - static_cast<double>(counts[group]);
  });
  for (const int64_t group : order) {
    if (left <= 0 || counts[group] + 1 >= sizes[group]) continue;
    ++counts[group];
    --left;
  }
  return counts;
}

class Source final : public ExampleSource {
 public:
  Source(Store store, internal::Feed feed) : store_(std::move(store)), feed_(std::move(feed)) {}

  int64_t size() const override { return std::ssize(feed_.examples); }
  bool is_in_memory() const override { return feed_.is_in_memory; }
  int64_t length(int64_t row) const override {
    return feed_.length ? feed_.length(example(row)) : 0;
  }
  std::string id(int64_t row) const override { return store_->id(example(row)); }

  Batch read(std::span<const int64_t> rows, const Random& random) const override {
    std::vector<int64_t> examples;
    examples.reserve(rows.size());
    for (const int64_t row : rows) examples.push_back(example(row));
    return feed_.read(examples, random);
  }

 private:
  int64_t example(int64_t row) const {
    if (row < 0 || row >= size()) throw OutOfRange("there is no example ", row, " among ", size());
    return feed_.examples[row];
  }

  Store store_;
  internal::Feed feed_;
};

}  // namespace

Examples::Examples(const std::filesystem::path& path, const ExampleOptions& options)
    : store_(open_store(path, options, nullptr)), rows_(all_of(store_)) {}

Examples::Examples(const std::filesystem::path& path, const ComputationGraph& graph,
                   const ExampleOptions& options)
    : store_(open_store(path, options, &graph)), rows_(all_of(store_)) {}

Examples::Examples(Store store, std::vector<int64_t> rows)
    : store_(std::move(store)), rows_(std::make_shared<std::vector<int64_t>>(std::move(rows))) {}

DataKind Examples::kind() const { return store_->kind; }

bool Examples::has_own_labels() const { return store_->has_own_labels; }

Task Examples::task() const { return store_->task; }

const std::vector<std::string>& Examples::class_names() const { return store_->class_names; }

const std::vector<std::string>& Examples::column_names() const { return store_->column_names; }

Examples::Split Examples::split(double held_out, uint64_t seed) const {
  if (!(held_out > 0 && held_out < 1)) {
    throw InvalidArgument("the share to hold out must lie between 0 and 1, but is ", held_out);
  }
  const std::vector<int32_t>& classes = store_->classes;
  const size_t unlabelled = class_names().size();
  const auto group_of = [&](int64_t row) {
    return classes.empty()              ? 0
           : classes[(*rows_)[row]] < 0 ? unlabelled
                                        : static_cast<size_t>(classes[(*rows_)[row]]);
  };
  std::vector<int64_t> sizes(unlabelled +
                             (unlabelled == 0 || std::ranges::count(classes, -1) > 0 ? 1 : 0));
  for (int64_t row = 0; row < size(); ++row) ++sizes[group_of(row)];

  const Random random = Random(seed).fork("split");
  std::vector<int64_t> left = quotas(sizes, held_out, random.fork("ties"));
  std::vector<bool> is_held_out(size());
  for (const int64_t row : random.permutation(size())) is_held_out[row] = left[group_of(row)]-- > 0;
  std::vector<int64_t> parts[2];
  for (int64_t row = 0; row < size(); ++row)
    parts[is_held_out[row] ? 1 : 0].push_back((*rows_)[row]);
  if (parts[0].empty() || parts[1].empty()) {
    throw InvalidArgument(store_->name, ": its ", size(), " examples are too few to hold any out");
  }
  return {{store_, std::move(parts[0])}, {store_, std::move(parts[1])}};
}

Metadata Examples::fit_metadata(const ColumnOptions& options) const {
  if (has_own_labels() && task() == Task::Classification && class_names().size() < 2) {
    throw InvalidArgument(store_->name, ": there is nothing to learn from the one class ",
                          internal::listed(class_names()));
  }
  if (kind() != DataKind::Table && !options.inputs.empty())
    throw InvalidArgument(store_->name, ": `.inputs` names columns, but this is not a table");
  Metadata metadata = store_->fit(*rows_, options);
  metadata.class_names = class_names();
  return metadata;
}

NamedType Examples::input_type(const Metadata& metadata) const {
  const std::vector<NamedType> inputs = input_types(metadata);
  if (inputs.size() > 1)
    throw InvalidArgument(store_->name, ": its columns feed ", inputs.size(),
                          " inputs; call input_types");
  return inputs[0];
}

std::vector<NamedType> Examples::input_types(const Metadata& metadata) const {
  if (kind() == DataKind::Table && metadata.table) return internal::table_inputs(*metadata.table);
  return {store_->input_type(metadata)};
}

Shape Examples::output_shape() const { return store_->output_shape(); }

std::unique_ptr<ExampleSource> Examples::source(const ComputationGraph& graph,
                                                const Augmentation& augmentation) const {
  if (kind() != DataKind::Pictures &&
      (augmentation.flip || augmentation.crop || augmentation.shift != 0)) {
    throw InvalidArgument(store_->name, ": only pictures can be flipped, cropped or shifted");
  }
  internal::Feed feed = store_->feed(graph, *rows_, augmentation);
  if (feed.examples.empty()) throw FormatError(store_->name, ": every example was skipped");
  return std::make_unique<Source>(store_, std::move(feed));
}

}  // namespace weft
