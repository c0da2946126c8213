// Layers that pad, crop, repeat or regroup cells.
#include "weft/graph/vertices/spatial.h"

#include "weft/graph/vertices/rearrange.h"
#include "weft/ops/math.h"
#include "weft/serialization/dl4j/step.h"
#include "weft/serialization/dl4j/window.h"

namespace weft::internal::dl4j {
namespace {

/// The list gives both ends of one axis, and then those of the next.
template <typename V>
V read_margins(const Setting& layer, std::string_view key, int axes) {
  const std::vector<int64_t> cells = read_extent(layer, key, 2 * axes);
  V vertex = {.before = {}, .after = {}};
  for (size_t i = 0; i < cells.size(); ++i)
    (i % 2 == 0 ? vertex.before : vertex.after).values.push_back(cells[i]);
  return vertex;
}

template <int Axes>
Step read_padding(const Instance& layer, Reading&) {
  return spatial_step("pad", read_margins<Pad>(layer.fields, "padding", Axes),
                      read_format(layer.fields, Axes + 2));
}

template <int Axes>
Step read_cropping(const Instance& layer, Reading&) {
  return spatial_step("crop", read_margins<Crop>(layer.fields, "cropping", Axes),
                      read_format(layer.fields, Axes + 2));
}

template <int Axes>
Step read_upsampling(const Instance& layer, Reading&) {
  return spatial_step("upsample", Upsample{read_extent(layer.fields, "size", Axes)},
                      read_format(layer.fields, Axes + 2));
}

/// Unlike weft's SpaceToDepth, it orders the result by row, then column, then channel.
Value space_to_depth(Value x, int64_t block) {
  const Value batch = size_of(x, 0);
  const Value channels = size_of(x, 1);
  const Value height = size_of(x, 2) / block;
  const Value width = size_of(x, 3) / block;
  const Value blocks = reshape(x, {batch, channels, height, block, width, block});
  return reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}),
                 {batch, channels * (block * block), height, width});
}

Step read_space_to_depth(const Instance& layer, Reading&) {
  const int64_t block = layer.fields.count("blockSize");
  const Format format = read_format(layer.fields, 4);
  const auto regroup = [block](Value x) { return space_to_depth(x, block); };
  Step step =
      spatial_step("blocks", own_vertex("SpaceToDepth", {{"block", block}}, regroup), format);
  step.demand = [=](const Demand& of_result) {
    return Demand{format, keeping_features(format)(of_result).features / (block * block)};
  };
  return step;
}

Step read_repeat_vector(const Instance& layer, Reading&) {
  const Upsample repeat = {layer.fields.count("n")};
  const Format format = read_format(layer.fields, 3);
  return {rows_for_steps, [=](Network& net, const Flow& x) {
            const Flow once = net.add("step", Reshape{{0, 1, -1}}, {net.as(Format{2}, x)});
            return Flow{net.add("repeat", repeat, {once}).name, format.form()};
          }};
}

}  // namespace

Readers spatial_readers() {
  return {{"ZeroPadding1DLayer", read_padding<1>}, {"zeroPadding1d", read_padding<1>},
          {"ZeroPaddingLayer", read_padding<2>},   {"zeroPadding", read_padding<2>},
          {"ZeroPadding3DLayer", read_padding<3>}, {"Cropping1D", read_cropping<1>},
          {"Cropping2D", read_cropping<2>},        {"Cropping3D", read_cropping<3>},
          {"Upsampling1D", read_upsampling<1>},    {"Upsampling2D", read_upsampling<2>},
          {"Upsampling3D", read_upsampling<3>},    {"SpaceToDepthLayer", read_space_to_depth},
          {"RepeatVector", read_repeat_vector}};
}

}  // namespace weft::internal::dl4j
