// Server: takes connections, and gives each a thread.
#pragma once

#include <atomic>
#include <list>
#include <string>
#include <thread>

#include "tools/server/http/protocol.h"

namespace weft::server {

class Server {
 public:
  /// It serves from now on. Throws IoError if it cannot listen there.
  Server(Application& application, const std::string& host, int port, Seconds patience);
  /// Takes no more connections, and waits until every request that has begun is answered.
  ~Server();

  int port() const { return protocol_.port(); }

 private:
  struct Client {
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  void accept_all();
  void admit(int socket);
  void serve(Connection& connection);

  Protocol protocol_;
  Seconds patience_;
  /// Can be read once the server stops.
  int stopping_;
  std::atomic<bool> is_stopping_ = false;
  std::list<Client> clients_;
  std::thread acceptor_;
};

}  // namespace weft::server
