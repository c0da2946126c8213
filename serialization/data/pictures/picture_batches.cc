#include <algorithm>
#include <deque>
#include <exception>

#include "weft/core/system/threads.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/pictures/picture_encoder.h"
#include "weft/serialization/data/pictures/picture_files.h"

namespace weft::internal {
namespace {

constexpr int64_t kUsualBatch = 32;
/// Each thread holds a whole decoded photograph.
constexpr int64_t kMostDecoders = 8;

class PictureBatches final : public BatchReader {
 public:
  explicit PictureBatches(ReadRequest request)
      : request_(std::move(request)),
        encoder_(about_file(request_.paths[0], [&] { return PictureEncoder(request_.graph); })),
        batch_size_(request_.batch_size(encoder_.has_fixed_size() ? kUsualBatch : 1)) {
    for (size_t index = 0; index < request_.paths.size(); ++index) {
      run_or_skip(request_.options.on_skip, [&] { add(index); });
    }
  }

  std::optional<int64_t> size() const override { return size_; }

  std::optional<InputBatch> next() override {
    InputBatch batch;
    std::vector<Canvas> canvases;
    while (std::ssize(canvases) < batch_size_ && (!ready_.empty() || !waiting_.empty())) {
      if (ready_.empty()) {
        prepare_more();
        continue;
      }
      const Canvas& canvas = ready_.front().canvas;
      if (!canvases.empty() && !ready_.front().failure &&
          (canvas.height != canvases[0].height || canvas.width != canvases[0].width)) {
        break;
      }
      Prepared picture = std::move(ready_.front());
      ready_.pop_front();
      run_or_skip(request_.options.on_skip, [&] {
        if (picture.failure) std::rethrow_exception(picture.failure);
        canvases.push_back(std::move(picture.canvas));
        batch.ids.push_back(std::move(picture.id));
      });
    }
    if (canvases.empty()) return std::nullopt;
    batch.inputs.set(encoder_.input().name, encoder_.encode(canvases, Random(0)));
    return batch;
  }

 private:
  /// A picture's file, or an IDX file of many.
  struct Waiting {
    std::string name;
    std::unique_ptr<ArrayStream> array;
    int64_t next_row = 0;
  };
  struct Prepared {
    std::string id;
    Canvas canvas;
    std::exception_ptr failure;
  };

  void add(size_t index) {
    const std::filesystem::path& path = request_.paths[index];
    if (is_folder(path)) {
      const std::vector<std::filesystem::path> found = find_pictures(path);
      if (found.empty()) throw FormatError(path, ": the folder holds no picture");
      for (const std::filesystem::path& file : found) waiting_.push_back({file});
      size_ += std::ssize(found);
    } else if (is_idx_file(path)) {
      auto array = std::make_unique<ArrayStream>(open_idx_file(path));
      size_ += array->shape()[0];
      waiting_.push_back({request_.id_prefix(index), std::move(array)});
    } else {
      waiting_.push_back({path});
      ++size_;
    }
  }

  void prepare_more() {
    if (waiting_.front().array) {
      Waiting idx = std::move(waiting_.front());
      waiting_.pop_front();
      run_or_skip(request_.options.on_skip, [&] { prepare_rows(std::move(idx)); });
      return;
    }
    // Pictures that keep their own size may each be as large as a batch of others.
    const int64_t most = encoder_.has_fixed_size() ? kUsualBatch : kMostDecoders;
    while (std::ssize(ready_) < most && !waiting_.empty() && !waiting_.front().array) {
      ready_.push_back({std::move(waiting_.front().name)});
      waiting_.pop_front();
    }
    const int64_t count = std::ssize(ready_);
    const int64_t grain = std::max<int64_t>(count / kMostDecoders, 1);
    parallel_for(count, grain, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        try {
          ready_[index].canvas = encoder_.prepare(ready_[index].id);
        } catch (const Error&) {
          ready_[index].failure = std::current_exception();
        }
      }
    });
  }

  void prepare_rows(Waiting idx) {
    const Tensor pictures = idx.array->read_rows(kUsualBatch);
    for (int64_t row = 0; row < pictures.shape()[0]; ++row) {
      const auto prepare = [&] { return encoder_.prepare_grey(pictures.rows(row, row + 1)); };
      ready_.push_back(
          {join_text(idx.name, idx.next_row++), about_file(idx.array->place(), prepare)});
    }
    if (idx.next_row < idx.array->shape()[0]) waiting_.push_front(std::move(idx));
  }

  ReadRequest request_;
  PictureEncoder encoder_;
  int64_t batch_size_;
  int64_t size_ = 0;
  std::deque<Waiting> waiting_;
  std::deque<Prepared> ready_;
};

}  // namespace

std::unique_ptr<BatchReader> read_pictures(ReadRequest request) {
  return std::make_unique<PictureBatches>(std::move(request));
}

}  // namespace weft::internal
