// Protocol: HTTP/1.1 between a Connection and the Application. Only its source includes
// cpp-httplib.
#pragma once

#include <memory>
#include <string>

#include "tools/server/application.h"
#include "tools/server/http/connection.h"

namespace weft::server {

class Protocol {
 public:
  /// Listens there. The port 0 is any that is free. Throws IoError.
  Protocol(Application& application, const std::string& host, int port);
  ~Protocol();

  int listener() const;
  int port() const;

  /// Reads a request and replies to it. False if the connection must end. Any number of threads may
  /// call it.
  bool serve_request(Connection& connection, bool is_last);

  /// For a client whose request is not read.
  void turn_away(const Connection& connection, const Refusal& refusal);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace weft::server
