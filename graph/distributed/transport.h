// Transport: the little that weft asks of MPI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace weft::internal {

struct Launch;

/// All ranks must start the same collective operations in the same order, on fewer than 2^31
/// elements. An operation's memory is in use until `advance` returns true. One thread at a time.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Gives every rank the sums of all ranks' values. It is not done in place, for which Open MPI
  /// has only an algorithm whose traffic grows with the number of ranks.
  virtual void start_sum(std::span<const float> own, float* sums) = 0;
  /// Fills `all` with each rank's bytes in turn.
  virtual void start_gather(std::span<const std::byte> own, void* all) = 0;
  /// Gives every rank the values of rank 0.
  virtual void start_broadcast(std::span<float> values) = 0;
  /// Moves on what has been started, which makes no progress otherwise. True if all is complete.
  virtual bool advance() = 0;

  /// From rank 0 to each of the others, which need not be waiting for it. Notices keep their order.
  virtual void send_notice(int64_t notice) = 0;
  virtual void start_receiving_notice(int64_t* notice) = 0;

  /// False if the program initialised MPI itself, or has finalised it.
  virtual bool is_ours_to_close() const = 0;
  virtual void close() = 0;
  /// Ends every rank.
  virtual void abort(int status) = 0;
};

/// The entry point of the module. The caller owns the result.
extern "C" Transport* weft_new_transport();

/// Loads the module from the folder of this library, and starts MPI. Throws Unsupported.
std::unique_ptr<Transport> open_transport(const Launch& launch);

}  // namespace weft::internal
