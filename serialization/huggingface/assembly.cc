#include "weft/serialization/huggingface/assembly.h"

#include <algorithm>
#include <set>

#include "weft/core/text/wording.h"
#include "weft/graph/names.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/io/descriptor.h"
#include "weft/serialization/io/safetensors_file.h"

namespace weft::internal::hub {
namespace fs = std::filesystem;

NamedTensors read_checkpoint(const fs::path& folder) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(folder / name, ignored));
  };
  if (has("model.safetensors")) return read_safetensors(folder / "model.safetensors");
  if (!has("model.safetensors.index.json")) {
    throw FormatError(folder, ": it has no model.safetensors",
                      has("onnx") || has("model.onnx") ? "; to load its ONNX model, name that file"
                      : has("pytorch_model.bin")
                          ? ", and weft reads no pickles such as pytorch_model.bin"
                          : "");
  }
  const fs::path index = folder / "model.safetensors.index.json";
  const nlohmann::json listing = read_json_if_any(index);
  std::set<std::string> shards;
  about_file(index, [&] {
    for (const nlohmann::json& shard : JsonFields(listing, "index").part("weight_map").json()) {
      const std::string& name = *shards.insert(json_as<std::string>(shard, "weight_map")).first;
      if (name.find('/') != std::string::npos)
        throw FormatError("the shard '", name, "' lies outside the folder");
    }
  });
  NamedTensors tensors;
  for (const std::string& shard : shards) {
    for (const auto& [name, tensor] : read_safetensors(folder / shard)) {
      if (tensors.find(name) != nullptr)
        throw FormatError(folder / shard, ": another shard has '", name, "' too");
      tensors.set(name, tensor);
    }
  }
  return tensors;
}

Assembly::Assembly(const NamedTensors& checkpoint, std::string base)
    : base_(std::move(base) + '.') {
  for (const auto& [name, tensor] : checkpoint) tensors_[key_of(name)] = tensor;
}

std::string Assembly::key_of(std::string tensor) const {
  if (tensor.starts_with(base_)) tensor.erase(0, base_.size());
  // The first BERTs have TensorFlow's names.
  if (tensor.ends_with(".gamma")) tensor.replace(tensor.rfind('.'), std::string::npos, ".weight");
  if (tensor.ends_with(".beta")) tensor.replace(tensor.rfind('.'), std::string::npos, ".bias");
  return tensor;
}

bool Assembly::has(const std::string& tensor) const { return tensors_.contains(key_of(tensor)); }

Tensor& Assembly::find(const std::string& tensor) {
  if (!has(tensor)) throw FormatError("the weight '", tensor, "' is missing");
  return tensors_.at(key_of(tensor));
}

Shape Assembly::take(const std::string& tensor, int rank) {
  const Tensor found = find(tensor);
  if (!is_floating(found.dtype()) || found.rank() != rank)
    throw FormatError("the weight '", tensor, "' is ", describe(found),
                      ", but must be floats with ", text::counted(rank, "axis", "axes"));
  tensors_.erase(key_of(tensor));
  // Only matrices gain from staying in 16 bits.
  graph_.weights[tensor] = {
      (rank == 2 && found.dtype() != DType::F64 ? found : found.cast(DType::F32)).contiguous()};
  return found.shape();
}

void Assembly::move(const std::string& from, const std::string& to, int rank) {
  Tensor tensor = find(from);
  tensors_.erase(key_of(from));
  while (tensor.rank() > rank && tensor.shape()[0] == 1)
    tensor = tensor.reshape(Shape(std::span(tensor.shape().begin() + 1, tensor.shape().end())));
  tensors_[key_of(to)] = tensor;
}

void Assembly::ignore(const std::string& pattern) {
  std::erase_if(tensors_, [&](const auto& entry) { return matches(pattern, entry.first); });
}

std::string Assembly::input(const std::string& name, TensorType type) {
  graph_.inputs.push_back({name, std::move(type)});
  return name;
}

std::string Assembly::sequence(const std::string& name) {
  return input(name, {DType::I64, {"batch", "time"}});
}

std::string Assembly::add(const std::string& name, Vertex vertex, std::vector<std::string> inputs) {
  graph_.nodes.push_back({name, std::move(vertex), std::move(inputs)});
  return name;
}

std::string Assembly::named(const std::string& name, const std::string& x) {
  return add(name, ActivationVertex{}, {x});
}

std::string Assembly::sum(const std::string& name, std::vector<std::string> terms) {
  return add(name, ElementWiseVertex{ElementWiseVertex::Op::Add}, std::move(terms));
}

std::string Assembly::dropout(const std::string& name, double rate, const std::string& x) {
  return rate == 0 ? x : add(name, Dropout{rate}, {x});
}

std::string Assembly::first_step(const std::string& name, const std::string& x) {
  return add(name, Flatten{}, {add(name + "_alone", Subset{0, 1, 1}, {x})});
}

std::string Assembly::dense(const std::string& name, const std::string& x, Activation activation) {
  const Dense layer = {take(name + ".weight", 2)[0], activation, has(name + ".bias")};
  if (layer.bias) take(name + ".bias", 1);
  return add(name, layer, {x});
}

std::string Assembly::transposed_dense(const std::string& name, const std::string& x,
                                       Activation activation) {
  if (Tensor& weight = find(name + ".weight"); weight.rank() == 2)
    weight = weight.transpose({1, 0});
  return dense(name, x, activation);
}

std::string Assembly::token_scores(const std::string& name, const std::string& x,
                                   const std::string& table, bool may_share) {
  const Tensor rows = graph_.weights.at(table + ".weight").tensor.get();
  const std::string weight = name + ".weight";
  if (!may_share || (has(weight) && !identical(find(weight), rows))) return dense(name, x);
  tensors_.erase(key_of(weight));
  graph_.shared[weight] = table + ".weight";
  const Dense layer = {.units = rows.shape()[0], .bias = has(name + ".bias")};
  if (layer.bias) take(name + ".bias", 1);
  return add(name, layer, {x});
}

std::string Assembly::embedding(const std::string& name, const std::string& indices) {
  const Shape shape = take(name + ".weight", 2);
  return add(name, Embedding{shape[0], shape[1]}, {indices});
}

std::string Assembly::learned_positions(const std::string& name, const std::string& x) {
  find(name + ".weight") = find(name + ".weight").cast(DType::F32);
  return add(name, PositionalEncoding{take(name + ".weight", 2)[0]}, {x});
}

std::string Assembly::layer_norm(const std::string& name, const std::string& x, double epsilon) {
  for (const char* part : {".weight", ".bias"}) take(name + part, 1);
  return add(name, LayerNorm{epsilon}, {x});
}

ComputationGraph Assembly::finish(const std::vector<std::string>& outputs, Metadata metadata) {
  if (!tensors_.empty()) {
    std::vector<std::string> names;
    names.reserve(tensors_.size());
    for (const auto& [name, tensor] : tensors_) names.push_back(name);
    throw Unsupported("weft has no place for the weights ", text::list_of(names, 4));
  }
  for (const std::string& output : outputs) graph_.outputs.push_back({output});
  graph_.metadata = std::move(metadata);
  return assemble(std::move(graph_));
}

}  // namespace weft::internal::hub
