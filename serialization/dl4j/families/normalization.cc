// Batch and local response normalisation. Neither applies the activation that its settings name.
#include "weft/graph/vertices/normalization.h"

#include <cmath>
#include <limits>

#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {
namespace {

Tensor variance_of_log_deviation(const Tensor& logarithms) {
  Tensor variance = logarithms.clone();
  for (float& value : variance.mutable_values<float>())
    value = static_cast<float>(std::pow(10.0, 2.0 * value));
  return variance;
}

Step read_batch_norm(const Instance& layer, Reading& reading) {
  const Setting& fields = layer.fields;
  const Shape shape = {fields.count("nout")};
  const bool is_locked = fields.flag("lockGammaBeta", false);
  const auto learned = [&] {
    return is_locked ? std::nullopt : std::optional(reading.parameters.claim(shape));
  };
  const std::optional<Block> gamma = learned();
  const std::optional<Block> beta = learned();
  const Block mean = reading.parameters.claim(shape);
  const Block spread = reading.parameters.claim(shape);
  const double fixed_gamma = fields.real("gamma", 1);
  const double fixed_beta = fields.real("beta", 0);
  const bool is_logarithm = fields.flag("useLogStd", false);
  const bool features_last = read_format(fields, 4).features_last;
  const double epsilon = fields.real("eps", 1e-5);
  const BatchNorm norm = {.momentum = 1 - fields.real("decay", 0.9),
                          .epsilon = epsilon == 0 ? std::numeric_limits<float>::min() : epsilon};

  const auto demand = [=](const Demand& of_result) {
    return Demand{of_result.format, shape[0], of_result.extents};
  };
  return {
      demand, [=](Network& net, const Flow& given) {
        // Its format speaks of images. Other arrays have their features where the layer before
        // left them, or else on axis 1.
        Flow x = given;
        const int rank = net.rank(x);
        if (rank == 4 || (rank > 2 && net.type(x)[rank == 3 ? 2 : 1] != shape[0]))
          x = net.as(Format{rank, rank == 4 ? features_last : rank == 5}, x);
        const Weights weights = {
            {"weight", gamma ? net[*gamma] : Tensor::full(DType::F32, shape, fixed_gamma)},
            {"bias", beta ? net[*beta] : Tensor::full(DType::F32, shape, fixed_beta)},
            {"running_mean", net[mean]},
            {"running_var", is_logarithm ? variance_of_log_deviation(net[spread]) : net[spread]}};
        const auto add = [&] {
          return net.add("norm", norm, {net.with_features(x, shape[0])}, weights);
        };
        return is_locked ? net.frozen(add) : add();
      }};
}

/// It sums over n / 2 channels on either side, where weft's takes their mean.
Step read_response_norm(const Instance& layer, Reading&) {
  const Setting& fields = layer.fields;
  const int64_t size = fields.count("n") / 2 * 2 + 1;
  const LocalResponseNorm norm = {size, fields.real("alpha") * static_cast<double>(size),
                                  fields.real("beta"), fields.real("k")};
  return spatial_step("norm", norm, read_format(fields, 4));
}

}  // namespace

Readers normalization_readers() {
  return {{"BatchNormalization", read_batch_norm},
          {"batchNormalization", read_batch_norm},
          {"LocalResponseNormalization", read_response_norm},
          {"localResponseNormalization", read_response_norm}};
}

}  // namespace weft::internal::dl4j
