#include "weft/serialization/dl4j/training.h"

#include <map>

#include "weft/graph/vertices/dense.h"

namespace weft::internal::dl4j {
namespace {

/// The file gives the probability of keeping, and 0 for no dropout.
double rate_for(double keep) {
  if (keep < 0 || keep > 1) throw FormatError("its dropout keeps a share of ", keep);
  return keep == 0 ? 0 : 1 - keep;
}

/// By the names of both the classes and the older enumerators.
std::string loss_named(const std::string& name) {
  // clang-format off
  static const std::map<std::string, std::string> table = {
      {"mcxent", "cross-entropy"}, {"sparsemcxent", "cross-entropy"},
      {"negativeloglikelihood", "cross-entropy"},
      {"binaryxent", "binary"}, {"xent", "binary"},
      {"mse", "mse"}, {"l2", "mse"}, {"squared_loss", "mse"},
      {"mae", "mae"}, {"l1", "mae"}, {"mean_absolute_error", "mae"},
      {"kld", "kl-divergence"}, {"kl_divergence", "kl-divergence"},
      {"reconstruction_crossentropy", "kl-divergence"},
      {"cosineproximity", "cosine"}, {"cosine_proximity", "cosine"},
      {"hinge", "hinge"}, {"squaredhinge", "squared-hinge"}, {"squared_hinge", "squared-hinge"},
      {"msle", "msle"}, {"mean_squared_logarithmic_error", "msle"},
      {"mape", "mape"}, {"mean_absolute_percentage_error", "mape"},
      {"poisson", "poisson"}, {"wasserstein", "wasserstein"}};
  // clang-format on
  const auto found = table.find(bare_name(name, "Loss"));
  return found == table.end() ? name : found->second;
}

}  // namespace

InputDropout InputDropout::read(const Setting& layer, Reading& reading) {
  const Setting* dropout = layer.find("idropout");
  if (dropout == nullptr) {
    // Old files write an unset number as the text "NaN".
    const Setting* keep = layer.find("dropOut");
    const double rate = keep == nullptr || keep->is_text() ? 0 : rate_for(layer.real("dropOut"));
    if (rate == 0 || !reading.drops_connections) return {rate};
    reading.left_behind.insert("weight noise");
    return {};
  }
  const Instance instance(*dropout);
  const bool is_spatial = instance.type == "SpatialDropout";
  const Setting* keep = instance.fields.find("p");
  if (instance.type != "Dropout" && !is_spatial) {
    reading.left_behind.insert(instance.type);
  } else if (keep == nullptr || keep->is_text() || instance.fields.find("pschedule") != nullptr) {
    reading.left_behind.insert("dropout on a schedule");
  } else {
    return {rate_for(instance.fields.real("p")), is_spatial};
  }
  return {};
}

Flow InputDropout::apply(Network& net, const Flow& x) const {
  return rate == 0 ? x : net.add("dropout", Dropout{rate, whole_channels}, {x});
}

std::string read_loss(const Setting& layer) {
  const Setting* function = layer.find("lossFn");
  if (function == nullptr) return loss_named(layer.text("lossFunction", ""));
  const Instance instance(*function);
  if (instance.fields.find("weights") != nullptr) return "a weighted " + instance.type;
  return loss_named(instance.type);
}

std::string suit_loss(const std::string& loss, Activation squash) {
  const bool is_softmax = squash == Activation::Softmax;
  if (loss == "cross-entropy" && !is_softmax) return "log-likelihood";
  if (loss == "kl-divergence" && !is_softmax) return "LossKLD without a softmax";
  if (loss != "binary" || squash == Activation::Sigmoid) return loss;
  // LossBinaryXENT itself makes this exception.
  return is_softmax ? "cross-entropy" : "LossBinaryXENT without a sigmoid";
}

}  // namespace weft::internal::dl4j
