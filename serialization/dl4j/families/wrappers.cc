// Layers that hold another layer.
#include "weft/graph/vertices/sequence.h"
#include "weft/ops/math.h"
#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {
namespace {

Step read_inner(const Instance& layer, Reading& reading) {
  const Setting* inner = layer.fields.find("layer");
  return read_layer(inner != nullptr ? *inner : layer.fields.at("underlying"), reading);
}

Step read_frozen(const Instance& layer, Reading& reading) {
  return frozen_step(read_inner(layer, reading));
}

Step read_last_time_step(const Instance& layer, Reading& reading) {
  Step step = read_inner(layer, reading);
  step.build = [inner = step.build](Network& net, std::span<const Flow> x) {
    return net.add("last", LastTimeStep{}, {inner(net, x)});
  };
  return step;
}

/// A step is masked where all its features have the masking value.
Step read_mask_zero(const Instance& layer, Reading& reading) {
  Step inner = read_inner(layer, reading);
  if (Instance(layer.fields.at("underlying")).type == "IdentityLayer") return inner;
  if (!inner.masked_format) throw Unsupported("what it wraps cannot be given a mask");
  const double value = layer.fields.real("maskingValue", 0);
  const Vertex presence = own_vertex("PresentSteps", {{"masking_value", value}}, [value](Value x) {
    return max(cast(not_equal(x, value), DType::F32), {2}).with_mask({});
  });
  const Step mask = {unchanged, [=, format = *inner.masked_format](Network& net, const Flow& x) {
                       const Flow steps = net.as(format, x);
                       return net.add("masked", Masked{},
                                      {steps, net.add("present", presence, {steps})});
                     }};
  return then(mask, inner);
}

Step read_time_distributed(const Instance& layer, Reading& reading) {
  const Step inner = read_inner(layer, reading);
  const Format format = layer.fields.find("timeAxis") != nullptr
                            ? Format{3, layer.fields.integer("timeAxis") == 1}
                            : read_format(layer.fields, 3);
  const auto demand = [=](const Demand& of_result) {
    const Demand of_rows = inner.demand({{2}, of_result.features});
    return Demand{format, of_rows.features, {}, of_rows.holds_indices};
  };
  if (inner.demand({{2}}).format.rank != 2)
    throw Unsupported("what it wraps does not work on rows of features");
  return {demand, [=](Network& net, const Flow& x) {
            const Flow rows = {net.as(format, x).name, Flow::Form::Rows};
            const Flow result = inner.build(net, std::vector{rows});
            if (result.form != Flow::Form::Rows)
              throw Unsupported("what it wraps does not work on each step alone");
            return Flow{result.name, format.form()};
          }};
}

}  // namespace

Readers wrapper_readers() {
  return {{"FrozenLayer", read_frozen},
          {"FrozenLayerWithBackprop", read_frozen},
          {"LastTimeStep", read_last_time_step},
          {"MaskZeroLayer", read_mask_zero},
          {"TimeDistributed", read_time_distributed}};
}

}  // namespace weft::internal::dl4j
