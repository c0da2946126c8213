#include "weft/serialization/model_file.h"

#include <memory>

#include <strings.h>

#include "weft/graph/distributed/ranks.h"
#include "weft/serialization/dl4j/import.h"
#include "weft/serialization/huggingface/folder.h"
#include "weft/serialization/native/description.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft {
namespace {

using internal::FileKind;

namespace fs = std::filesystem;

bool is_named_onnx(const fs::path& path) {
  return ::strcasecmp(path.extension().c_str(), ".onnx") == 0;
}

void write_file(const internal::ModelContent& content, const fs::path& path) {
  const auto fill = [&](const fs::path& temporary) {
    const internal::Description description = internal::encode(content);
    internal::ContainerWriter file(temporary, description.bytes);
    for (const Tensor& tensor : description.tensors) file.write_tensor(tensor);
    file.finish();
  };
  internal::world().write_on_first_rank([&] { internal::replace_file(path, fill); });
}

internal::ModelContent read_content(internal::WholeInput&& input) {
  internal::ContainerReader file(input);
  return internal::decode(file);
}

internal::ModelContent read_file(const fs::path& path) {
  return internal::about_file(path, [&] { return read_content(internal::InputFile(path)); });
}

}  // namespace

void save(const ComputationGraph& graph, const fs::path& path) {
  if (is_named_onnx(path)) {
    save_onnx(graph, path);
  } else {
    write_file({graph}, path);
  }
}

ComputationGraph load(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored))
    return internal::hub::load_folder(path);
  const FileKind kind = internal::file_kind(path);
  if (kind == FileKind::Zip) return internal::dl4j::load(path);
  // ONNX has no magic number, so an unusual file is given the benefit of its name.
  if (kind == FileKind::Onnx || (kind != FileKind::Weft && is_named_onnx(path)))
    return internal::hub::with_tokenizer_beside(load_onnx(path), path);
  return read_file(path).graph;
}

ComputationGraph load(std::span<const std::byte> bytes) {
  if (internal::InputBytes(bytes).kind() == FileKind::Onnx) return load_onnx(bytes);
  return with_context([] { return "the model in memory"; },
                      [&] { return read_content(internal::InputBytes(bytes)).graph; });
}

void save_checkpoint(const TrainingState& state, const fs::path& path) {
  write_file({state.graph, internal::TrainingRecord{state.tensors, state.values}}, path);
}

TrainingState load_checkpoint(const fs::path& path) {
  auto [graph, training] = read_file(path);
  if (!training) {
    throw FormatError(path.string(), ": it is a model without training state; read it with `load`");
  }
  return {std::move(graph), std::move(training->tensors), std::move(training->values)};
}

Listener checkpoint_listener(const fs::path& path, int64_t every_batches) {
  if (every_batches < 0) {
    throw InvalidArgument("every_batches is ", every_batches, ", but must not be negative");
  }
  const auto write = [path](Trainer& trainer) { save_checkpoint(trainer.borrowed_state(), path); };
  Listener listener = {
      .on_epoch = [write](Trainer& trainer, const EpochReport&) { write(trainer); }};
  if (every_batches > 0) {
    const auto batches = std::make_shared<int64_t>(0);
    listener.on_step = [=](Trainer& trainer, const StepReport&) {
      if (++*batches % every_batches == 0) write(trainer);
    };
  }
  return listener;
}

}  // namespace weft
