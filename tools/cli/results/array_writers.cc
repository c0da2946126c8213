// Results as arrays, joined along their first axis.
#include <algorithm>

#include "tools/cli/models/batching.h"
#include "tools/cli/results/writer.h"
#include "weft/serialization/data/arrays/npy_format.h"
#include "weft/serialization/io/output.h"

namespace weft::cli {
namespace {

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
    out_ << internal::bytes_of(output.tensor.contiguous());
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

}  // namespace

std::unique_ptr<ResultWriter> npy_writer(std::ostream& out) {
  return std::make_unique<NpyWriter>(out);
}

void ResultCollector::finish() {
  NamedTensors joined;
  for (const std::string& name : batches_[0].names()) {
    std::vector<Tensor> parts(batches_.size());
    std::ranges::transform(batches_, parts.begin(),
                           [&](const NamedTensors& batch) { return batch.at(name); });
    joined.set(name, with_context([&] { return join_text("the output '", name, "'"); },
                                  [&] { return join_rows(parts); }));
  }
  batches_ = {joined};
}

}  // namespace weft::cli
