// Pooling, over windows and over whole axes.
#include "weft/graph/vertices/pooling.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/ops/math.h"
#include "weft/serialization/dl4j/step.h"
#include "weft/serialization/dl4j/window.h"

namespace weft::internal::dl4j {
namespace {

struct Pooling {
  enum Kind : uint8_t { Max, Average, Sum, Norm };

  explicit Pooling(const Setting& layer) {
    static const std::map<std::string, Kind> kinds = {
        {"MAX", Max}, {"AVG", Average}, {"SUM", Sum}, {"PNORM", Norm}};
    name = layer.text("poolingType");
    if (!kinds.contains(name)) throw Unsupported("its poolingType is '", name, "'");
    kind = kinds.at(name);
    if (kind == Norm) power = static_cast<double>(layer.count("pnorm"));
  }

  /// A p-norm is a sum between these two.
  Flow before_sum(Network& net, const Flow& x) const {
    if (kind != Norm) return x;
    const auto raise = [p = power](Value y) { return pow(abs(y), p); };
    return net.add("powers", own_vertex("Power", {{"p", power}}, raise), {x});
  }

  Flow after_sum(Network& net, const Flow& x) const {
    if (kind != Norm) return x;
    // The slope of a root is infinite at zero, so the gradient must not reach it there.
    const auto root = [p = power](Value y) {
      return where(y <= 0, 0, pow(maximum(y, std::numeric_limits<float>::min()), 1 / p));
    };
    return net.add("root", own_vertex("Root", {{"p", power}}, root), {x});
  }

  std::string name;
  Kind kind = Max;
  double power = 1;
};

template <int Axes>
Step read_subsampling(const Instance& layer, Reading&) {
  const Pooling pooling(layer.fields);
  const SlidingWindow window(layer.fields, Axes);
  const Format format = read_format(layer.fields, Axes + 2);
  if (window.padding.mode == Padding::Causal) throw Unsupported("its convolutionMode is 'Causal'");
  if (pooling.kind != Pooling::Max && std::ranges::max(window.dilation.values) > 1)
    throw Unsupported("it pools by ", pooling.name, " with a dilation");

  const bool is_sum = pooling.kind == Pooling::Sum || pooling.kind == Pooling::Norm;
  // Volumes never count the padding, and images always did before there was a setting.
  const bool counts_padding = is_sum || layer.fields.flag("avgPoolIncludePadInDivisor", Axes < 3);
  const Vertex vertex =
      pooling.kind == Pooling::Max
          ? Vertex(MaxPool<Axes>{window.kernel, window.stride, window.padding, window.dilation})
          : AveragePool<Axes>{window.kernel, window.stride, window.padding, false, counts_padding};
  const double cells =
      std::accumulate(window.kernel.begin(), window.kernel.end(), 1.0, std::multiplies());
  return {keeping_features(format), [=](Network& net, const Flow& x) {
            const Flow pooled =
                net.add("pool", vertex, {pooling.before_sum(net, net.as(format, x))});
            return is_sum ? pooling.after_sum(net, net.add("sum", Scale{cells}, {pooled})) : pooled;
          }};
}

/// The axes of an array other than its batch and its features.
std::vector<int64_t> spatial_axes(const Format& format) {
  std::vector<int64_t> axes(format.rank - 2);
  std::iota(axes.begin(), axes.end(), format.features_last ? 1 : 2);
  return axes;
}

struct GlobalPooling {
  explicit GlobalPooling(const Setting& layer)
      : pooling(layer), collapses(layer.flag("collapseDimensions", true)) {
    if (layer.find("poolingDimensions") == nullptr) return;
    std::vector<int64_t> axes = layer.integers("poolingDimensions");
    std::ranges::sort(axes);
    format = {static_cast<int>(axes.size()) + 2, !axes.empty() && axes[0] == 1};
    if (axes.empty() || axes.size() > 3 || axes != spatial_axes(*format))
      throw Unsupported("it pools over the axes ", axes, ", not over all steps or cells");
  }

  Flow operator()(Network& net, const Flow& given) const {
    const Format taken = format.value_or(Format{std::max(net.rank(given), 3)});
    const Flow x = pooling.before_sum(net, net.as(taken, given));
    Flow pooled = pooling.after_sum(net, net.add("pool", vertex(taken.rank), {x}));
    if (collapses) return pooled;
    Reshape kept = {std::vector<int64_t>(taken.rank, 1)};
    kept.shape[0] = 0;
    kept.shape[taken.rank == 3 ? 2 : 1] = -1;
    return {net.add("kept_axes", kept, {pooled}).name, x.form};
  }

  Vertex vertex(int rank) const {
    if (pooling.kind == Pooling::Max) return GlobalMaxPool{};
    if (pooling.kind == Pooling::Average) return GlobalAveragePool{};
    const std::vector<int64_t> axes = spatial_axes({rank, rank == 3});
    return own_vertex("GlobalSumPool", {}, [axes](Value x) { return sum(x, axes).with_mask({}); });
  }

  Pooling pooling;
  bool collapses;
  /// Unless the file names the axes, it takes any array whose features come first.
  std::optional<Format> format;
};

Step read_global_pooling(const Instance& layer, Reading&) {
  const GlobalPooling pooling(layer.fields);
  return {keeping_features(pooling.format.value_or(Format{3})), pooling};
}

}  // namespace

Readers pooling_readers() {
  return {{"Subsampling1DLayer", read_subsampling<1>}, {"Pooling1D", read_subsampling<1>},
          {"subsampling1d", read_subsampling<1>},      {"SubsamplingLayer", read_subsampling<2>},
          {"Pooling2D", read_subsampling<2>},          {"subsampling", read_subsampling<2>},
          {"Subsampling3DLayer", read_subsampling<3>}, {"GlobalPoolingLayer", read_global_pooling},
          {"GlobalPooling", read_global_pooling}};
}

}  // namespace weft::internal::dl4j
