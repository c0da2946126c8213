#include "tools/server/http/connection.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace weft::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kBufferBytes = 1 << 16;
constexpr ssize_t kMostHeaderBytes = 1 << 16;
constexpr Seconds kTimeForByte(1.0 / (1 << 16));
constexpr Seconds kIdleTime(75);
/// A request may be on its way when the server stops.
constexpr Seconds kLastCall(0.25);

bool poll_for(pollfd* watched, nfds_t count, Seconds time) {
  const auto end = Clock::now() + time;
  int ready = 0;
  do {
    ready =
        ::poll(watched, count,
               static_cast<int>(std::clamp(Seconds(end - Clock::now()).count() * 1000, 0.0, 1e9)));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

}  // namespace

Connection::Connection(int socket, Seconds patience) : socket_(socket), patience_(patience) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Connection::~Connection() { ::close(socket_); }

bool Connection::await_request(int stopping) {
  to_read_ = to_write_ = patience_;
  header_room_ = kMostHeaderBytes;
  if (taken_ < buffer_.size()) return true;
  pollfd watched[] = {{socket_, POLLIN, 0}, {stopping, POLLIN, 0}};
  return poll_for(watched, 2, std::exchange(is_new_, false) ? patience_ : kIdleTime) &&
         poll_for(watched, 1, kLastCall);
}

void Connection::linger() {
  ::shutdown(socket_, SHUT_WR);
  const auto end = Clock::now() + Seconds(2);
  buffer_.resize(kBufferBytes);
  for (pollfd watched = {socket_, POLLIN, 0};
       Clock::now() < end && poll_for(&watched, 1, kLastCall);) {
    if (::recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT) <= 0) return;
  }
}

bool Connection::wait(short event, Seconds& allowance) {
  const Clock::time_point start = Clock::now();
  pollfd watched = {socket_, event, 0};
  const bool is_ready = poll_for(&watched, 1, std::min(allowance, patience_));
  allowance -= Clock::now() - start;
  if (!is_ready) fault_ = Fault::TooSlow;
  return is_ready;
}

ssize_t Connection::read(char* bytes, size_t size) {
  if (header_room_ == 0) fault_ = Fault::LongHeaders;
  if (fault_ != Fault::None || !is_reading_) return -1;
  if (taken_ == buffer_.size()) {
    if (!wait(POLLIN, to_read_)) return -1;
    buffer_.resize(kBufferBytes);
    const ssize_t count = ::recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    buffer_.resize(std::max<ssize_t>(count, taken_ = 0));
    if (count <= 0) return count;
    to_read_ += count * kTimeForByte;
  }
  const size_t count =
      buffer_.copy(bytes, header_room_ > 0 ? std::min<size_t>(size, header_room_) : size, taken_);
  taken_ += count;
  if (header_room_ > 0) header_room_ -= static_cast<ssize_t>(count);
  return static_cast<ssize_t>(count);
}

ssize_t Connection::write(const char* bytes, size_t size) {
  for (size_t sent = 0; sent < size;) {
    if (fault_ != Fault::None) return -1;
    const ssize_t count = ::send(socket_, bytes + sent, size - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      sent += count;
      to_write_ += count * kTimeForByte;
    } else if (errno != EAGAIN || !wait(POLLOUT, to_write_)) {
      // Half a reply has gone out, so no other may follow.
      ::shutdown(socket_, SHUT_RDWR);
      is_reading_ = false;
      return -1;
    }
  }
  return static_cast<ssize_t>(size);
}

void Connection::say_last(std::string_view bytes) const {
  ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool Connection::has_hung_up() const {
  pollfd watched = {socket_, POLLRDHUP, 0};
  return ::poll(&watched, 1, 0) > 0;
}

}  // namespace weft::server
