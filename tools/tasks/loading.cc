#include "weft/tools/tasks/loading.h"

#include <algorithm>
#include <vector>

#include "weft/serialization/data/arrays/array_stream.h"
#include "weft/serialization/huggingface/adapters.h"
#include "weft/serialization/huggingface/folder.h"
#include "weft/serialization/io/file_kind.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft::tasks {
namespace {

using internal::FileKind;

/// The shapes that are known for the model's inputs.
Shapes known_shapes(const std::vector<NamedType>& inputs, const LoadingOptions& options) {
  Shapes shapes = options.shapes;
  if (options.data.empty()) return shapes;
  const std::filesystem::path& file = options.data[0];
  if (file.extension() != ".npy" && file.extension() != ".npz") return shapes;
  const std::vector<internal::NamedArray> arrays = internal::open_arrays(file);
  for (const auto& [name, array] : arrays) {
    if (!array.is_readable()) continue;
    if (arrays.size() == 1 && inputs.size() == 1) shapes.emplace(inputs[0].name, array.shape());
    if (std::ranges::count(inputs, name, &NamedType::name) > 0) shapes.emplace(name, array.shape());
  }
  return shapes;
}

ComputationGraph import_onnx(const std::filesystem::path& path, const LoadingOptions& options) {
  OnnxLoadOptions settings = {.ignore_training_mode = options.ignore_training_mode};
  Shapes shapes;
  try {
    return load_onnx(path, settings);
  } catch (const Error&) {
    if (options.shapes.empty() && options.data.empty()) throw;
    shapes = known_shapes(outline_onnx(path).inputs, options);
    if (shapes.empty()) throw;
  }
  for (const auto& [name, shape] : shapes) {
    Sizes& sizes = settings.input_sizes[name] = Sizes(shape.begin(), shape.end());
    if (sizes.size() > 1) sizes[0] = "batch";
  }
  try {
    return load_onnx(path, settings);
  } catch (const Error&) {
    // The first size may be the one that decides.
    for (const auto& [name, shape] : shapes)
      settings.input_sizes[name] = Sizes(shape.begin(), shape.end());
    return load_onnx(path, settings);
  }
}

}  // namespace

bool is_onnx_file(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) return false;
  const FileKind kind = internal::file_kind(path);
  return kind == FileKind::Onnx || (kind == FileKind::Unknown && path.extension() == ".onnx");
}

ComputationGraph load_model(const std::filesystem::path& path, const LoadingOptions& options) {
  const ComputationGraph model =
      is_onnx_file(path) ? internal::hub::with_tokenizer_beside(import_onnx(path, options), path)
                         : load(path);
  return options.adapter.empty() ? model : load_adapter(model, options.adapter);
}

}  // namespace weft::tasks
