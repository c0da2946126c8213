#include "weft/serialization/dl4j/normalizer.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/rescale.h"
#include "weft/serialization/dl4j/arrays.h"
#include "weft/serialization/dl4j/setting.h"

namespace weft::internal::dl4j {
namespace {

/// ND4J keeps every range at least this wide.
constexpr double kLeastRange = 1e-5;
constexpr uint16_t kJavaObjectMagic = 0xACED;
constexpr std::string_view kMagic = "NORMALIZER";
constexpr std::string_view kCure =
    "; to do without, delete the entry from the zip and normalise the inputs yourself";

struct Target {
  static Target read(Input& input) {
    const auto low = read_number<double>(input);
    return {low, std::max(read_number<double>(input) - low, kLeastRange)};
  }

  double low = 0;
  double range = 1;
};

/// Two arrays: minima and maxima if there is a target, else means and deviations.
Scaling read_statistics(Input& input, const std::optional<Target>& target) {
  Scaling scaling = {read_array(input).to_vector<double>(), read_array(input).to_vector<double>()};
  if (scaling.centres.empty() || scaling.centres.size() != scaling.spreads.size()) {
    throw FormatError("its two arrays have ", scaling.centres.size(), " and ",
                      scaling.spreads.size(), " numbers");
  }
  for (size_t i = 0; i < scaling.spreads.size(); ++i) {
    double& spread = scaling.spreads[i];
    if (!std::isfinite(spread) || !std::isfinite(scaling.centres[i]))
      throw FormatError("the statistics of feature ", i, " are not finite");
    spread = target ? std::max(spread - scaling.centres[i], kLeastRange) : spread == 0 ? 1 : spread;
  }
  if (target) {
    scaling.low = target->low;
    scaling.range = target->range;
  }
  return scaling;
}

void read_uniform(Input& input, bool is_multiple, bool is_min_max, Normalizer& normalizer) {
  const bool has_labels = read_number<uint8_t>(input) != 0;
  const int inputs = is_multiple ? read_number<int32_t>(input) : 1;
  const int outputs = is_multiple ? read_number<int32_t>(input) : 1;
  const auto target = is_min_max ? std::optional(Target::read(input)) : std::nullopt;
  for (int i = 0; i < inputs; ++i) normalizer.inputs[i] = read_statistics(input, target);
  for (int i = 0; has_labels && i < outputs; ++i)
    normalizer.labels[i] = read_statistics(input, target);
}

/// A MultiNormalizerHybrid's statistics and strategies, for the inputs or for the outputs.
class HybridSide {
 public:
  void read_statistics_of_each(Input& input) {
    for (auto left = read_number<int32_t>(input); left > 0; --left) {
      const auto index = read_number<uint32_t>(input);
      const Kind kind = read_kind(input);
      const auto target = kind == Kind::MinMax ? std::optional(Target{}) : std::nullopt;
      statistics_[index] = {kind, read_statistics(input, target)};
    }
  }

  void read_usual_strategy(Input& input) { usual_ = read_strategy(input); }

  void read_strategy_of_each(Input& input) {
    for (auto left = read_number<int32_t>(input); left > 0; --left) {
      const auto index = read_number<uint32_t>(input);
      const Strategy strategy = read_strategy(input);
      if (statistics_.contains(index) && strategy.kind != Kind::None) strategies_[index] = strategy;
    }
  }

  std::map<size_t, Scaling> scalings() const {
    std::map<size_t, Scaling> result;
    for (const auto& [index, statistics] : statistics_) {
      const Strategy& strategy = strategies_.contains(index) ? strategies_.at(index) : usual_;
      if (strategy.kind == Kind::None) continue;
      if (strategy.kind != statistics.first)
        throw FormatError("the statistics of array ", index, " do not suit its strategy");
      Scaling& scaling = result[index] = statistics.second;
      scaling.low = strategy.target.low;
      scaling.range = strategy.target.range;
    }
    return result;
  }

 private:
  enum class Kind : uint8_t { None, Standardize, MinMax };

  struct Strategy {
    Kind kind = Kind::None;
    Target target;
  };

  static Kind read_kind(Input& input) {
    const auto number = read_number<uint32_t>(input);
    if (number > 2) throw FormatError("there is no strategy ", number);
    return static_cast<Kind>(number);
  }

  static Strategy read_strategy(Input& input) {
    const Kind kind = read_kind(input);
    return {kind, kind == Kind::MinMax ? Target::read(input) : Target{}};
  }

  std::map<size_t, std::pair<Kind, Scaling>> statistics_;
  Strategy usual_;
  std::map<size_t, Strategy> strategies_;
};

void read_hybrid(Input& input, Normalizer& normalizer) {
  HybridSide inputs;
  HybridSide labels;
  for (const auto part : {&HybridSide::read_statistics_of_each, &HybridSide::read_usual_strategy,
                          &HybridSide::read_strategy_of_each}) {
    (inputs.*part)(input);
    (labels.*part)(input);
  }
  normalizer.inputs = inputs.scalings();
  normalizer.labels = labels.scalings();
}

Scaling read_pixel_scaling(Input& input) {
  const auto low = read_number<double>(input);
  const auto high = read_number<double>(input);
  const auto brightest = read_number<double>(input);
  if (!std::isfinite((high - low) / brightest))
    throw FormatError("it scales 0..", brightest, " to ", low, "..", high);
  return {{0}, {brightest}, high - low, low, false};
}

/// The statistics belong to axis 1, whatever the layers take that to hold.
Flow by_feature(Network& net, const Flow& x, const Scaling& scaling) {
  const Flow moved = x.form == Flow::Form::Rows ? x : net.as(Format{net.rank(x)}, x);
  return net.with_features(moved, std::ssize(scaling.centres));
}

}  // namespace

Flow Scaling::apply(Network& net, const Flow& x) const {
  if (!is_per_feature) {
    const Flow scaled = net.add("scaled", Scale{range / spreads[0]}, {x});
    return low == 0 ? scaled : net.add("shifted", Shift{low}, {scaled});
  }
  // In one step, a centre far larger than the spread would cancel the digits that matter.
  Rescale centre;
  Rescale scale;
  for (size_t i = 0; i < centres.size(); ++i) {
    centre.factors.push_back(1);
    centre.offsets.push_back(-centres[i]);
    scale.factors.push_back(range / spreads[i]);
    scale.offsets.push_back(low);
  }
  return net.add("scaled", scale, {net.add("centred", centre, {by_feature(net, x, *this)})});
}

Flow Scaling::revert(Network& net, const Flow& x) const {
  Rescale back;
  for (size_t i = 0; i < centres.size(); ++i) {
    back.factors.push_back(spreads[i] / range);
    back.offsets.push_back(centres[i] - low * spreads[i] / range);
  }
  return net.add("in_label_units", back, {by_feature(net, x, *this)});
}

Normalizer Normalizer::read(Input& input) {
  const auto start = read_number<uint16_t>(input);
  if (start == kJavaObjectMagic)
    throw Unsupported("it is a serialised Java object, which weft never interprets", kCure);
  if (start != kMagic.size() || input.read_text(start, "its header") != kMagic)
    throw FormatError("it does not start with ", kMagic);
  if (const auto version = read_number<int32_t>(input); version != 1)
    throw Unsupported("its format has the version ", version, ", not 1");

  Normalizer normalizer = {read_string(input)};
  const std::string& type = normalizer.type;
  const bool is_multiple = type.starts_with("MULTI_");
  const std::string method = bare_name(type, "MULTI_");
  if (method == "standardize" || method == "min_max") {
    read_uniform(input, is_multiple, method == "min_max", normalizer);
  } else if (type == "MULTI_HYBRID") {
    read_hybrid(input, normalizer);
  } else if (type == "IMAGE_MIN_MAX") {
    normalizer.inputs[0] = read_pixel_scaling(input);
  } else if (type == "IMAGE_VGG16") {
    normalizer.inputs[0] = {{123.68, 116.779, 103.939}, {1, 1, 1}};
  } else {
    throw Unsupported("weft has nothing for the normalizer ",
                      type == "CUSTOM" ? read_string(input) : type, kCure);
  }
  input.require_end("the normalizer");
  return normalizer;
}

}  // namespace weft::internal::dl4j
