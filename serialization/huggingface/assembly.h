// Assembly: a graph in the making, whose vertices take the weights of transformers' modules of the
// same names.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "weft/graph/graph_data.h"
#include "weft/ops/activation.h"
#include "weft/serialization/io/json_fields.h"

namespace weft::internal::hub {

/// model.safetensors, or the files that model.safetensors.index.json lists.
NamedTensors read_checkpoint(const std::filesystem::path& folder);

class Assembly {
 public:
  /// `base` is the module that holds all but the head, such as "bert". A checkpoint may leave it
  /// out.
  Assembly(const NamedTensors& checkpoint, std::string base);

  // Those that add something return its name.

  std::string input(const std::string& name, TensorType type);
  /// An input i64 [batch, time].
  std::string sequence(const std::string& name);
  std::string add(const std::string& name, Vertex vertex, std::vector<std::string> inputs);
  /// `x` under another name.
  std::string named(const std::string& name, const std::string& x);
  std::string sum(const std::string& name, std::vector<std::string> terms);
  /// Adds nothing for a rate of 0.
  std::string dropout(const std::string& name, double rate, const std::string& x);
  /// The first step of a sequence.
  std::string first_step(const std::string& name, const std::string& x);

  /// The sizes and the bias are as the checkpoint has them.
  std::string dense(const std::string& name, const std::string& x,
                    Activation activation = Activation::Identity);
  /// GPT-2's kind, whose weight is stored as [in, out].
  std::string transposed_dense(const std::string& name, const std::string& x,
                               Activation activation = Activation::Identity);
  /// The layer that scores the tokens. Unless it has other weights of its own, it shares `table`'s.
  std::string token_scores(const std::string& name, const std::string& x, const std::string& table,
                           bool may_share);
  std::string embedding(const std::string& name, const std::string& indices);
  /// Adds a row of the weight to each step.
  std::string learned_positions(const std::string& name, const std::string& x);
  std::string layer_norm(const std::string& name, const std::string& x, double epsilon);

  bool has(const std::string& tensor) const;
  /// Makes the tensor of that name a weight, and gives its shape. Throws FormatError if it is
  /// missing or has another rank.
  Shape take(const std::string& tensor, int rank);
  /// Gives a tensor another name and shape.
  void move(const std::string& from, const std::string& to, int rank);
  /// Forgets the tensors that fit the pattern, in which `*` stands for any text.
  void ignore(const std::string& pattern);

  /// Throws Unsupported if a tensor is left over, since it would have changed the result.
  ComputationGraph finish(const std::vector<std::string>& outputs, Metadata metadata);

 private:
  std::string key_of(std::string tensor) const;
  Tensor& find(const std::string& tensor);

  std::string base_;
  /// Those that are not yet weights, without `base_`.
  std::map<std::string, Tensor> tensors_;
  GraphData graph_;
};

}  // namespace weft::internal::hub
