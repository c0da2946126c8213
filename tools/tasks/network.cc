#include "weft/tools/tasks/network.h"

#include <algorithm>
#include <memory>

#include "weft/core/text/wording.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/tools/tasks/messages.h"
#include "weft/tools/tasks/output/preprocessing.h"
#include "weft/tools/tasks/sampling.h"
#include "weft/tools/tasks/templates.h"
#include "weft/tools/tasks/untrained.h"

namespace weft::tasks {
namespace {

struct Design {
  NamedType input;
  std::string output_name;
  Shape output;
  bool is_classifier = true;
  bool is_resnet = false;
  std::vector<int64_t> widths;
  std::optional<internal::Rescale> input_scale;
  std::optional<internal::Rescale> output_scale;
  BuildOptions options;
};

/// As NumPy, Pillow and Keras hold pictures.
bool has_channels_last(const TensorType& type) {
  constexpr int64_t kMostChannels = 4;
  return type.rank() == 4 && type[3].number() <= kMostChannels && type[1].number() > kMostChannels;
}

ComputationGraph build_design(const Design& design) {
  const TensorType& type = design.input.type;
  GraphBuilder g;
  std::string x = g.input(design.input.name, type.sizes, type.dtype);
  if (type.dtype != DType::F32) x = g.add("as_float", ToFloat{}, x);
  if (design.input_scale) x = g.add("standardised", *design.input_scale, x);
  if (const auto& table = design.options.metadata->table) x = add_embeddings(g, x, *table);
  if (design.is_resnet) {
    const bool is_last = has_channels_last(type);
    const int64_t height = type[is_last ? 1 : -2].number();
    const int64_t width = type[is_last ? 2 : -1].number();
    if (is_last) x = g.add("channels_first", Permute{{0, 3, 1, 2}}, x);
    if (type.rank() == 3) x = g.add("one_channel", Reshape{{0, 1, height, width}}, x);
    x = add_resnet(g, x, design.widths, std::max(height, width));
  } else {
    if (type.rank() != 2) x = g.add("flat", Reshape{{0, -1}}, x);
    x = add_mlp(g, x, design.widths);
  }
  const Dense head = {.units = design.output.num_elements()};
  if (design.is_classifier) return g.build({g.add(design.output_name, head, x)}, design.options);

  x = g.add("head", head, x);
  if (design.output.rank() > 1) {
    const Shape shape = design.output.prepend({1});
    std::vector<int64_t> sizes(shape.begin(), shape.end());
    sizes[0] = 0;
    x = g.add("shaped", Reshape{sizes}, x);
  }
  x = g.add(design.output_name, design.output_scale.value_or(internal::Rescale{{1}, {0}}), x);
  return g.build({x}, design.options);
}

/// Fitted on the data, unless the options say otherwise.
Metadata choose_metadata(const NetworkOptions& options, const Examples& examples) {
  constexpr int64_t kMostOneHot = 100;
  ColumnOptions columns = options.columns;
  if (!columns.most_one_hot) columns.most_one_hot = kMostOneHot;
  Metadata metadata = examples.fit_metadata(columns);
  if (metadata.table) {
    // The graph scales its own prediction.
    metadata.table->target_mean = 0;
    metadata.table->target_deviation = 1;
  }
  // The overrides are checked against a graph, and this one takes pictures of any size.
  GraphBuilder g;
  const std::string any = g.input("any", {"batch", "channels", "height", "width"});
  return with_overrides(g.build({any}, {.metadata = metadata}), options.overrides).metadata();
}

Design choose_design(const NetworkOptions& options, const Examples& examples) {
  const Metadata metadata = choose_metadata(options, examples);
  Design design = {.input = examples.input_type(metadata),
                   .output = examples.output_shape(),
                   .is_classifier = examples.task() == Task::Classification,
                   .options = {options.seed, metadata}};
  if (design.is_classifier) design.output = {std::ssize(metadata.class_names)};
  design.output_name = design.is_classifier ? "logits" : "prediction";
  // An .npz file holds labels under the name of their output.
  if (examples.kind() == DataKind::Arrays && !options.data.target.empty()) {
    design.output_name = options.data.target;
  }
  if (is_floating(design.input.type.dtype)) design.input.type.dtype = DType::F32;
  const int rank = design.input.type.rank();
  design.is_resnet = options.kind ? options.kind == NetworkOptions::Kind::ResNet : rank == 4;
  if (design.is_resnet && rank != 3 && rank != 4) {
    throw InvalidArgument("a resnet takes pictures, but the data is ", design.input.type);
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
  const Examples examples(data, options.data);
  Design design = choose_design(options, examples);
  const std::unique_ptr<ExampleSource> source = examples.source(build_design(design));
  // Arrays are never preprocessed, so the graph must do it.
  if (examples.kind() == DataKind::Arrays) {
    design.input_scale = fit_rescale(*source, &Batch::inputs).inverse();
  }
  if (!design.is_classifier) design.output_scale = fit_rescale(*source);

  const ComputationGraph graph = marked_untrained(build_design(design));
  const std::string result = design.is_classifier
                                 ? "the classes " + text::list_of(graph.metadata().class_names, 10)
                                 : text::counted(design.output.num_elements(), "number");
  return {graph,
          join_text("an untrained ", design.is_resnet ? "ResNet" : "MLP", " of ",
                    text::counted(graph.num_parameters(), "parameter"), ", from ",
                    design.input.type, " to ", result),
          describe_columns(graph.metadata())};
}

}  // namespace weft::tasks
