#include "weft/serialization/dl4j/network.h"

#include <algorithm>

#include "weft/graph/output_notes.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal::dl4j {
namespace {

using enum Flow::Form;

constexpr size_t kMostVerticesOfALayer = 256;

struct OwnVertex {
  Computation compute;

  Value build(VertexContext& context, std::span<const Value> inputs) const {
    context.require_whole_sequence();
    return compute(context, inputs);
  }
};

/// The transpose from an array to the tensor that stands for it in the form Moved.
AxisVector moving_order(int rank) { return usual_order(rank, rank == 3 ? 1 : rank - 1); }

int64_t position_in(const AxisVector& order, int64_t axis) {
  return std::ranges::find(order, axis) - order.begin();
}

}  // namespace

Vertex own_vertex(std::string_view type, Attributes attributes, const Computation& compute) {
  return {join_text("dl4j.", type), std::move(attributes), detail::hold(OwnVertex{compute})};
}

Vertex own_vertex(std::string_view type, Attributes attributes,
                  const std::function<Value(Value)>& compute) {
  return own_vertex(type, std::move(attributes),
                    [compute](VertexContext&, std::span<const Value> x) { return compute(x[0]); });
}

std::string claim_name(const std::string& wanted, std::set<std::string>& taken) {
  std::string name = wanted;
  for (int number = 2; !taken.insert(name).second; ++number) name = join_text(wanted, '_', number);
  return name;
}

Network::Network(const std::vector<NamedType>& inputs, std::set<std::string> layer_names,
                 const Parameters& parameters)
    : parameters_(parameters),
      data_{.inputs = inputs},
      lowering_(data_, {}),
      taken_names_(std::move(layer_names)) {}

void Network::require_rank(const Flow& x, int expected) const {
  if (rank(x) != expected)
    throw FormatError("it takes arrays of ", expected, " axes, but is given ", rank(x));
}

void Network::begin_layer(const std::string& layer) {
  layer_ = layer;
  layer_start_ = data_.nodes.size();
}

Flow Network::add(std::string_view role, const Vertex& vertex, const std::vector<Flow>& inputs,
                  const Weights& weights) {
  if (data_.nodes.size() - layer_start_ == kMostVerticesOfALayer)
    throw FormatError("it has more than the limit of ", kMostVerticesOfALayer, " parts");
  GraphNode node = {claim_name(join_text(layer_, '.', role), taken_names_), vertex};
  for (const Flow& input : inputs) node.inputs.push_back(input.name);
  lowering_.add(node);
  data_.nodes.push_back(node);
  weights_.push_back(weights);
  const Flow result = {node.name};
  return {node.name, rank(result) > 2 ? inputs[0].form : Same};
}

Flow Network::frozen(const std::function<Flow()>& body) {
  const size_t first = data_.nodes.size();
  Flow result = body();
  for (GraphNode& node : std::span(data_.nodes).subspan(first)) node.frozen = true;
  return result;
}

Flow Network::end_layer(const Flow& result) {
  const bool is_own = std::ranges::count(std::span(data_.nodes).subspan(layer_start_), result.name,
                                         &GraphNode::name) > 0;
  Flow last = is_own ? result : add("copy", ActivationVertex{}, {result});
  final_names_[last.name] = layer_;
  return last;
}

Flow Network::as(Flow::Form form, const Flow& x) {
  if (x.form == Rows) {
    const Flow by_step = add("by_step", Permute{{1, 0, 2}}, {x});
    const Vertex join = own_vertex("JoinSteps", {}, [](Value steps) {
      return reshape(steps, {size_of(steps, 0) * size_of(steps, 1), size_of(steps, 2)});
    });
    return add("rows", join, {by_step});
  }
  if (x.form == form || rank(x) < 3) return x;
  if (!permuted_.contains(x.name)) {
    const AxisVector moving = moving_order(rank(x));
    Permute permute;
    for (int axis = 0; axis < rank(x); ++axis)
      permute.order.push_back(form == Moved ? moving[axis] : position_in(moving, axis));
    permuted_[x.name] = add("layout", permute, {x}).name;
  }
  return {permuted_.at(x.name), form};
}

Flow Network::as(const Format& format, const Flow& x) {
  require_rank(x, format.rank);
  return as(format.form(), x);
}

Flow Network::as_rows(const Flow& x) {
  if (rank(x) > 3) return add("flat", Flatten{}, {as_saved(x)});
  require_rank(x, 2);
  return x;
}

std::vector<Flow> Network::aligned(std::span<const Flow> flows) {
  const auto is_like_first = [&](const Flow& x) { return x.form == flows[0].form; };
  const auto has_same_rank = [&](const Flow& x) { return rank(x) == rank(flows[0]); };
  const bool has_one_rank = std::ranges::all_of(flows, has_same_rank);
  std::vector<Flow> result(flows.begin(), flows.end());
  if (has_one_rank && std::ranges::all_of(flows, is_like_first)) return result;
  // What is Moved came from a layer, and most likely goes to one.
  const bool moves = has_one_rank && std::ranges::count(flows, Moved, &Flow::form) > 0;
  for (Flow& x : result) x = as(moves ? Moved : Same, x);
  return result;
}

int64_t Network::axis_of(const Flow& x, int64_t axis) const {
  const int own = normalize_axis(axis, rank(x));
  return x.form == Same ? own : position_in(moving_order(type(x).rank()), own);
}

Flow Network::with_features(const Flow& x, int64_t count) {
  const TensorType given = type(x);
  const int axis = feature_axis(lowering_.value(x.name));
  if (given[axis] == count) return x;
  if (given[axis].is_number())
    throw FormatError("it takes ", count, " features, but is given ", given[axis]);
  Reshape fixed = {std::vector<int64_t>(given.rank(), 0)};
  fixed.shape[axis] = count;
  return add("features", fixed, {x});
}

const std::string& Network::final_name(const std::string& name) const {
  const auto found = final_names_.find(name);
  return found == final_names_.end() ? name : found->second;
}

ComputationGraph Network::finish(const std::vector<std::string>& outputs, Metadata metadata) {
  GraphData graph = {.inputs = data_.inputs, .nodes = data_.nodes};
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    GraphNode& node = graph.nodes[i];
    node.name = final_name(node.name);
    for (std::string& input : node.inputs) input = final_name(input);
    for (const auto& [name, tensor] : weights_[i])
      graph.weights[join_text(node.name, '.', name)].tensor = tensor.contiguous();
  }
  set_outputs(graph, outputs);
  graph.metadata = std::move(metadata);
  return assemble(std::move(graph));
}

}  // namespace weft::internal::dl4j
