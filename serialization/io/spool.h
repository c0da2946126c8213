// Bytes that are written once and then read in any order, in bounded memory.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace weft::internal {

/// Keeps them in memory up to a limit, and past it in a temporary file that has no name.
class Spool {
 public:
  explicit Spool(int64_t most_in_memory = int64_t{64} << 20);

  void append(std::string_view bytes);
  /// Safe from any number of threads.
  void read(int64_t offset, int64_t count, void* destination) const;

  int64_t size() const { return bytes_in_file_ + std::ssize(tail_); }
  bool is_in_memory() const { return !file_; }

 private:
  void move_tail_to_file();

  int64_t most_in_memory_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int64_t bytes_in_file_ = 0;
  std::string tail_;
};

}  // namespace weft::internal
