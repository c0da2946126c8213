#include "weft/serialization/dl4j/input_types.h"

#include <array>
#include <map>

namespace weft::internal::dl4j {
namespace {

/// What all the readers of each array demand.
class Demands {
 public:
  Demand of(const std::string& name) const {
    const auto found = known_.find(name);
    return found == known_.end() ? Demand{} : found->second;
  }

  /// Where readers disagree, the first stands, and building the other one reports the clash.
  void add(const std::string& name, const Demand& demand) {
    Demand& known = known_.emplace(name, demand).first->second;
    known.holds_indices = known.holds_indices && demand.holds_indices;
    if (known.format.rank == 0) known.format = demand.format;
    const bool is_alike =
        demand.format.rank == 0 || (demand.format.rank == known.format.rank &&
                                    demand.format.features_last == known.format.features_last);
    if (is_alike && known.features == 0) known.features = demand.features;
    if (is_alike && known.extents.empty()) known.extents = demand.extents;
  }

 private:
  std::map<std::string, Demand> known_;
};

TensorType type_for(const Demand& demand, const std::string& prefix) {
  const int rank = demand.format.rank == 0 ? 2 : demand.format.rank;
  const auto size = [&](int64_t number, std::string_view name) {
    return number > 0 ? Size(number) : Size(join_text(prefix, name));
  };
  constexpr auto kSpatial = std::to_array<std::string_view>({"depth", "height", "width"});
  Sizes sizes = {"batch"};
  for (int i = 0; i < rank - 2; ++i) {
    sizes.push_back(size(std::ssize(demand.extents) == rank - 2 ? demand.extents[i] : 0,
                         rank == 3 ? "time" : kSpatial.at(i + 5 - rank)));
  }
  const char* noun = rank > 3                            ? "channels"
                     : rank == 2 && demand.holds_indices ? "time"
                                                         : "features";
  sizes.insert(demand.format.features_last ? sizes.end() : sizes.begin() + 1,
               size(demand.features, noun));
  return {demand.holds_indices ? DType::I64 : DType::F32, sizes};
}

}  // namespace

std::vector<NamedType> input_types(const Topology& topology, const std::vector<Step>& steps,
                                   const Normalizer& normalizer) {
  Demands demands;
  for (size_t i = steps.size(); i-- > 0;) {
    const Topology::Node& node = topology.nodes[i];
    const Demand demand = steps[i].demand(demands.of(node.name));
    for (const std::string& input : node.inputs) demands.add(input, demand);
  }
  std::vector<NamedType> types;
  for (const Step& step : steps) {
    const std::string& name = step.sequence_input;
    if (!name.empty() && demands.of(name).format.rank == 0) demands.add(name, {{3}});
  }
  for (const std::string& name : topology.inputs) {
    if (const auto found = normalizer.inputs.find(types.size()); found != normalizer.inputs.end()) {
      const Scaling& scaling = found->second;
      demands.add(name, {{demands.of(name).format.rank},
                         scaling.is_per_feature ? std::ssize(scaling.centres) : 0});
    }
    // Two inputs need not be equally long.
    const std::string prefix = topology.inputs.size() > 1 ? name + '_' : "";
    types.push_back({name, type_for(demands.of(name), prefix)});
  }
  return types;
}

}  // namespace weft::internal::dl4j
