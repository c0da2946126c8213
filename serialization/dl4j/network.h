// Network: the graph under construction, and the layouts of the arrays that pass through it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/lowering.h"
#include "weft/serialization/dl4j/parameters.h"

namespace weft::internal::dl4j {

/// An array of Deeplearning4j's, and the tensor that stands for it. Layouts change only when a
/// vertex needs them to, so a chain of layers is rearranged at its two ends at most.
struct Flow {
  enum class Form : uint8_t {
    /// The tensor is the array.
    Same,
    /// [batch, time, features] stands for [batch, features, time], and [batch, channels, ...] for
    /// [batch, ..., channels].
    Moved,
    /// [batch, time, features] stands for the rows [time * batch, features].
    Rows,
  };

  std::string name;
  Form form = Form::Same;
};

/// How a layer expects its sequences, images or volumes.
struct Format {
  int rank = 0;
  bool features_last = false;

  /// The form in which weft's vertices take such an array.
  Flow::Form form() const {
    const bool is_moved = rank == 3 ? !features_last : rank > 3 && features_last;
    return is_moved ? Flow::Form::Moved : Flow::Form::Same;
  }
};

/// By their names within a vertex.
using Weights = std::map<std::string, Tensor>;
using Computation = std::function<Value(VertexContext&, std::span<const Value>)>;

/// A vertex of type "dl4j.`type`", for what none of weft's own computes. A .weft file holds its
/// ops.
Vertex own_vertex(std::string_view type, Attributes attributes, const Computation& compute);
Vertex own_vertex(std::string_view type, Attributes attributes,
                  const std::function<Value(Value)>& compute);

class Network {
 public:
  /// `layer_names` are kept free for `end_layer`.
  Network(const std::vector<NamedType>& inputs, std::set<std::string> layer_names,
          const Parameters& parameters);

  const Tensor& operator[](Block block) const { return parameters_[block]; }
  TensorType type(const Flow& x) const { return lowering_.value(x.name).type(); }
  /// That of the array.
  int rank(const Flow& x) const { return x.form == Flow::Form::Rows ? 2 : type(x).rank(); }
  /// Throws FormatError for an array of another rank.
  void require_rank(const Flow& x, int expected) const;
  bool is_masked(const Flow& x) const { return lowering_.value(x.name).mask().has_value(); }
  Flow first_input() const { return {data_.inputs[0].name}; }

  /// Vertices from here on are named "`layer`.role".
  void begin_layer(const std::string& layer);
  /// Adds a vertex, whose result has the form of its first input.
  Flow add(std::string_view role, const Vertex& vertex, const std::vector<Flow>& inputs,
           const Weights& weights = {});
  /// Freezes the vertices that `body` adds.
  Flow frozen(const std::function<Flow()>& body);
  /// Gives the layer's own name to the vertex that makes its result.
  Flow end_layer(const Flow& result);

  /// The same array in another form than Rows.
  Flow as(Flow::Form form, const Flow& x);
  Flow as_saved(const Flow& x) { return as(Flow::Form::Same, x); }
  /// As weft's vertices take an array of that format.
  Flow as(const Format& format, const Flow& x);
  /// As a Dense vertex takes it. Images are flattened, since old files leave that unsaid.
  Flow as_rows(const Flow& x);
  /// The arrays in one form, so that their axes correspond.
  std::vector<Flow> aligned(std::span<const Flow> flows);
  /// The tensor's axis for one of the array's, which is not in the form Rows unless `axis` is 1.
  int64_t axis_of(const Flow& x, int64_t axis) const;
  /// `x`, known to have that many features from here on. Throws FormatError if it has not.
  Flow with_features(const Flow& x, int64_t count);

  /// `outputs` are names of layers.
  ComputationGraph finish(const std::vector<std::string>& outputs, Metadata metadata);

 private:
  const std::string& final_name(const std::string& name) const;

  const Parameters& parameters_;
  GraphData data_;
  /// Tells each vertex's type as soon as it is added.
  Lowering lowering_;
  /// One for each node.
  std::vector<Weights> weights_;
  std::set<std::string> taken_names_;
  std::map<std::string, std::string> final_names_;
  /// From a tensor to its Permute.
  std::map<std::string, std::string> permuted_;
  std::string layer_;
  size_t layer_start_ = 0;
};

/// `wanted`, or that with a number after it. Adds the result to `taken`.
std::string claim_name(const std::string& wanted, std::set<std::string>& taken);

}  // namespace weft::internal::dl4j
