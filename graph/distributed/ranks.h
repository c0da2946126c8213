// Ranks: the processes of a job, and how they stay in step when one of them fails.
//
// Every exchange begins with a meeting, at which each rank says where in the program it is. All
// meetings have the same form, so any two match: a rank that has failed or ended simply goes to one
// and says so, and the others learn of it at their next, wherever that is. Hence nobody waits for a
// rank that will not come.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "weft/graph/distributed/transport.h"

namespace weft::internal {

/// The part of a batch that one rank works on.
struct Share {
  bool is_empty() const { return total > 0 && rows.empty(); }

  /// The examples' numbers.
  std::span<const int64_t> rows;
  /// The position of the first in the batch, and the size of the batch.
  int64_t first = 0;
  int64_t total = 0;
};

/// It starts as a single rank, for which every exchange is trivial. One thread at a time.
class Ranks {
 public:
  using Patience = std::optional<std::chrono::milliseconds>;

  void connect(std::unique_ptr<Transport> transport);
  bool is_connected() const { return transport_ != nullptr; }
  int rank() const { return is_connected() ? transport_->rank() : 0; }
  int size() const { return is_connected() ? transport_->size() : 1; }

  /// The shares follow one another, and the first ones are longer by one row at most.
  Share share_of(std::span<const int64_t> batch) const;

  /// If `body` throws on any rank, this throws on all: an Error of the same kind, which names the
  /// lowest such rank unless all have the same message. A rank that has failed and runs out of
  /// `patience` for the others throws alone, and can then only `leave`.
  void together(const std::function<void()>& body, Patience patience = {});
  bool has_given_up() const { return has_given_up_; }

  // These are for the body of `together`. `place` is a few words, such as "a training step".

  void meet(std::string_view place) { maximum(place, 0); }
  int64_t maximum(std::string_view place, int64_t value);
  /// Each rank's text.
  std::vector<std::string> gather(std::string_view place, std::string_view text);
  /// Every rank gets the same bits.
  std::vector<double> sum(std::string_view place, const std::vector<double>& values);
  /// Throws InvalidArgument, quoting the first line in which a rank differs from rank 0.
  void require_same(std::string_view place, const std::vector<std::string>& lines);

  /// For bulk data, straight after a meeting. Nothing may throw before all of it has been started.
  Transport& transport() { return *transport_; }
  /// Waits for all that has been started.
  void finish();

  /// Calls `write` on rank 0. Other ranks that come here wait until it has, so they can then read
  /// the file, but rank 0 does not wait for them, so they need not come.
  void write_on_first_rank(const std::function<void()>& write);

  /// At the end of the program. A failing status ends the other ranks, unless they are ending too.
  void leave(int status);

 private:
  /// What a rank says at a meeting.
  struct Word {
    std::string place;
    int64_t value = 0;
    std::string text;
  };
  /// What rank 0 tells those who wait for it to write.
  enum class News : uint8_t { Written, Failed, AtMeeting };

  /// Each rank's word. Empty if patience ran out.
  std::vector<Word> exchange(const Word& own, Patience patience = {});
  /// The same, but it throws if a rank has failed or is somewhere else.
  std::vector<Word> hold_meeting(const Word& own);
  bool wait_for_others(Patience patience);
  [[noreturn]] void share_failure(Patience patience);
  void announce(News news);
  int64_t receive_notice();

  std::unique_ptr<Transport> transport_;
  /// A gather that was given up on goes on using these.
  std::string sent_;
  std::string received_;
  bool has_given_up_ = false;
  /// The last exception that all ranks threw.
  std::exception_ptr shared_failure_;
  int64_t meetings_ = 0;
  /// Sent by rank 0, or received by another.
  int64_t notices_ = 0;
  /// The one that last held a meeting.
  std::atomic<std::thread::id> thread_;
};

/// The ranks of this job, once `join_cluster` has connected them.
Ranks& world();

}  // namespace weft::internal
