// The tree ensembles of the domain ai.onnx.ml.
#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "weft/serialization/onnx/import/scores.h"

namespace weft::internal {
namespace {

using Integers = std::vector<int64_t>;

/// Whether a node takes its true branch for a feature that is below, equal, above or NaN.
std::array<bool, 4> outcomes_of(const std::string& mode) {
  static const std::map<std::string, std::array<bool, 4>> known = {
      {"BRANCH_LEQ", {true, true, false, false}}, {"BRANCH_LT", {true, false, false, false}},
      {"BRANCH_GTE", {false, true, true, false}}, {"BRANCH_GT", {false, false, true, false}},
      {"BRANCH_EQ", {false, true, false, false}}, {"BRANCH_NEQ", {true, false, true, true}}};
  if (!known.contains(mode)) throw Unsupported("the mode '", mode, "' is not supported");
  return known.at(mode);
}

class Ensemble {
 public:
  explicit Ensemble(Call& call) : call_(call), x_(feature_rows(call)) {
    call.ignore("nodes_hitrates");
    call.ignore("nodes_hitrates_as_tensor");
    const Integers& trees = call.integers("nodes_treeids");
    const Integers ids = column("nodes_nodeids", trees.size());
    for (size_t i = 0; i < trees.size(); ++i) {
      if (!positions_.emplace(std::pair(trees[i], ids[i]), i).second)
        throw InvalidArgument("tree ", trees[i], " has the node ", ids[i], " twice");
    }
    link(trees);
  }

  /// [rows, trees, columns], from the attributes that start with `prefix`. With `is_one_column`,
  /// their ids do not count.
  Value leaf_values(const std::string& prefix, int64_t columns, bool is_one_column = false) {
    constexpr int64_t kMostValues = 1 << 28;
    const int64_t nodes = std::ssize(features_);
    if (columns < 1 || columns > kMostValues / std::max<int64_t>(nodes, 1))
      throw Unsupported(nodes, " nodes cannot have ", columns, " values each");
    const std::vector<double> weights = read_reals(call_, prefix + "_weights");
    const Integers trees = column(prefix + "_treeids", weights.size());
    const Integers leaves = column(prefix + "_nodeids", weights.size());
    const Integers ids = column(prefix + "_ids", weights.size());
    std::vector<double> table(nodes * columns);
    for (size_t i = 0; i < weights.size(); ++i) {
      const int64_t id = is_one_column ? 0 : ids[i];
      if (id < 0 || id >= columns) throw InvalidArgument(prefix, "_ids holds ", id);
      table[position(trees[i], leaves[i]) * columns + id] += weights[i];
    }
    return take(reshape(real_vector(x_, table), {nodes, columns}), find_leaves(), 0);
  }

 private:
  Integers column(const std::string& name, size_t size) {
    Integers list = call_.get_or(name, Integers());
    if (list.size() != size)
      throw InvalidArgument(name, " has ", list.size(), " entries, not ", size);
    return list;
  }

  int64_t position(int64_t tree, int64_t node) const {
    const auto found = positions_.find({tree, node});
    if (found == positions_.end()) throw InvalidArgument("tree ", tree, " has no node ", node);
    return found->second;
  }

  void link(const Integers& trees) {
    const auto& modes = call_.get<std::vector<std::string>>("nodes_modes");
    thresholds_ = read_reals(call_, "nodes_values");
    if (modes.size() != trees.size() || thresholds_.size() != trees.size())
      throw InvalidArgument("its lists of nodes differ in length");
    features_ = column("nodes_featureids", trees.size());
    const Integers if_true = column("nodes_truenodeids", trees.size());
    const Integers if_false = column("nodes_falsenodeids", trees.size());
    Integers tracks_missing = call_.get_or("nodes_missing_value_tracks_true", Integers());
    tracks_missing.resize(trees.size());
    for (size_t i = 0; i < trees.size(); ++i) {
      if (i == 0 || trees[i] != trees[i - 1]) roots_.push_back(static_cast<int64_t>(i));
      if (modes[i] == "LEAF") {
        features_[i] = 0;
        successors_.insert(successors_.end(), 4, static_cast<int64_t>(i));
        continue;
      }
      std::array<bool, 4> outcomes = outcomes_of(modes[i]);
      outcomes[3] |= tracks_missing[i] != 0;
      for (const bool is_true : outcomes)
        successors_.push_back(position(trees[i], is_true ? if_true[i] : if_false[i]));
    }
    if (std::ranges::adjacent_find(trees, std::greater<>()) != trees.end())
      throw Unsupported("its nodes are not listed tree by tree");
  }

  /// The longest path from a root.
  int64_t depth() const {
    constexpr int64_t kDeepest = 4096;
    int64_t steps = -1;
    for (Integers level = roots_; !level.empty(); ++steps) {
      if (steps == kDeepest)
        throw InvalidArgument("a tree has a cycle, or is over ", kDeepest, " deep");
      Integers next;
      for (const int64_t node : level) {
        std::ranges::remove_copy(std::span(successors_).subspan(4 * node, 4),
                                 std::back_inserter(next), node);
      }
      std::ranges::sort(next);
      level.assign(next.begin(), std::ranges::unique(next).begin());
    }
    return steps;
  }

  Value find_leaves() const {
    const auto list = [&](const Integers& numbers) {
      return call_.constant(Tensor::of({std::ssize(numbers)}, numbers));
    };
    return emit("tree_leaves",
                {x_, list(features_), real_vector(x_, thresholds_),
                 call_.constant(Tensor::of({std::ssize(features_), 4}, successors_)), list(roots_)},
                {{"depth", depth()}});
  }

  Call& call_;
  Value x_;
  /// By the tree's and the node's id.
  std::map<std::pair<int64_t, int64_t>, int64_t> positions_;
  Integers features_;
  std::vector<double> thresholds_;
  Integers successors_;
  Integers roots_;
};

Value with_base(Value scores, const std::vector<double>& base) {
  return base.empty() ? scores : scores + real_vector(scores, base);
}

Outputs tree_regressor(Call& call) {
  const Value values = Ensemble(call).leaf_values("target", call.get_or<int64_t>("n_targets", 1));
  const std::string how = call.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"});
  if (how[0] == 'M' && values.fixed_size(2) > 1)
    throw Unsupported(how, " is supported for one target only");
  const Value scores = how == "SUM"       ? sum(values, {1})
                       : how == "AVERAGE" ? mean(values, {1})
                       : how == "MIN"     ? min(values, {1})
                                          : max(values, {1});
  return transformed(call, with_base(scores, read_reals(call, "base_values")));
}

Outputs tree_classifier(Call& call) {
  const Value labels = class_labels(call);
  const Integers& ids = call.integers("class_ids");
  // Two classes may have one score: the second's probability in a forest, and its logit if boosted.
  const bool has_one_score = labels.fixed_size(0) == 2 &&
                             std::ranges::adjacent_find(ids, std::not_equal_to<>()) == ids.end();
  std::vector<double> base = read_reals(call, "base_values");
  if (has_one_score && !base.empty()) base = {base.back()};
  Value scores =
      with_base(sum(Ensemble(call).leaf_values("class", has_one_score ? 1 : labels.fixed_size(0),
                                               has_one_score),
                    {1}),
                base);
  if (has_one_score) {
    const bool is_probability = call.get_or("post_transform", std::string("NONE")) == "NONE" &&
                                std::ranges::all_of(read_reals(call, "class_weights"),
                                                    [](double weight) { return weight >= 0; });
    scores = concatenate({(is_probability ? 1 : 0) - scores, scores}, 1);
  }
  return Values{best_label(labels, scores), transformed(call, scores)};
}

}  // namespace

Operators tree_operators() {
  return {{"ai.onnx.ml.TreeEnsembleClassifier", tree_classifier},
          {"ai.onnx.ml.TreeEnsembleRegressor", tree_regressor}};
}

}  // namespace weft::internal
