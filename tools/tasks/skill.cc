#include "weft/tools/tasks/skill.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <tuple>

#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/measuring.h"
#include "weft/tools/tasks/sampling.h"

namespace weft::tasks {
namespace {

constexpr int64_t kSampledPictures = 96;

/// Some of the examples, spread evenly.
class Sample final : public ExampleSource {
 public:
  Sample(const ExampleSource& all, int64_t most) : all_(all), size_(std::min(all.size(), most)) {}

  int64_t size() const override { return size_; }
  std::string id(int64_t row) const override { return all_.id(place(row)); }
  Batch read(std::span<const int64_t> rows, const Random& random) const override {
    std::vector<int64_t> places(rows.size());
    std::ranges::transform(rows, places.begin(), [&](int64_t row) { return place(row); });
    return all_.read(places, random);
  }

 private:
  int64_t place(int64_t row) const { return row * all_.size() / size_; }

  const ExampleSource& all_;
  int64_t size_;
};

double skill_of(int64_t hits, int64_t commonest, int64_t examples) {
  return commonest == examples
             ? 0
             : static_cast<double>(hits - commonest) / static_cast<double>(examples - commonest);
}

/// Gives each predicted class the name that it most often has, and counts those examples.
int64_t match_names(const Findings& findings, std::vector<std::string>& names) {
  std::vector<std::tuple<int64_t, size_t, size_t>> cells;
  for (size_t labelled = 0; labelled < findings.confusion.size(); ++labelled) {
    for (size_t predicted = 0; predicted < findings.confusion.size(); ++predicted)
      cells.emplace_back(findings.confusion[labelled][predicted], labelled, predicted);
  }
  std::ranges::sort(cells, std::greater());
  const std::vector<std::string> before = names;
  std::vector<bool> is_given(findings.parts.size());
  std::vector<bool> is_named(findings.parts.size());
  int64_t hits = 0;
  for (const auto& [count, labelled, predicted] : cells) {
    if (is_given[labelled] || is_named[predicted]) continue;
    is_given[labelled] = is_named[predicted] = true;
    names.at(std::ranges::find(before, findings.parts[predicted].name) - before.begin()) =
        findings.parts[labelled].name;
    hits += count;
  }
  return hits;
}

}  // namespace

Skill measure_skill(const ComputationGraph& graph, const Examples& examples, bool may_reorder) {
  constexpr double kPlainGain = 0.2;
  const std::unique_ptr<ExampleSource> source = examples.source(graph);
  const Sample sample(*source, examples.kind() == DataKind::Pictures ? kSampledPictures : 1024);
  const Findings findings = measure(graph, examples, sample, {}).outputs[0];
  if (findings.task == Task::Regression) return {findings.value("r_squared")};
  int64_t commonest = 0;
  for (const Findings::Part& part : findings.parts) commonest = std::max(commonest, part.examples);
  const int64_t hits =
      std::llround(findings.value("accuracy") * static_cast<double>(findings.examples));
  Skill given = {skill_of(hits, commonest, findings.examples), graph.metadata().class_names};
  if (!may_reorder) return given;
  Skill matched = given;
  matched.value =
      skill_of(match_names(findings, matched.class_names), commonest, findings.examples);
  return matched.value > std::max(given.value, kPlainGain) + kPlainGain ? matched : given;
}

Features sample_features(const ComputationGraph& graph, const std::string& tensor,
                         const ImagePreprocessing& image, const Examples& examples, int64_t most) {
  // The examples are read for a stand-in that has a score for each of their classes.
  const NamedType& input = graph.inputs()[0];
  GraphBuilder g;
  std::string x = g.input(input.name, input.type.sizes, input.type.dtype);
  x = g.add(x + ".scores", Reshape{{-1, 1}}, x);
  x = g.add(x + ".all", Merge{}, std::vector<std::string>(examples.class_names().size(), x));
  const Metadata metadata = {.class_names = examples.class_names(), .image = image};
  const Batch batch = read_sample(*examples.source(g.build({x}, {.metadata = metadata})), most);
  return {
      AnyBatchModel(graph.with_outputs({tensor}), {}).run(batch.inputs, true).outputs.at(tensor),
      batch.labels.begin()->tensor.to_vector<int64_t>()};
}

double separation_skill(const Features& sample) {
  const std::vector<int64_t>& labels = sample.classes;
  const std::vector<float> features = sample.values.to_vector<float>();
  const size_t width = features.size() / labels.size();
  std::map<int64_t, std::pair<int64_t, std::vector<double>>> sums;
  for (size_t row = 0; row < labels.size(); ++row) {
    auto& [count, sum] = sums[labels[row]];
    sum.resize(width);
    for (size_t i = 0; i < width; ++i) sum[i] += features[row * width + i];
    ++count;
  }
  int64_t hits = 0;
  int64_t commonest = 0;
  for (size_t row = 0; row < labels.size(); ++row) {
    std::pair<double, int64_t> nearest = {HUGE_VAL, -1};
    for (const auto& [label, total] : sums) {
      // The example is left out of its own class's mean.
      const int own = label == labels[row] ? 1 : 0;
      double distance = total.first == own ? HUGE_VAL : 0;
      for (size_t i = 0; i < width && total.first > own; ++i) {
        const double feature = features[row * width + i];
        distance += std::pow(
            feature - (total.second[i] - own * feature) / static_cast<double>(total.first - own),
            2);
      }
      nearest = std::min(nearest, {distance, label});
      commonest = std::max(commonest, total.first);
    }
    hits += nearest.second == labels[row] ? 1 : 0;
  }
  return skill_of(hits, commonest, std::ssize(labels));
}

}  // namespace weft::tasks
