// Connection: a client's socket, which must keep up.
//
// A limit on each read would let a client hold a thread for ever, by sending a byte now and then.
// Here all the waiting for one message counts together.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include <sys/types.h>

namespace weft::server {

using Seconds = std::chrono::duration<double>;

class Connection {
 public:
  enum class Fault : unsigned char { None, TooSlow, LongHeaders };

  /// It closes the socket. `patience` is how long a message may take, beside a second for each 64
  /// KiB that has passed, and also the longest pause.
  Connection(int socket, Seconds patience);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Waits for the start of a request, but only briefly once `stopping` can be read.
  bool await_request(int stopping);
  /// The headers have arrived.
  void expect_body() { header_room_ = -1; }
  /// Nothing more is read.
  void end_reading() { is_reading_ = false; }
  /// Reads on for a moment, since to close with unread bytes could destroy the last reply.
  void linger();

  /// Both give -1 after a fault.
  ssize_t read(char* bytes, size_t size);
  ssize_t write(const char* bytes, size_t size);
  /// Writes at once or not at all, also after a fault.
  void say_last(std::string_view bytes) const;

  int socket() const { return socket_; }
  Fault fault() const { return fault_; }
  bool is_reading() const { return is_reading_; }
  bool has_hung_up() const;

 private:
  bool wait(short event, Seconds& allowance);

  int socket_;
  Seconds patience_;
  Seconds to_read_{};
  Seconds to_write_{};
  std::string buffer_;
  size_t taken_ = 0;
  /// Negative in the body.
  ssize_t header_room_ = 0;
  bool is_reading_ = true;
  bool is_new_ = true;
  Fault fault_ = Fault::None;
};

}  // namespace weft::server
