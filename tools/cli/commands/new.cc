// weft new: an untrained network that suits some data.
#include <memory>

#include "tools/cli/messages.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "weft/serialization/model_file.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/network.h"

namespace weft::cli {
namespace {

struct NewFlags {
  std::string kind;
  ExampleFlags data;
  std::string file;
  std::string widths;
  std::optional<int64_t> seed;
  ColumnFlags columns;
  MetadataFlags metadata;
  ComputeSettings compute;
};

void make_new(NewFlags& flags) {
  using Kind = tasks::NetworkOptions::Kind;
  tasks::NetworkOptions options = {
      .data = flags.data.options(),
      .kind = choose<Kind>("KIND", flags.kind, {{"mlp", Kind::Mlp}, {"resnet", Kind::ResNet}}),
      .seed = static_cast<uint64_t>(flags.seed.value_or(0)),
      .columns = flags.columns.options(),
      .overrides = flags.data.reading.added_to(flags.metadata.overrides())};
  if (!flags.widths.empty())
    options.widths = parse_numbers<int64_t>("--widths", flags.widths, "128,64");
  require_model_name(flags.file);
  tasks::require_outputs({flags.file},
                         {flags.data.path, flags.data.labels, flags.metadata.classes()});
  tasks::require_no_trained_model(flags.file);

  const tasks::NewNetwork network = make_network(flags.data.path, options);
  save(network.graph, flags.file);
  note_all(network.notes);
  note(join_text("wrote ", flags.file, ": ", network.description));
  flags.data.reading.finish();
}

}  // namespace

Command new_command() {
  const auto flags = std::make_shared<NewFlags>();
  Command command = {
      .name = "new",
      .summary = "Write an untrained network that is sized to some data",
      .example = "weft new --data houses.csv --target price -o untrained.weft",
      .options = {{"KIND", "mlp|resnet", &flags->kind, "Default: resnet for pictures, else mlp"},
                  {"-o", "OUT", &flags->file, "A name that ends in .weft or .onnx", kRequired},
                  {"--widths,--hidden", "N,N,...", &flags->widths,
                   "Units of each layer (default: 128,64), or channels of each block (16,32,64)"},
                  {"--seed", "N", &flags->seed, "Of the first weights (default: 0)"}},
      .run = [flags] { make_new(*flags); }};
  flags->data.attach(command);
  flags->columns.attach(command);
  flags->compute.attach(command);
  flags->metadata.attach(command);
  return command;
}

}  // namespace weft::cli
