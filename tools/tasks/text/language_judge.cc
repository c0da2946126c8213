#include "weft/tools/tasks/text/language_judge.h"

#include <algorithm>
#include <cmath>

namespace weft::tasks {
namespace {

class LanguageJudge final : public Judge {
 public:
  void add(const Tensor& output, const Tensor& labels,
           const std::optional<Tensor>& /*mask*/) override {
    const Tensor floats = output.cast(DType::F32).contiguous();
    const auto width = static_cast<size_t>(output.shape()[-1]);
    for (size_t step = 0; const int64_t label : labels.to_vector<int64_t>()) {
      const std::span<const float> scores = floats.values<float>().subspan(width * step++, width);
      if (label < 0) continue;
      if (label >= std::ssize(scores))
        throw OutOfRange("the token ", label, " is not among the model's ", width);
      const auto best = std::ranges::max_element(scores);
      double total = 0;
      for (const float score : scores) total += std::exp(score - *best);
      surprise_ += std::log(total) + *best - scores[label];
      hits_ += best - scores.begin() == label ? 1 : 0;
      ++tokens_;
    }
  }

  void conclude(const ExampleSource& data, Findings& findings) override {
    findings.examples = data.size();
    findings.measures = {{"perplexity", "perplexity", std::exp(surprise_ / tokens_)},
                         {"loss", "loss per token", surprise_ / tokens_},
                         {"accuracy", "accuracy", hits_ / tokens_, true}};
  }

 private:
  double surprise_ = 0;
  double hits_ = 0;
  double tokens_ = 0;
};

}  // namespace

std::unique_ptr<Judge> language_judge() { return std::make_unique<LanguageJudge>(); }

}  // namespace weft::tasks
