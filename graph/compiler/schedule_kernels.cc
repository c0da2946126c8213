#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "weft/graph/compiler/channel_slots.h"
#include "weft/graph/compiler/schedule.h"

namespace weft::internal {
namespace {

/// Where a value lies. The address names a buffer.
struct Placement {
  bool operator==(const Placement& other) const {
    return address.block == other.address.block && address.offset == other.address.offset &&
           layout == other.layout;
  }

  Plan::Address address;
  Layout layout;
};

struct Deferred {
  FunctionPointer body;
  Tensor stand_in;
};

/// Such as "convolution+add+relu" for a fused node.
std::string name_of(const Node& node) {
  if (!node.op->compiler_only || !node.attributes.contains("body"))
    return std::string(node.op->name);
  std::string name;
  for (const Node& member : node.attributes.get<FunctionPointer>("body")->nodes) {
    name += join_text(name.empty() ? "" : "+", member.op->name);
  }
  return name;
}

class Scheduler {
 public:
  Scheduler(Function function, const CompileOptions& options, ConstantCache& cache)
      : uses_(count_uses(function)),
        builder_(std::move(function)),
        options_(options),
        cache_(cache) {
    if (options.reuse_memory) slots_ = find_channel_slots(builder_.function());
  }

  KernelSchedule run() {
    for (const Port& input : function().inputs) {
      placements_[input.value] = {add_external(input, schedule_.plan.inputs)};
    }
    std::vector<Placement> destinations;
    for (const Port& output : function().outputs) {
      const bool replaces = is_weight(output.role);
      destinations.push_back(replaces ? place(builder_.find_input(output.role, output.name)->id())
                                      : add_external(output, schedule_.plan.outputs));
    }
    store_outputs(destinations, add_nodes_and_store_gradients(destinations));
    return std::move(schedule_);
  }

 private:
  const Function& function() const { return builder_.function(); }

  Layout row_major(ValueId value) const {
    return Layout::row_major(function().type(value).dtype, function().type(value).shape());
  }

  Plan::Address add_buffer(int64_t bytes, std::optional<size_t> block = {}) {
    schedule_.buffers.push_back({bytes, block});
    return {schedule_.buffers.size() - 1};
  }

  Placement add_external(const Port& port, std::vector<Plan::External>& list) {
    const Layout layout = row_major(port.value);
    list.push_back({port.role, port.name, layout.dtype, layout.shape});
    return {add_buffer(layout.bytes(), num_blocks_++), layout};
  }

  Placement add_constant(std::shared_ptr<const void> elements, const Layout& layout) {
    schedule_.plan.constants.push_back(std::move(elements));
    return {add_buffer(layout.bytes(), num_blocks_++), layout};
  }

  /// Null unless the value is a constant. A deferred one has only its type: as f32 it is NaN
  /// throughout.
  const Tensor* constant(ValueId value) {
    const auto deferred = deferred_.find(value);
    return deferred != deferred_.end() ? &deferred->second.stand_in
                                       : constant_of(builder_.value(value));
  }

  void add_deferred(const Node& node) {
    static float nan = std::numeric_limits<float>::quiet_NaN();
    const TensorType& type = function().type(node.results[0]);
    deferred_[node.results[0]] = {
        node.attributes.get<FunctionPointer>("body"),
        Tensor::view(type.dtype, type.shape(), Strides::filled(type.rank(), 0), &nan).read_only()};
  }

  Layout layout_of(ValueId value) const {
    if (deferred_.contains(value)) return row_major(value);
    const Tensor* constant = function().values[value].constant.get();
    return constant ? Layout::of(*constant) : placements_.at(value).front().layout;
  }

  Placement place(ValueId value) { return place(value, layout_of(value)); }

  /// The value in `layout`. A reordered copy is kept for the next kernel that wants the same.
  Placement place(ValueId value, const Layout& layout) {
    std::vector<Placement>& known = placements_[value];
    const auto found = std::ranges::find(known, layout, &Placement::layout);
    if (found != known.end()) return *found;
    if (const Tensor* constant = function().values[value].constant.get()) {
      if (!cache_.keeps(*constant)) schedule_.plan.own_constant_bytes += layout.bytes();
      return known.emplace_back(add_constant(cache_.arranged(*constant, layout), layout));
    }
    if (const auto deferred = deferred_.find(value); deferred != deferred_.end())
      return known.emplace_back(
          add_constant(cache_.arranged(deferred->second.body, layout), layout));
    const bool needs_gathering = layout.packing && !known.front().layout.is_dense();
    const Placement source = needs_gathering ? place(value, row_major(value)) : known.front();
    return known.emplace_back(reorder(source, layout));
  }

  Placement reorder(const Placement& from, const Layout& layout) {
    Placement to{add_buffer(layout.bytes()), layout};
    add_copy("reorder", from, to);
    return to;
  }

  void add_copy(std::string op, const Placement& from, const Placement& to) {
    if (to.layout.bytes() == 0) return;
    KernelRequest request{.inputs = {from.layout}, .results = {to.layout}};
    Kernel kernel = prepare_reorder(request);
    schedule_.steps.push_back({
        .step = {std::move(op),
                 builder_.origin(),
                 std::move(kernel),
                 {from.address, to.address, add_buffer(request.scratch_bytes)},
                 1},
        .is_plain_copy = from.layout == to.layout && fills_buffer(from),
    });
  }

  bool fills_buffer(const Placement& placement) const {
    return placement.address.offset == 0 && placement.layout.is_dense() &&
           placement.layout.bytes() == schedule_.buffers[placement.address.block].bytes;
  }

  int64_t pitch_of(const ChannelSlot& slot) const { return row_major(slot.whole).shape[1]; }

  Placement place_in(const ChannelSlot& slot, ValueId value) {
    if (!wholes_.contains(slot.whole))
      wholes_[slot.whole] = add_buffer(row_major(slot.whole).bytes()).block;
    return {{wholes_.at(slot.whole), slot.first * int64_t{sizeof(float)}},
            row_major(value).with_pitch(pitch_of(slot))};
  }

  /// Whether some kernel has written into the image that `value` has a slot in.
  bool has_begun(ValueId value) const {
    return slots_.contains(value) && wholes_.contains(slots_.at(value).whole);
  }

  /// Copies the parts that are not in their places yet.
  void complete_concatenation(const Node& node) {
    ChannelSlot next = slots_.at(node.results[0]);
    placements_[node.results[0]] = {place_in(next, node.results[0])};
    for (const ValueId part : node.inputs) {
      const Placement from = place(part);
      const Placement to = place_in(next, part);
      if (std::ranges::count(placements_[part], to) == 0) {
        add_copy("concatenate", from, to);
        placements_[part].push_back(to);
      }
      next.first += to.layout.shape[1];
    }
  }

  void add_nodes(size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) {
      const Node& node = function().nodes[index];
      builder_.set_origin(node.origin);
      if (node.op->name == "deferred") {
        add_deferred(node);
      } else if (joins_channels(function(), node) && has_begun(node.results[0])) {
        complete_concatenation(node);
      } else if (!with_context([&] { return node.origin; }, [&] { return try_add(node); })) {
        add_decomposed(Node(node));  // A copy, since it appends nodes.
      }
    }
  }

  /// A gradient is stored as soon as it is made, so that it can be sent while the plan runs.
  /// Returns for each output whether it has been stored.
  std::vector<bool> add_nodes_and_store_gradients(const std::vector<Placement>& destinations) {
    std::unordered_multimap<ValueId, size_t> gradients;
    for (size_t i = 0; i < destinations.size(); ++i) {
      const Port& output = function().outputs[i];
      if (output.role == Role::Gradient) gradients.emplace(output.value, i);
    }
    std::vector<bool> stored(destinations.size());
    for (size_t index = 0, end = function().nodes.size(); index < end; ++index) {
      add_nodes(index, index + 1);
      for (const ValueId result : function().nodes[index].results) {
        for (auto [output, last] = gradients.equal_range(result); output != last; ++output) {
          add_copy("store", place(result), destinations[output->second]);
          stored[output->second] = true;
        }
      }
    }
    return stored;
  }

  /// False if the op has no kernel for this node.
  bool try_add(const Node& node) {
    KernelRequest request{.attributes = &node.attributes,
                          .allows_winograd = options_.winograd,
                          .kernels = options_.kernels};
    for (const ValueId input : node.inputs) {
      request.inputs.push_back(layout_of(input));
      request.constants.push_back(constant(input));
    }
    for (const ValueId result : node.results) {
      if (result < std::ssize(uses_) && uses_[result] == 0)
        request.unread_results.push_back(request.results.size());
      request.results.push_back(row_major(result));
    }
    const auto is_empty = [](const Layout& layout) { return layout.bytes() == 0; };
    if (!node.op->is_guard && std::ranges::all_of(request.results, is_empty)) {
      for (const ValueId result : node.results)
        placements_[result] = {{add_buffer(0), row_major(result)}};
      return true;
    }

    if (!node.results.empty() && slots_.contains(node.results[0]))
      request.offered_pitch = pitch_of(slots_.at(node.results[0]));
    Kernel kernel = node.op->prepare ? node.op->prepare(request) : Kernel{};
    if (!request.views.empty()) {
      add_views(node, request);
    } else if (kernel.run) {
      add_kernel(node, request, std::move(kernel));
    } else {
      return false;
    }
    return true;
  }

  void add_views(const Node& node, const KernelRequest& request) {
    const Plan::Address start = place(node.inputs[0], request.inputs[0]).address;
    for (const auto [result, offset] : request.views) {
      const Layout& layout = request.results[result];
      placements_[node.results[result]] = {
          {{start.block, start.offset + offset * element_bytes(layout.dtype)}, layout}};
    }
  }

  void add_kernel(const Node& node, const KernelRequest& request, Kernel kernel) {
    KernelSchedule::Step added{
        .step = {name_of(node), node.origin, std::move(kernel), {}, node.inputs.size()},
        .is_guard = node.op->is_guard};
    std::vector<Plan::Address>& addresses = added.step.addresses;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      addresses.push_back(place(node.inputs[i], request.inputs[i]).address);
    }
    const bool fills_slot =
        request.offered_pitch &&
        request.results[0] == request.results[0].with_pitch(*request.offered_pitch);
    for (const KernelRequest::InPlace pair : request.in_place) {
      if (fills_slot && pair.result == 0) continue;
      const Placement input{addresses[pair.input], request.inputs[pair.input]};
      if (input.layout == request.results[pair.result] && fills_buffer(input) &&
          std::ranges::count(addresses, input.address.block, &Plan::Address::block) == 1) {
        added.in_place.push_back(pair);
      }
    }
    for (size_t i = 0; i < node.results.size(); ++i) {
      const Layout& layout = request.results[i];
      const ValueId result = node.results[i];
      addresses.push_back(fills_slot && i == 0 ? place_in(slots_.at(result), result).address
                                               : add_buffer(layout.bytes()));
      placements_[result] = {{addresses.back(), layout}};
    }
    addresses.push_back(add_buffer(request.scratch_bytes));
    schedule_.steps.push_back(std::move(added));

    // Ops expect strides. A result typed as empty is a workspace, which only its maker understands.
    for (const ValueId result : node.results) {
      Placement& placement = placements_[result].front();
      if (placement.layout.packing && placement.layout.shape.num_elements() > 0) {
        placement = reorder(placement, row_major(result));
      }
    }
  }

  void add_decomposed(const Node& node) {
    if (!node.op->decompose) throw Unsupported(node.origin, ": ", node.op->name, " has no kernel");
    const size_t begin = function().nodes.size();
    const Values results = node.op->decompose(builder_.values(node.inputs), node.attributes);
    add_nodes(begin, function().nodes.size());
    for (size_t i = 0; i < results.size(); ++i)
      placements_[node.results[i]] = {place(results[i].id())};
  }

  void store_outputs(const std::vector<Placement>& destinations, const std::vector<bool>& stored) {
    builder_.set_origin("the outputs");
    std::unordered_set<size_t> written;
    for (const Placement& destination : destinations) written.insert(destination.address.block);
    std::vector<Placement> sources;
    for (const Port& output : function().outputs) {
      // An input that is also an output is set aside first, since a store may overwrite it.
      const Placement source = place(output.value);
      const bool is_overwritten = written.contains(source.address.block);
      sources.push_back(is_overwritten ? reorder(source, row_major(output.value)) : source);
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      if (!stored[i]) add_copy("store", sources[i], destinations[i]);
    }
  }

  std::vector<int> uses_;
  FunctionBuilder builder_;
  const CompileOptions& options_;
  ConstantCache& cache_;
  KernelSchedule schedule_;
  size_t num_blocks_ = 0;
  /// For each value, where its maker put it, and then its reordered copies.
  std::unordered_map<ValueId, std::vector<Placement>> placements_;
  std::unordered_map<ValueId, Deferred> deferred_;
  std::unordered_map<ValueId, ChannelSlot> slots_;
  /// The buffers of the images that slots lie in.
  std::unordered_map<ValueId, size_t> wholes_;
};

}  // namespace

KernelSchedule schedule_kernels(Function function, const CompileOptions& options,
                                ConstantCache& cache) {
  return Scheduler(std::move(function), options, cache).run();
}

}  // namespace weft::internal
