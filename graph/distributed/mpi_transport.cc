// The module libweft_mpi.so, which is all of weft that links MPI. MPI's default error handler ends
// the job, so no call's result is checked.
#include <deque>
#include <vector>

#include <mpi.h>

#include "weft/graph/distributed/transport.h"

namespace weft::internal {
namespace {

constexpr int kNoticeTag = 1;

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int is_initialized = 0;
    MPI_Initialized(&is_initialized);
    owns_mpi_ = is_initialized == 0;
    if (int provided = 0; owns_mpi_)
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    // A copy, so that weft's messages never meet the program's own.
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void start_sum(std::span<const float> own, float* sums) override {
    MPI_Iallreduce(own.data(), sums, count(own), MPI_FLOAT, MPI_SUM, ranks_, new_request());
  }

  void start_gather(std::span<const std::byte> own, void* all) override {
    MPI_Iallgather(own.data(), count(own), MPI_BYTE, all, count(own), MPI_BYTE, ranks_,
                   new_request());
  }

  void start_broadcast(std::span<float> values) override {
    MPI_Ibcast(values.data(), count(values), MPI_FLOAT, 0, ranks_, new_request());
  }

  bool advance() override {
    if (requests_.empty()) return true;
    int are_done = 0;
    MPI_Testall(count(requests_), requests_.data(), &are_done, MPI_STATUSES_IGNORE);
    if (are_done != 0) requests_.clear();
    return are_done != 0;
  }

  void send_notice(int64_t notice) override {
    // The others may never ask for it, so rank 0 cannot wait, and MPI need not buffer it.
    while (!notices_.empty() && notices_.front().is_sent()) notices_.pop_front();
    for (int other = 1; other < size_; ++other) {
      Notice& sent = notices_.emplace_back(Notice{notice});
      MPI_Isend(&sent.value, 1, MPI_INT64_T, other, kNoticeTag, ranks_, &sent.request);
    }
  }

  void start_receiving_notice(int64_t* notice) override {
    MPI_Irecv(notice, 1, MPI_INT64_T, 0, kNoticeTag, ranks_, new_request());
  }

  bool is_ours_to_close() const override {
    int is_finalized = 0;
    MPI_Finalized(&is_finalized);
    return owns_mpi_ && is_finalized == 0;
  }

  void close() override {
    for (Notice& notice : notices_) {
      if (!notice.is_sent()) MPI_Request_free(&notice.request);
    }
    MPI_Comm_free(&ranks_);
    MPI_Finalize();
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  struct Notice {
    bool is_sent() {
      int is_done = 0;
      MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
      return is_done != 0;
    }

    int64_t value = 0;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static int count(const auto& elements) { return static_cast<int>(elements.size()); }
  MPI_Request* new_request() { return &requests_.emplace_back(); }

  bool owns_mpi_ = false;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::vector<MPI_Request> requests_;
  /// MPI reads each until it is sent.
  std::deque<Notice> notices_;
};

}  // namespace

extern "C" Transport* weft_new_transport() { return new MpiTransport; }

}  // namespace weft::internal
