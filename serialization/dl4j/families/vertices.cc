// The vertices of a ComputationGraph. Their axes are those of Deeplearning4j's arrays.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/graph/vertices/spatial.h"
#include "weft/ops/activation.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"
#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {
namespace {

using Flows = std::span<const Flow>;

constexpr int64_t kMostStacked = 1024;

/// `x`, for a vertex that mixes or cuts the rows of a batch, and so must see the real ones.
Flow with_real_rows(Network& net, const Flow& x) {
  return x.form == Flow::Form::Rows ? net.as_saved(x) : x;
}

std::vector<Flow> aligned_with_real_rows(Network& net, Flows inputs) {
  std::vector<Flow> flows = net.aligned(inputs);
  for (Flow& x : flows) x = with_real_rows(net, x);
  return flows;
}

Step plain_step(std::string_view role, const Vertex& vertex) {
  return {unchanged, [=](Network& net, const Flow& x) { return net.add(role, vertex, {x}); }};
}

Step read_layer_vertex(const Instance& vertex, Reading& reading) {
  return read_configured_layer(vertex.fields.at("layerConf"), vertex.fields.find("preProcessor"),
                               reading);
}

Step read_preprocessor_vertex(const Instance& vertex, Reading& reading) {
  return read_preprocessor(vertex.fields.at("preProcessor"), reading);
}

Step read_frozen_vertex(const Instance& vertex, Reading& reading) {
  return frozen_step(read_vertex(vertex.fields.at("underlying"), reading));
}

Step read_element_wise(const Instance& vertex, Reading&) {
  const std::string name = vertex.fields.text("op");
  if (std::ranges::count(enum_names(ElementWiseVertex::Op::Add), name) == 0)
    throw Unsupported("its op is '", name, "'");
  const ElementWiseVertex joining = {ElementWiseVertex::value_of(name)};
  // Any input may be broadcast, so the result tells none of their sizes.
  return {of_any_size, [joining](Network& net, Flows x) {
            return x.size() == 1 ? x[0] : net.add("joined", joining, net.aligned(x));
          }};
}

Step read_merge(const Instance& vertex, Reading&) {
  const int64_t axis = vertex.fields.integer("mergeAxis", 1);
  return {of_any_size, [axis](Network& net, Flows x) {
            const std::vector<Flow> parts =
                axis == 1 ? net.aligned(x) : aligned_with_real_rows(net, x);
            return net.add("merged", Merge{net.axis_of(parts[0], axis)}, parts);
          }};
}

Step read_subset(const Instance& vertex, Reading&) {
  const int64_t first = vertex.fields.integer("from");
  const int64_t last = vertex.fields.integer("to");
  return {of_any_size, [=](Network& net, const Flow& x) {
            return net.add("subset", Subset{first, last + 1, net.axis_of(x, 1)}, {x});
          }};
}

/// Sequences of unequal length are padded, which Stack does on axis 1.
Step read_stack(const Instance&, Reading&) {
  return {unchanged, [](Network& net, Flows x) {
            std::vector<Flow> parts = aligned_with_real_rows(net, x);
            for (Flow& part : parts) {
              if (net.rank(part) == 3) part = net.as(Format{3}, part);
            }
            return net.add("stacked", Stack{}, parts);
          }};
}

Step read_unstack(const Instance& vertex, Reading&) {
  const Unstack unstack = {vertex.fields.integer("from"), vertex.fields.count("stackSize")};
  if (unstack.count > kMostStacked)
    throw FormatError("its stackSize is past the limit of ", kMostStacked);
  return {unchanged, [unstack](Network& net, const Flow& x) {
            return net.add("part", unstack, {with_real_rows(net, x)});
          }};
}

Step read_scale(const Instance& vertex, Reading&) {
  return plain_step("scaled", Scale{vertex.fields.real("scaleFactor")});
}

Step read_shift(const Instance& vertex, Reading&) {
  return plain_step("shifted", Shift{vertex.fields.real("shiftFactor")});
}

/// weft needs one above 0.
double read_epsilon(const Instance& vertex) {
  const double epsilon = vertex.fields.real("eps", 0);
  return epsilon > 0 ? epsilon : L2Normalize{}.epsilon;
}

Step read_distance(const Instance& vertex, Reading&) {
  return {always({}), [distance = L2Distance{read_epsilon(vertex)}](Network& net, Flows x) {
            return net.add("distance", distance, aligned_with_real_rows(net, x));
          }};
}

Step read_normalize(const Instance& vertex, Reading&) {
  L2Normalize normalize = {.epsilon = read_epsilon(vertex)};
  if (vertex.fields.find("dimension") != nullptr)
    normalize.axes = vertex.fields.integers("dimension");
  return {unchanged, [normalize](Network& net, const Flow& given) {
            const Flow x = with_real_rows(net, given);
            L2Normalize moved = normalize;
            for (int64_t& axis : moved.axes) axis = net.axis_of(x, axis);
            return net.add("normalized", moved, {x});
          }};
}

Flow reverse_axes(Network& net, const Flow& x) {
  Permute reversal = {std::vector<int64_t>(net.rank(x))};
  std::iota(reversal.order.rbegin(), reversal.order.rend(), 0);
  return net.add("reversed_axes", reversal, {x});
}

Step read_reshape_vertex(const Instance& vertex, Reading&) {
  std::vector<int64_t> shape = vertex.fields.integers("newShape");
  if (shape.size() < 2 || shape.size() > kMaxRank || std::ranges::count(shape, 0) > 0)
    throw Unsupported("its newShape is ", shape);
  const bool is_by_column = vertex.fields.text("reshapeOrder", "c") == "f";
  if (is_by_column) std::ranges::reverse(shape);
  return {always({}), [=](Network& net, const Flow& given) {
            const Flow x = net.as_saved(given);
            if (!is_by_column) return net.add("reshaped", Reshape{shape}, {x});
            return reverse_axes(net, net.add("reshaped", Reshape{shape}, {reverse_axes(net, x)}));
          }};
}

Step read_pool_helper(const Instance&, Reading&) { return spatial_step("crop", PoolHelper{}, {4}); }
Step read_last_step(const Instance&, Reading&) { return spatial_step("last", LastTimeStep{}, {3}); }
Step read_reverse(const Instance&, Reading&) {
  return spatial_step("reversed", ReverseTimeSeries{}, {3});
}

Step read_duplicate(const Instance& vertex, Reading&) {
  Step step = {rows_for_steps, [](Network& net, Flows x) {
                 if (x.size() != 2) throw FormatError("it takes one input, but has ", x.size() - 1);
                 const Flow repeated = net.add("repeated", DuplicateToTimeSeries{},
                                               {net.as(Format{2}, x[0]), net.as(Format{3}, x[1])});
                 return Flow{repeated.name, Flow::Form::Moved};
               }};
  step.sequence_input = vertex.fields.text("inputName");
  return step;
}

Value attend(VertexContext&, std::span<const Value> x) {
  const double scale = 1 / std::sqrt(static_cast<double>(x[1].fixed_size(2)));
  return matmul(softmax(matmul(x[0], swap_axes(x[1], 1, 2)) * scale), x[2]);
}

Step read_attention(const Instance& vertex, Reading&) {
  if (vertex.fields.flag("projectInput", false))
    throw Unsupported("weft has nothing for an AttentionVertex with parameters");
  const int64_t size = vertex.fields.count("nout");
  return {always({{3}, size}), [size](Network& net, Flows x) {
            if (x.size() != 3) throw FormatError("it takes three inputs, but has ", x.size());
            std::vector<Flow> steps(x.begin(), x.end());
            for (Flow& flow : steps) flow = net.with_features(net.as(Format{3}, flow), size);
            return net.add("attention", own_vertex("Attention", {}, attend), steps);
          }};
}

}  // namespace

Readers vertex_readers() {
  return {{"LayerVertex", read_layer_vertex},
          {"PreprocessorVertex", read_preprocessor_vertex},
          {"FrozenVertex", read_frozen_vertex},
          {"ElementWiseVertex", read_element_wise},
          {"MergeVertex", read_merge},
          {"SubsetVertex", read_subset},
          {"StackVertex", read_stack},
          {"UnstackVertex", read_unstack},
          {"ScaleVertex", read_scale},
          {"ShiftVertex", read_shift},
          {"L2Vertex", read_distance},
          {"L2NormalizeVertex", read_normalize},
          {"ReshapeVertex", read_reshape_vertex},
          {"PoolHelperVertex", read_pool_helper},
          {"LastTimeStepVertex", read_last_step},
          {"ReverseTimeSeriesVertex", read_reverse},
          {"DuplicateToTimeSeriesVertex", read_duplicate},
          {"AttentionVertex", read_attention}};
}

}  // namespace weft::internal::dl4j
