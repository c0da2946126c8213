// Preprocessors, which rearrange an array between layers of different kinds.
#include <algorithm>

#include "weft/graph/vertices/rearrange.h"
#include "weft/ops/math.h"
#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {
namespace {

constexpr size_t kMostComposed = 16;

/// The sizes of an image or a volume, as a preprocessor records them. Zeros mean that it does not.
struct Grid {
  Grid(const Setting& fields, int rank) : format{rank}, channels(fields.integer("numChannels", 0)) {
    if (rank == 5) {
      extents.push_back(fields.integer("inputDepth", 0));
      format.features_last = !fields.flag("ncdhw", fields.flag("isNCDHW", true));
    } else {
      format.features_last = fields.text("format", "NCHW") == "NHWC";
    }
    extents.push_back(fields.integer("inputHeight", 0));
    extents.push_back(fields.integer("inputWidth", 0));
  }

  bool is_known() const { return channels > 0 && std::ranges::min(extents) > 0; }
  Demand demand() const { return is_known() ? Demand{format, channels, extents} : Demand{format}; }

  /// The sizes after the batch, in the array's order.
  std::vector<int64_t> sizes() const {
    if (!is_known()) throw FormatError("its preprocessor does not give the sizes of an image");
    std::vector<int64_t> all = extents;
    all.insert(format.features_last ? all.end() : all.begin(), channels);
    return all;
  }

  Format format;
  int64_t channels;
  std::vector<int64_t> extents;
};

/// Flattening would hide that an image has the right number of cells in the wrong shape.
Flow require_sizes(Network& net, const Flow& x, const std::vector<int64_t>& sizes) {
  const TensorType type = net.type(x);
  if (std::ranges::equal(std::span(type.sizes).subspan(1), sizes)) return x;
  const Vertex check = own_vertex("ExpectSizes", {{"sizes", sizes}}, [sizes](Value image) {
    SizeList all = {size_of(image, 0)};
    all.insert(all.end(), sizes.begin(), sizes.end());
    return reshape(expect_sizes(image, all, "what the layers before make of the input"), all);
  });
  return net.add("sizes", check, {x});
}

template <int Rank>
Step read_flatten(const Instance& preprocessor, Reading&) {
  const Grid grid(preprocessor.fields, Rank);
  // The releases of the wrapped encoding did not check the sizes, and wrote wrong ones. Nor does
  // any check those of a volume.
  const bool is_checked = grid.is_known() && !preprocessor.is_wrapped && Rank == 4;
  return {always(is_checked ? grid.demand() : Demand{grid.format}),
          [=](Network& net, const Flow& x) {
            if (net.rank(x) == 2) return x;
            const Flow saved = net.as_saved(x);
            return net.add("flat", Flatten{},
                           {is_checked ? require_sizes(net, saved, grid.sizes()) : saved});
          }};
}

/// The same elements of the array, with those sizes after the batch.
Step reshaping(const Demand& demand, std::vector<int64_t> sizes) {
  if (sizes.size() >= kMaxRank || std::ranges::count(sizes, 0) > 0)
    throw FormatError("its preprocessor reshapes to ", sizes);
  sizes.insert(sizes.begin(), 0);
  return {always(demand), [sizes](Network& net, const Flow& x) {
            return net.add("reshaped", Reshape{sizes}, {net.as_saved(x)});
          }};
}

template <int Rank>
Step read_unflatten(const Instance& preprocessor, Reading&) {
  const std::vector<int64_t> sizes = Grid(preprocessor.fields, Rank).sizes();
  const Step step = reshaping({{2}, stored_bytes(DType::U8, Shape(sizes))}, sizes);
  return {step.demand, [step](Network& net, const Flow& x) {
            return net.rank(x) == Rank ? x : step.build(net, std::vector{x});
          }};
}

Format sequence_format(const Instance& preprocessor) {
  return {3, preprocessor.fields.text("rnnDataFormat", "NCW") == "NWC"};
}

Step read_steps_to_rows(const Instance& preprocessor, Reading&) {
  const Format format = sequence_format(preprocessor);
  const auto demand = [format](const Demand& of_rows) {
    return Demand{format, of_rows.features, {}, of_rows.holds_indices};
  };
  return {demand, [format](Network& net, const Flow& x) {
            return net.rank(x) == 2 ? x : Flow{net.as(format, x).name, Flow::Form::Rows};
          }};
}

/// Row t * batch + b is step t of example b, where the batch is that of the network's first input.
Value split_steps(VertexContext&, std::span<const Value> x) {
  const Value batch = size_of(x[1], 0);
  return swap_axes(reshape(x[0], {size_of(x[0], 0) / batch, batch, size_of(x[0], 1)}), 0, 1);
}

Step read_rows_to_steps(const Instance& preprocessor, Reading&) {
  const Format format = sequence_format(preprocessor);
  return {rows_for_steps, [format](Network& net, const Flow& x) {
            if (x.form == Flow::Form::Rows) return Flow{x.name, format.form()};
            const Flow rows = net.as(Format{2}, x);
            const Flow steps = net.type(rows)[0] == net.type(net.first_input())[0]
                                   ? net.add("step", Reshape{{0, 1, -1}}, {rows})
                                   : net.add("steps", own_vertex("SplitSteps", {}, split_steps),
                                             {rows, net.first_input()});
            return Flow{steps.name, format.form()};
          }};
}

Step read_images_to_steps(const Instance& preprocessor, Reading& reading) {
  return then(read_flatten<4>(preprocessor, reading), read_rows_to_steps(preprocessor, reading));
}

Step read_steps_to_images(const Instance& preprocessor, Reading& reading) {
  return then(read_steps_to_rows(preprocessor, reading), read_unflatten<4>(preprocessor, reading));
}

Step read_composition(const Instance& preprocessor, Reading& reading) {
  const std::vector<Setting>& parts = preprocessor.fields.at("inputPreProcessors").items();
  if (parts.size() > kMostComposed)
    throw FormatError("it composes more than the limit of ", kMostComposed, " preprocessors");
  Step all = identity_step();
  for (const Setting& part : parts) all = then(all, read_preprocessor(part, reading));
  return all;
}

// The rest are in models that came from Keras.

Step permuting(const std::vector<int64_t>& order) {
  if (order.size() < 2 || order.size() > 5)
    throw FormatError("its preprocessor permutes by ", order);
  return {always({{static_cast<int>(order.size())}}), [order](Network& net, const Flow& x) {
            return net.add("permuted", Permute{order}, {net.as_saved(x)});
          }};
}

Step read_permutation(const Instance& preprocessor, Reading&) {
  std::vector<int64_t> order = preprocessor.fields.integers("permutationIndices");
  if (std::ranges::count(order, 0) == 0) order.insert(order.begin(), 0);
  return permuting(order);
}

Step read_channels_last_flatten(const Instance&, Reading&) {
  const Step step = then(permuting({0, 2, 3, 1}), reshaping({}, {-1}));
  return {step.demand, [step](Network& net, const Flow& x) {
            return net.rank(x) == 2 ? x : step.build(net, std::vector{x});
          }};
}

Step read_sequence_flatten(const Instance&, Reading&) { return reshaping({{3}}, {-1}); }

Step read_reshape(const Instance& preprocessor, Reading&) {
  const auto sizes = [&](std::string_view key) {
    std::vector<int64_t> all = preprocessor.fields.integers(key);
    if (preprocessor.fields.flag("hasMiniBatchDimension", false) && !all.empty())
      all.erase(all.begin());
    return all;
  };
  const std::vector<int64_t> given = sizes("inputShape");
  if (given.empty() || given.size() > 4) throw FormatError("its preprocessor reshapes ", given);
  return reshaping({{static_cast<int>(given.size()) + 1}, given.size() == 1 ? given[0] : 0},
                   sizes("targetShape"));
}

}  // namespace

Readers preprocessor_readers() {
  return {{"CnnToFeedForwardPreProcessor", read_flatten<4>},
          {"cnnToFeedForward", read_flatten<4>},
          {"Cnn3DToFeedForwardPreProcessor", read_flatten<5>},
          {"FeedForwardToCnnPreProcessor", read_unflatten<4>},
          {"feedForwardToCnn", read_unflatten<4>},
          {"FeedForwardToCnn3DPreProcessor", read_unflatten<5>},
          {"RnnToFeedForwardPreProcessor", read_steps_to_rows},
          {"rnnToFeedForward", read_steps_to_rows},
          {"FeedForwardToRnnPreProcessor", read_rows_to_steps},
          {"feedForwardToRnn", read_rows_to_steps},
          {"CnnToRnnPreProcessor", read_images_to_steps},
          {"cnnToRnn", read_images_to_steps},
          {"RnnToCnnPreProcessor", read_steps_to_images},
          {"rnnToCnn", read_steps_to_images},
          {"ComposableInputPreProcessor", read_composition},
          {"composableInput", read_composition},
          {"PermutePreprocessor", read_permutation},
          {"TensorFlowCnnToFeedForwardPreProcessor", read_channels_last_flatten},
          {"KerasFlattenRnnPreprocessor", read_sequence_flatten},
          {"ReshapePreprocessor", read_reshape}};
}

}  // namespace weft::internal::dl4j
