#include "tools/server/http/server.h"

#include <memory>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

namespace weft::server {
namespace {

/// Half of the files that a process may usually have open.
constexpr size_t kMostConnections = 512;

}  // namespace

Server::Server(Application& application, const std::string& host, int port, Seconds patience)
    : protocol_(application, host, port),
      patience_(patience),
      stopping_(::eventfd(0, EFD_CLOEXEC)) {
  if (stopping_ < 0 || ::fcntl(protocol_.listener(), F_SETFL, O_NONBLOCK) != 0)
    throw IoError("cannot set up the server's socket");
  acceptor_ = std::thread(&Server::accept_all, this);
}

Server::~Server() {
  is_stopping_ = true;
  ::eventfd_write(stopping_, 1);
  acceptor_.join();
  ::shutdown(protocol_.listener(), SHUT_RDWR);
  clients_.clear();
  ::close(stopping_);
}

void Server::accept_all() {
  for (bool is_last = false; !is_last;) {
    pollfd watched[] = {{protocol_.listener(), POLLIN, 0}, {stopping_, POLLIN, 0}};
    ::poll(watched, 2, -1);
    // Those who have connected by now are still served.
    is_last = is_stopping_;
    for (size_t count = 0; count < kMostConnections; ++count) {
      const int socket = ::accept4(protocol_.listener(), nullptr, nullptr, SOCK_CLOEXEC);
      if (socket < 0 && errno != EAGAIN) std::this_thread::sleep_for(Seconds(0.01));
      if (socket < 0) break;
      admit(socket);
    }
  }
}

void Server::admit(int socket) {
  const auto connection = std::make_shared<Connection>(socket, patience_);
  clients_.remove_if([](const Client& client) { return client.is_done.load(); });
  if (clients_.size() >= kMostConnections)
    return protocol_.turn_away(*connection,
                               Refusal(503, "the server has ", kMostConnections, " connections"));
  Client& client = clients_.emplace_back();
  try {
    client.thread = std::jthread([this, connection, &client] {
      serve(*connection);
      client.is_done = true;
    });
  } catch (const std::system_error&) {
    client.is_done = true;
    protocol_.turn_away(*connection, Refusal(503, "the server cannot start another thread"));
  }
}

void Server::serve(Connection& connection) {
  try {
    while (connection.await_request(stopping_)) {
      if (!protocol_.serve_request(connection, is_stopping_)) return connection.linger();
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only this connection ends.
  }
}

}  // namespace weft::server
