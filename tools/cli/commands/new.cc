// weft new: an untrained network that suits some data.
#include <algorithm>
#include <memory>

#include "tools/cli/models/rescale.h"
#include "tools/cli/models/structure.h"
#include "tools/cli/models/templates.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/output/files.h"
#include "tools/cli/output/text.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

struct Settings {
  std::string kind;
  ExampleFlags data;
  std::string file;
  std::string widths;
  std::optional<int64_t> seed;
  ColumnOptions columns;
  MetadataFlags metadata;
  ComputeSettings compute;
};

struct Design {
  NamedType input;
  std::string output_name;
  Shape output;
  bool is_classifier = true;
  bool is_resnet = false;
  std::vector<int64_t> widths;
  std::optional<Rescale> input_scale;
  std::optional<Rescale> output_scale;
  BuildOptions options;
};

ComputationGraph build(const Design& design) {
  const TensorType& type = design.input.type;
  GraphBuilder g;
  std::string x = g.input(design.input.name, type.sizes, type.dtype);
  if (type.dtype != DType::F32) x = g.add("as_float", ToFloat{}, x);
  if (design.input_scale) x = g.add("standardised", *design.input_scale, x);
  if (design.is_resnet) {
    const int64_t height = type[-2].number();
    const int64_t width = type[-1].number();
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
  x = g.add(design.output_name, design.output_scale.value_or(Rescale{{1}, {0}}), x);
  return g.build({x}, design.options);
}

/// Fitted on the data, unless flags say otherwise.
Metadata choose_metadata(const Settings& settings, const Examples& examples) {
  Metadata metadata = examples.fit_metadata(settings.columns);
  if (metadata.table) {
    // The graph scales its own prediction.
    metadata.table->target_mean = 0;
    metadata.table->target_deviation = 1;
  }
  // The flags are checked against a graph, and this one takes pictures of any size.
  GraphBuilder g;
  const std::string any = g.input("any", {"batch", "channels", "height", "width"});
  ComputationGraph blank = g.build({any}, {.metadata = metadata});
  settings.metadata.apply(blank);
  settings.data.reading.apply(blank);
  return blank.metadata();
}

Design choose_design(const Settings& settings, const Examples& examples) {
  const Metadata metadata = choose_metadata(settings, examples);
  Design design = {.input = examples.input_type(metadata),
                   .output = examples.output_shape(),
                   .is_classifier = examples.task() == Task::Classification,
                   .options = {static_cast<uint64_t>(settings.seed.value_or(0)), metadata}};
  if (design.is_classifier) design.output = {std::ssize(metadata.class_names)};
  design.output_name = design.is_classifier ? "logits" : "prediction";
  // An .npz file holds labels under the name of their output.
  if (examples.kind() == DataKind::Arrays && !settings.data.target.empty()) {
    design.output_name = settings.data.target;
  }
  if (is_floating(design.input.type.dtype)) design.input.type.dtype = DType::F32;
  const int rank = design.input.type.rank();
  design.is_resnet = settings.kind.empty() ? rank == 4 : settings.kind == "resnet";
  if (design.is_resnet && rank != 3 && rank != 4) {
    throw InvalidArgument("a resnet takes pictures, but the data is ", design.input.type);
  }
  design.widths =
      design.is_resnet ? std::vector<int64_t>{16, 32, 64} : std::vector<int64_t>{128, 64};
  if (!settings.widths.empty()) {
    design.widths = parse_numbers<int64_t>("--widths", settings.widths, "128,64");
    if (std::ranges::min(design.widths) <= 0) throw UsageError("--widths takes positive numbers");
  }
  return design;
}

void make_new(Settings& settings) {
  require_choice("KIND", settings.kind, {"mlp", "resnet"});
  require_model_name(settings.file);
  const Examples examples(settings.data.path, settings.data.options());
  Design design = choose_design(settings, examples);
  const std::unique_ptr<ExampleSource> source = examples.source(build(design));
  // Arrays are never preprocessed, so the graph must do it.
  if (examples.kind() == DataKind::Arrays) {
    design.input_scale = fit_rescale(*source, &Batch::inputs).inverse();
  }
  if (!design.is_classifier) design.output_scale = fit_rescale(*source);

  const ComputationGraph graph = build(design);
  save(graph, settings.file);
  const std::vector<std::string>& classes = graph.metadata().class_names;
  note(join_text("wrote ", settings.file, ": an untrained ", design.is_resnet ? "ResNet" : "MLP",
                 " of ", counted(graph.num_parameters(), "parameter"), ", from ", design.input.type,
                 " to ",
                 design.is_classifier ? "the classes " + list_of(classes, 10)
                                      : counted(design.output.num_elements(), "number")));
  settings.data.reading.finish();
}

}  // namespace

Command new_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {
      .name = "new",
      .summary = "Write an untrained network that is sized to some data",
      .example = "weft new --data houses.csv --target price -o untrained.weft",
      .options = {{"KIND", "mlp|resnet", &settings->kind, "Default: resnet for pictures, else mlp"},
                  {"-o", "OUT", &settings->file, "A name that ends in .weft or .onnx", kRequired},
                  {"--widths,--hidden", "N,N,...", &settings->widths,
                   "Units of each layer (default: 128,64), or channels of each block (16,32,64)"},
                  {"--seed", "N", &settings->seed, "Of the first weights (default: 0)"}},
      .run = [settings] { make_new(*settings); }};
  settings->data.attach(command);
  attach_column_flags(command, settings->columns);
  settings->compute.attach(command);
  settings->metadata.attach(command);
  return command;
}

}  // namespace weft::cli
