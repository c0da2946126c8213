#include "weft/tools/tasks/network.h"

#include <algorithm>
#include <memory>

#include "weft/core/text/wording.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/wiring.h"
#include "weft/tools/tasks/messages.h"
#include "weft/tools/tasks/output/preprocessing.h"
#include "weft/tools/tasks/sampling.h"
#include "weft/tools/tasks/stored_table.h"
#include "weft/tools/tasks/templates.h"
#include "weft/tools/tasks/untrained.h"

namespace weft::tasks {
namespace {

struct Head {
  std::string name;
  Shape shape;
  /// Empty for a regression.
  std::vector<std::string> class_names;
  internal::Rescale scale = {{1}, {0}};
};

struct Design {
  /// Only a table feeds more than one.
  std::vector<NamedType> inputs;
  std::vector<Head> heads;
  bool is_resnet = false;
  std::vector<int64_t> widths;
  std::optional<internal::Rescale> input_scale;
  BuildOptions options;
};

/// As NumPy, Pillow and Keras hold pictures.
bool has_channels_last(const TensorType& type) {
  constexpr int64_t kMostChannels = 4;
  return type.rank() == 4 && type[3].number() <= kMostChannels && type[1].number() > kMostChannels;
}

std::string add_head(GraphBuilder& g, std::string x, const Head& head, const std::string& prefix) {
  const Dense layer = {.units = head.shape.num_elements()};
  if (!head.class_names.empty()) return g.add(head.name, layer, x);
  x = g.add(prefix + "head", layer, x);
  if (head.shape.rank() > 1) {
    const Shape shape = head.shape.prepend({1});
    std::vector<int64_t> sizes(shape.begin(), shape.end());
    sizes[0] = 0;
    x = g.add("shaped", Reshape{sizes}, x);
  }
  return g.add(head.name, head.scale, x);
}

ComputationGraph build_design(const Design& design) {
  GraphBuilder g;
  for (const auto& [name, type] : design.inputs) g.input(name, type.sizes, type.dtype);
  std::string x = design.inputs[0].name;
  const TensorType& type = design.inputs[0].type;
  const std::optional<TablePreprocessing>& table = design.options.metadata->table;
  if (table) x = add_embeddings(g, design.inputs, *table);
  if (!table && type.dtype != DType::F32) x = g.add("as_float", ToFloat{}, x);
  if (design.input_scale) x = g.add("standardised", *design.input_scale, x);
  if (design.is_resnet) {
    const bool is_last = has_channels_last(type);
    const int64_t height = type[is_last ? 1 : -2].number();
    const int64_t width = type[is_last ? 2 : -1].number();
    if (is_last) x = g.add("channels_first", Permute{{0, 3, 1, 2}}, x);
    if (type.rank() == 3) x = g.add("one_channel", Reshape{{0, 1, height, width}}, x);
    x = add_resnet(g, x, design.widths, std::max(height, width));
  } else {
    if (!table && type.rank() != 2) x = g.add("flat", Reshape{{0, -1}}, x);
    x = add_mlp(g, x, design.widths);
  }
  std::vector<std::string> outputs;
  outputs.reserve(design.heads.size());
  for (const Head& head : design.heads)
    outputs.push_back(add_head(g, x, head, design.heads.size() > 1 ? head.name + '.' : ""));
  return g.build(outputs, design.options);
}

/// Fitted on the data, unless the options say otherwise.
Metadata choose_metadata(const NetworkOptions& options, const Examples& examples) {
  constexpr int64_t kMostOneHot = 100;
  ColumnOptions columns = options.columns;
  if (!columns.most_one_hot) columns.most_one_hot = kMostOneHot;
  Metadata metadata = examples.fit_metadata(columns);
  forget_target_scales(metadata);  // The graph scales its own predictions.
  // The overrides are checked against a graph, and this one takes pictures of any size.
  GraphBuilder g;
  const std::string any = g.input("any", {"batch", "channels", "height", "width"});
  return with_overrides(g.build({any}, {.metadata = metadata}), options.overrides).metadata();
}

std::vector<Head> choose_heads(const NetworkOptions& options, const Examples& examples,
                               const Metadata& metadata) {
  const bool is_classifier = examples.task() == Task::Classification;
  const auto shape_for = [](const std::vector<std::string>& classes) {
    return Shape{std::max<int64_t>(std::ssize(classes), 1)};
  };
  std::vector<Head> heads = {
      is_classifier ? Head{"logits", shape_for(metadata.class_names), metadata.class_names}
                    : Head{"prediction", examples.output_shape()}};
  // An .npz file holds labels under the name of their output.
  if (examples.kind() == DataKind::Arrays && !options.data.target.empty())
    heads[0].name = options.data.target;
  if (!metadata.table) return heads;
  for (const TableTarget& target : metadata.table->further_targets) {
    heads[0].name = metadata.table->target;
    heads.push_back({target.output, shape_for(target.class_names), target.class_names});
  }
  return heads;
}

Design choose_design(const NetworkOptions& options, const Examples& examples) {
  const Metadata metadata = choose_metadata(options, examples);
  Design design = {.inputs = examples.input_types(metadata),
                   .heads = choose_heads(options, examples, metadata),
                   .options = {options.seed, metadata}};
  TensorType& first = design.inputs[0].type;
  if (is_floating(first.dtype)) first.dtype = DType::F32;
  const int rank = first.rank();
  design.is_resnet = options.kind ? options.kind == NetworkOptions::Kind::ResNet : rank == 4;
  if (design.is_resnet && rank != 3 && rank != 4) {
    throw InvalidArgument("a resnet takes pictures, but the data is ", first);
  }
  design.widths =
      design.is_resnet ? std::vector<int64_t>{16, 32, 64} : std::vector<int64_t>{128, 64};
  if (!options.widths.empty()) {
    design.widths = options.widths;
    if (std::ranges::min(design.widths) <= 0) throw UsageError("`.widths` takes positive numbers");
  }
  return design;
}

}  // namespace

NewNetwork make_network(const std::filesystem::path& data, const NetworkOptions& options) {
  if (!options.data.text.columns.empty())
    throw UsageError("`.text` needs a pretrained model; train one from a Hugging Face folder");
  const Examples examples(data, options.data);
  Design design = choose_design(options, examples);
  const std::unique_ptr<ExampleSource> source = examples.source(build_design(design));
  // Arrays are never preprocessed, so the graph must do it.
  if (examples.kind() == DataKind::Arrays) {
    design.input_scale = fit_rescale(*source, &Batch::inputs).inverse();
  }
  std::vector<std::string> results;
  for (Head& head : design.heads) {
    if (head.class_names.empty())
      head.scale = fit_rescale(*source, &Batch::labels, design.heads.size() > 1 ? head.name : "");
    results.push_back(join_text(head.class_names.empty()
                                    ? text::counted(head.shape.num_elements(), "number")
                                    : "the classes " + text::list_of(head.class_names, 10),
                                design.heads.size() > 1 ? " for " + head.name : ""));
  }

  const ComputationGraph graph = marked_untrained(build_design(design));
  std::string description =
      join_text("an untrained ", design.is_resnet ? "ResNet" : "MLP", " of ",
                text::counted(graph.num_parameters(), "parameter"), ", from ",
                design.inputs.size() > 1 ? internal::describe_all(design.inputs)
                                         : to_string(design.inputs[0].type));
  for (const std::string& result : results)
    description += (&result == results.data() ? " to " : "; and ") + result;
  return {graph, description, describe_columns(graph.metadata())};
}

}  // namespace weft::tasks
