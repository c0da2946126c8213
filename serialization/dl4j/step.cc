#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {
namespace {

Readers layer_readers() {
  Readers all;
  for (const auto family : {activation_readers, convolution_readers, dense_readers,
                            detection_readers, normalization_readers, pooling_readers,
                            recurrent_readers, spatial_readers, wrapper_readers}) {
    all.merge(family());
  }
  return all;
}

Step read_with(const Readers& readers, const Instance& instance, Reading& reading) {
  const auto found = readers.find(instance.type);
  if (found == readers.end()) throw Unsupported("weft has nothing for the class ", instance.type);
  return found->second(instance, reading);
}

}  // namespace

Step::Step(Demands demands, const std::function<Flow(Network&, const Flow&)>& builder)
    : demand(std::move(demands)), build([builder](Network& net, std::span<const Flow> inputs) {
        if (inputs.size() != 1) throw FormatError("it takes one input, but has ", inputs.size());
        return builder(net, inputs[0]);
      }) {}

Step::Demands always(const Demand& demand) {
  return [demand](const Demand&) { return demand; };
}

Demand unchanged(const Demand& of_result) {
  return {of_result.format, of_result.features, of_result.extents};
}

Demand of_any_size(const Demand& of_result) { return {of_result.format}; }

Demand rows_for_steps(const Demand& of_result) { return {{2}, of_result.features}; }

Step::Demands keeping_features(const Format& format) {
  return [format](const Demand& of_result) {
    const bool is_alike =
        of_result.format.rank <= 2 || of_result.format.features_last == format.features_last;
    return Demand{format, is_alike ? of_result.features : 0};
  };
}

Step identity_step() {
  return {unchanged, [](Network&, const Flow& x) { return x; }};
}

Step spatial_step(std::string_view role, const Vertex& vertex, const Format& format) {
  return {keeping_features(format),
          [=](Network& net, const Flow& x) { return net.add(role, vertex, {net.as(format, x)}); }};
}

Step frozen_step(Step step) {
  step.build = [inner = step.build](Network& net, std::span<const Flow> x) {
    return net.frozen([&] { return inner(net, x); });
  };
  return step;
}

Step then(const Step& first, const Step& second) {
  Step both = second;
  both.demand = [early = first.demand, late = second.demand](const Demand& of_result) {
    return early(late(of_result));
  };
  both.build = [early = first.build, late = second.build](Network& net, std::span<const Flow> x) {
    return late(net, std::vector{early(net, x)});
  };
  return both;
}

Step read_layer(const Setting& layer, Reading& reading) {
  static const Readers readers = layer_readers();
  const Instance instance(layer);
  if (instance.fields.find("weightNoise") != nullptr) reading.left_behind.insert("weight noise");
  const Setting* constraints = instance.fields.find("constraints");
  if (constraints != nullptr && !constraints->items().empty())
    reading.left_behind.insert("constraints");
  return read_with(readers, instance, reading);
}

Step read_vertex(const Setting& vertex, Reading& reading) {
  static const Readers readers = vertex_readers();
  return read_with(readers, Instance(vertex), reading);
}

Step read_preprocessor(const Setting& preprocessor, Reading& reading) {
  static const Readers readers = preprocessor_readers();
  return read_with(readers, Instance(preprocessor), reading);
}

Step read_configured_layer(const Setting& configuration, const Setting* preprocessor,
                           Reading& reading) {
  reading.drops_connections = configuration.flag("useDropConnect", false);
  const Step layer = read_layer(configuration.at("layer"), reading);
  return preprocessor == nullptr ? layer : then(read_preprocessor(*preprocessor, reading), layer);
}

Format read_format(const Setting& layer, int rank) {
  // A convolution of any rank inherits "cnn2dDataFormat", so that comes after its own key.
  for (const char* key : {"rnnDataFormat", "outputFormat", "dataFormat", "format",
                          "cnn2dDataFormat", "cnn2DFormat"}) {
    if (layer.find(key) == nullptr) continue;
    const std::string name = layer.text(key);
    if (name == "NCW" || name == "NCHW" || name == "NCDHW") return {rank, false};
    if (name == "NWC" || name == "NHWC" || name == "NDHWC") return {rank, true};
    throw Unsupported("its ", key, " is '", name, "'");
  }
  return {rank};
}

}  // namespace weft::internal::dl4j
