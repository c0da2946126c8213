#include "tools/cli/predictions.h"

#include <algorithm>
#include <iostream>

#include "tools/cli/text.h"
#include "weft/serialization/data/image_input.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/file_kind.h"

namespace weft::cli {
namespace {

constexpr int64_t kPictureBatch = 32;

/// The parts one after another along their first axis, then zeros up to `least_rows`.
Tensor join_rows(const std::vector<Tensor>& parts, int64_t least_rows = 0) {
  if (parts.size() == 1 && least_rows == 0) return parts[0];
  int64_t rows = 0;
  for (const Tensor& part : parts) {
    if (part.shape().with_size(0, 0) != parts[0].shape().with_size(0, 0)) {
      throw InvalidArgument("it is ", describe(parts[0]), " for one input and ", describe(part),
                            " for another; run the two separately");
    }
    rows += part.shape()[0];
  }
  const Shape shape = parts[0].shape().with_size(0, std::max(rows, least_rows));
  Tensor joined = Tensor::zeros(parts[0].dtype(), shape);
  for (int64_t row = 0; const Tensor& part : parts) {
    joined.rows(row, row + part.shape()[0]).copy_from(part);
    row += part.shape()[0];
  }
  return joined;
}

/// The size of the first axis that all the tensors share, or -1.
int64_t common_rows(const NamedTensors& tensors) {
  int64_t rows = -1;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.rank() == 0 || (rows >= 0 && tensor.shape()[0] != rows)) return -1;
    rows = tensor.shape()[0];
  }
  return rows;
}

NamedTensors rows_of(const NamedTensors& tensors, int64_t begin, int64_t end) {
  NamedTensors parts;
  for (const auto& [name, tensor] : tensors) parts.set(name, tensor.rows(begin, end));
  return parts;
}

std::string describe_inputs(const ComputationGraph& graph) {
  std::string text;
  for (const auto& [name, type] : graph.inputs()) {
    text += join_text(text.empty() ? "'" : ", '", name, "' ", type);
  }
  return text;
}

NamedTensors read_arrays(const std::string& path, FileKind kind, const ComputationGraph& graph) {
  const std::vector<NamedType>& wanted = graph.inputs();
  if (kind == FileKind::Npy) {
    if (wanted.size() == 1) return {{wanted[0].name, load_npy(path)}};
    throw InvalidArgument(path, ": an .npy file holds one array, but the model takes ",
                          describe_inputs(graph), "; put them in an .npz file under those names");
  }
  const NamedTensors arrays = load_npz(path);
  // numpy.savez gives this name to an array that was passed without one.
  if (wanted.size() == 1 && arrays.size() == 1 && arrays.find("arr_0") != nullptr) {
    return {{wanted[0].name, arrays.at("arr_0")}};
  }
  NamedTensors inputs;
  for (const NamedType& input : wanted) {
    if (arrays.find(input.name) == nullptr) {
      throw InvalidArgument(path, ": it has no array '", input.name, "', only ", arrays.names(),
                            "; the model takes ", describe_inputs(graph));
    }
    inputs.set(input.name, arrays.at(input.name));
  }
  for (const std::string& name : arrays.names()) {
    if (inputs.find(name) != nullptr) continue;
    std::cerr << printable(join_text("weft: ", path, ": the array '", name, "' is unused")) << '\n';
  }
  return inputs;
}

class Predictor {
 public:
  Predictor(const Model& model, int64_t batch, bool has_several_files)
      : model_(model), batch_(batch), has_several_files_(has_several_files) {}

  void add(const std::string& path) {
    const FileKind kind = file_kind(path);
    if (kind == FileKind::Png || kind == FileKind::Jpeg) return add_picture(path);
    if (kind != FileKind::Npy && kind != FileKind::Zip) {
      throw FormatError(path, ": expected an .npy, .npz or PNG file, but the file is ", kind);
    }
    flush_pictures();
    const NamedTensors inputs = read_arrays(path, kind, model_.graph());
    with_context([&] { return path; }, [&] { run_arrays(inputs); });
    sources_.push_back({.path = path, .rows = common_rows(inputs)});
  }

  Predictions finish() {
    flush_pictures();
    Predictions predictions = {.sources = std::move(sources_)};
    for (const std::string& name : calls_[0].names()) {
      std::vector<Tensor> parts(calls_.size());
      std::ranges::transform(calls_, parts.begin(),
                             [&](const auto& call) { return call.at(name); });
      const auto place = [&] { return join_text("output '", name, "'"); };
      predictions.outputs.set(name, with_context(place, [&] { return join_rows(parts); }));
    }
    return predictions;
  }

 private:
  /// Results can be cut or joined only if each of their rows belongs to one row of the inputs.
  NamedTensors run_by_rows(const NamedTensors& inputs) const {
    NamedTensors outputs = model_.run(inputs);
    const int64_t rows = common_rows(inputs);
    for (const auto& [name, tensor] : outputs) {
      if (tensor.rank() > 0 && tensor.shape()[0] == rows) continue;
      throw InvalidArgument("the output '", name, "' is ", describe(tensor), ", without a row for ",
                            "each row of the input; give one file of arrays and no --batch");
    }
    return outputs;
  }

  void run_arrays(const NamedTensors& inputs) {
    const int64_t rows = common_rows(inputs);
    if (batch_ > 0 && rows < 0) {
      throw InvalidArgument("--batch cuts arrays along their first axis, where these differ");
    }
    if (batch_ == 0 || rows <= batch_) {
      calls_.push_back(has_several_files_ ? run_by_rows(inputs) : model_.run(inputs));
      return;
    }
    for (int64_t begin = 0; begin < rows; begin += batch_) {
      const int64_t end = std::min(begin + batch_, rows);
      const auto place = [&] { return join_text("the batch that starts at row ", begin); };
      calls_.push_back(
          with_context(place, [&] { return run_by_rows(rows_of(inputs, begin, end)); }));
    }
  }

  void add_picture(const std::string& path) {
    const Tensor picture = load_image_input(path, model_.graph());
    if (!pictures_.empty() && picture.shape() != pictures_[0].shape()) flush_pictures();
    pictures_.push_back(picture);
    sources_.push_back({.path = path, .rows = 1, .is_picture = true});
    const int64_t wish = batch_ > 0 ? batch_ : kPictureBatch;
    if (std::ssize(pictures_) == (fixed_batch() > 0 ? fixed_batch() : wish)) flush_pictures();
  }

  /// The only batch size that the model takes, or 0.
  int64_t fixed_batch() const {
    const Size& size = model_.graph().inputs()[0].type[0];
    return size.is_number() ? size.number() : 0;
  }

  void flush_pictures() {
    if (pictures_.empty()) return;
    const Tensor batch = join_rows(pictures_, fixed_batch());
    const NamedTensors inputs = {{model_.graph().inputs()[0].name, batch}};
    const auto place = [&] { return sources_.back().path; };
    const NamedTensors outputs = with_context(place, [&] { return run_by_rows(inputs); });
    calls_.push_back(rows_of(outputs, 0, std::ssize(pictures_)));
    pictures_.clear();
  }

  const Model& model_;
  int64_t batch_;
  bool has_several_files_;
  /// Read but not run yet. All have one shape.
  std::vector<Tensor> pictures_;
  std::vector<NamedTensors> calls_;
  std::vector<Predictions::Source> sources_;
};

}  // namespace

Predictions predict(const Model& model, const std::vector<std::string>& paths, int64_t batch) {
  Predictor predictor(model, batch, paths.size() > 1);
  for (const std::string& path : paths) predictor.add(path);
  return predictor.finish();
}

}  // namespace weft::cli
