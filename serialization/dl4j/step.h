// Step: a layer, a vertex or a preprocessor whose settings have been read and found importable.
//
// Each file under families/ reads some of Deeplearning4j's classes, and ends with a table of them.
// A reader claims its blocks of parameters in the order that they are stored.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "weft/serialization/dl4j/network.h"
#include "weft/serialization/dl4j/setting.h"

namespace weft::internal::dl4j {

/// What is known of an array from those who read it. The files do not give their inputs' shapes,
/// so this travels from the outputs back to them. Zero and empty mean unknown.
struct Demand {
  Format format;
  int64_t features = 0;
  /// The sizes of the axes other than the batch and the features.
  std::vector<int64_t> extents;
  /// Only embeddings read it.
  bool holds_indices = false;
};

struct Step {
  using Demands = std::function<Demand(const Demand& of_result)>;
  using Build = std::function<Flow(Network&, std::span<const Flow>)>;

  Step(Demands demands, Build builder) : demand(std::move(demands)), build(std::move(builder)) {}
  /// For one input.
  Step(Demands demands, const std::function<Flow(Network&, const Flow&)>& builder);

  /// Of each input.
  Demands demand;
  Build build;
  /// For a layer with a loss, what `read_loss` gave.
  std::string loss;
  /// A sequence among the network's inputs, which `build` gets after the others.
  std::string sequence_input;
  /// For a recurrent layer that can be given a mask, the format of its input.
  std::optional<Format> masked_format;
};

/// A demand that does not depend on later layers.
Step::Demands always(const Demand& demand);
/// For a step whose result has the shape of its input.
Demand unchanged(const Demand& of_result);
/// For one that keeps only the format.
Demand of_any_size(const Demand& of_result);
/// For one that makes a sequence of rows.
Demand rows_for_steps(const Demand& of_result);
/// For one that keeps the features of an array of that format.
Step::Demands keeping_features(const Format& format);

Step identity_step();
/// One vertex without weights, which takes an array of that format and keeps its features.
Step spatial_step(std::string_view role, const Vertex& vertex, const Format& format);
Step frozen_step(Step step);
/// `second` on the result of `first`.
Step then(const Step& first, const Step& second);

/// What the readers of one file share.
struct Reading {
  Parameters parameters;
  /// What only training would use, and the graph will lack.
  std::set<std::string> left_behind;
  /// Whether 1.0.0-M1 or a later release wrote the file, if that is known.
  std::optional<bool> is_from_milestone;
  /// In this layer of an old file, "dropOut" applies to the weights.
  bool drops_connections = false;
};

// Each throws Unsupported for a class or a setting that cannot be imported.
Step read_layer(const Setting& layer, Reading& reading);
Step read_vertex(const Setting& vertex, Reading& reading);
Step read_preprocessor(const Setting& preprocessor, Reading& reading);
/// The settings around one layer: an item of "confs", or a vertex's "layerConf".
Step read_configured_layer(const Setting& configuration, const Setting* preprocessor,
                           Reading& reading);

/// The format that a layer of that rank declares, under any of the keys that the classes use.
Format read_format(const Setting& layer, int rank);

using Readers = std::map<std::string_view, Step (*)(const Instance&, Reading&)>;

Readers activation_readers();
Readers convolution_readers();
Readers dense_readers();
Readers detection_readers();
Readers normalization_readers();
Readers pooling_readers();
Readers recurrent_readers();
Readers spatial_readers();
Readers wrapper_readers();
Readers preprocessor_readers();
Readers vertex_readers();

}  // namespace weft::internal::dl4j
