#include <algorithm>

#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/text/text_files.h"

namespace weft::internal {
namespace {

class TextBatches final : public BatchReader {
 public:
  explicit TextBatches(ReadRequest request)
      : request_(std::move(request)),
        encoder_(request_.graph, request_.options.text),
        takes_pairs_(request_.graph.metadata().text->columns.size() == 2) {
    open_next_file();
  }

  std::optional<int64_t> size() const override { return std::nullopt; }

  std::optional<InputBatch> next() override {
    // Long texts come in smaller batches, since all are padded to the longest.
    constexpr int64_t kMostElements = int64_t{1} << 21;
    InputBatch batch;
    std::vector<EncodedText> texts;
    for (int64_t longest = 0; records_ && std::ssize(texts) < request_.batch_size(32) &&
                              std::ssize(texts) * longest < kMostElements;) {
      run_or_skip<BadRow>(request_.options.on_skip, [&] {
        const std::optional<TextRecord> record = records_->next();
        if (!record) return open_next_file();
        texts.push_back(encode(*record, batch));
        longest = std::max(longest, batch.lengths.emplace_back(encoder_.length_of(texts.back())));
        batch.ids.push_back(request_.options.id_column.empty()
                                ? request_.id_prefix(next_path_ - 1) + record->id
                                : record->id);
      });
    }
    if (!records_) report_cuts(std::exchange(cuts_, 0), encoder_.max_tokens());
    if (texts.empty()) return std::nullopt;
    batch.inputs = encoder_.inputs(texts);
    return batch;
  }

 private:
  void open_next_file() {
    records_.reset();
    while (!records_ && next_path_ < request_.paths.size()) {
      run_or_skip(request_.paths.size() > 1 ? request_.options.on_skip : nullptr, [&] {
        records_ = open_texts(request_.paths[next_path_++], request_.graph, request_.options);
      });
    }
  }

  EncodedText encode(const TextRecord& record, InputBatch& batch) {
    if (takes_pairs_ && record.texts.size() == 1)
      throw InvalidArgument(
          record.place, ": the model was trained on pairs of texts; name two columns with `.text`");
    std::string reason = "the text is empty";
    try {
      EncodedText encoded = encode_record(encoder_, record);
      cuts_ += encoded.was_cut ? 1 : 0;
      if (!encoded.ids.empty()) return encoded;
    } catch (const InvalidArgument& error) {
      reason = error.what();
    }
    if (!request_.options.gives_reasons) throw BadRow(record.place, ": ", reason);
    batch.reasons[std::ssize(batch.ids)] = reason;
    return {};
  }

  ReadRequest request_;
  TextEncoder encoder_;
  bool takes_pairs_;
  size_t next_path_ = 0;
  std::unique_ptr<TextRecords> records_;
  int64_t cuts_ = 0;
};

}  // namespace

std::unique_ptr<BatchReader> read_texts(ReadRequest request) {
  return std::make_unique<TextBatches>(std::move(request));
}

}  // namespace weft::internal
