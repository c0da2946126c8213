// Results as arrays, joined along their first axis.
#include <algorithm>
#include <cmath>

#include "weft/serialization/data/arrays/npy_format.h"
#include "weft/serialization/io/output.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/results/writer.h"

namespace weft::tasks {
namespace {

/// The output with NaN in the rows that have no result.
Tensor with_gaps(const Tensor& output, const Results& results) {
  if (results.reasons.empty()) return output;
  if (!is_floating(output.dtype())) {
    const auto& [row, reason] = *results.reasons.begin();
    throw InvalidArgument("an array of ", output.dtype(), " cannot show that '",
                          (*results.ids)[row], "' has no result: ", reason);
  }
  Tensor copy = output.clone();
  const Tensor gap = Tensor::full(output.dtype(), output.shape().with_size(0, 1), NAN);
  for (const auto& [row, reason] : results.reasons) copy.rows(row, row + 1).copy_from(gap);
  return copy;
}

class NpyWriter final : public ResultWriter {
 public:
  explicit NpyWriter(std::ostream& out) : out_(out) {}

  void add(const Results& results) override {
    const NamedTensors::Entry& output = *results.outputs.begin();
    if (!results.ids) {
      out_ << internal::npy_header(output.tensor);
    } else if (!first_) {
      first_ = output.tensor;
      out_ << header();
    } else {
      with_context([&] { return join_text("the output '", output.name, "'"); },
                   [&] { require_joinable(*first_, output.tensor); });
    }
    if (results.ids) rows_ += std::ssize(*results.ids);
    out_ << internal::bytes_of(with_gaps(output.tensor, results).contiguous());
  }

  void finish() override {
    if (first_) out_.seekp(0) << header();
  }

 private:
  /// It has one length for any number of rows, so that the last can be written over the first.
  std::string header() const {
    constexpr size_t kLength = 384;
    constexpr size_t kLengthField = 8;
    const Shape shape = first_->shape().with_size(0, rows_);
    std::string text =
        internal::npy_header(Tensor::view(first_->dtype(), shape, Strides::filled(shape.rank(), 0),
                                          const_cast<void*>(first_->data())));
    text.insert(text.size() - 1, kLength - text.size(), ' ');
    constexpr size_t kRest = kLength - kLengthField - 2;
    text[kLengthField] = static_cast<char>(kRest % 256);
    text[kLengthField + 1] = static_cast<char>(kRest / 256);
    return text;
  }

  std::ostream& out_;
  std::optional<Tensor> first_;
  int64_t rows_ = 0;
};

class Collector final : public ResultWriter {
 public:
  Collector(Predictions& predictions, const Presentation& presentation)
      : predictions_(predictions), presentation_(presentation) {}

  void add(const Results& results) override {
    NamedTensors& batch = batches_.emplace_back();
    for (const auto& [name, tensor] : results.outputs) batch.set(name, with_gaps(tensor, results));
    if (!results.ids) return;
    for (const auto& [row, reason] : results.reasons)
      predictions_.reasons[std::ssize(predictions_.ids) + row] = reason;
    predictions_.ids.insert(predictions_.ids.end(), results.ids->begin(), results.ids->end());
    const auto& [name, scores] = *results.outputs.begin();
    const std::optional<Ranking>& ranking = presentation_.readings.at(name).ranking;
    if (!ranking) return;
    for (int64_t position = 0; const Choice& choice : ranking->rank(scores, *results.ids)) {
      if (position % ranking->top == 0) predictions_.classes.emplace_back();
      if (results.reason(position++ / ranking->top) != nullptr) continue;
      predictions_.classes.back().push_back(
          {ranking->name(choice.index), choice.index, choice.probability});
    }
  }

  void finish() override {
    for (const std::string& name : batches_[0].names()) {
      std::vector<Tensor> parts(batches_.size());
      std::ranges::transform(batches_, parts.begin(),
                             [&](const NamedTensors& batch) { return batch.at(name); });
      predictions_.outputs.set(name,
                               with_context([&] { return join_text("the output '", name, "'"); },
                                            [&] { return join_rows(parts); }));
    }
    batches_.clear();
  }

 private:
  Predictions& predictions_;
  const Presentation& presentation_;
  std::vector<NamedTensors> batches_;
};

}  // namespace

std::unique_ptr<ResultWriter> npy_writer(std::ostream& out) {
  return std::make_unique<NpyWriter>(out);
}

std::unique_ptr<ResultWriter> collector(Predictions& predictions,
                                        const Presentation& presentation) {
  return std::make_unique<Collector>(predictions, presentation);
}

}  // namespace weft::tasks
