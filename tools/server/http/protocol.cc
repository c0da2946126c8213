#include "tools/server/http/protocol.h"

#include <algorithm>
#include <cctype>
#include <system_error>

#include <httplib.h>

namespace weft::server {
namespace {

using Handled = httplib::Server::HandlerResponse;

/// Which of these cpp-httplib declares depends on its version.
// NOLINTBEGIN(modernize-use-override)
class ConnectionStream final : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  bool is_readable() const { return true; }
  bool is_writable() const { return true; }
  bool wait_readable() const { return true; }
  bool wait_writable() const { return true; }
  ssize_t read(char* bytes, size_t size) { return connection_.read(bytes, size); }
  ssize_t write(const char* bytes, size_t size) { return connection_.write(bytes, size); }
  void get_remote_ip_and_port(std::string& /*address*/, int& /*port*/) const {}
  void get_local_ip_and_port(std::string& /*address*/, int& /*port*/) const {}
  socket_t socket() const { return connection_.socket(); }
  time_t duration() const { return 0; }

 private:
  Connection& connection_;
};
// NOLINTEND(modernize-use-override)

/// The request that this thread is at. cpp-httplib's handlers take nothing of their own.
struct Turn {
  Connection& connection;
  Application::Exchange exchange;
  Request request;
  bool has_unread_body = false;
};
thread_local Turn* current_turn = nullptr;

void take_head(const httplib::Request& from, Request& to) {
  to.method = from.method;
  to.path = from.path;
  to.query = {from.params.begin(), from.params.end()};
  for (const auto& [name, value] : from.headers) {
    std::string lower = name;
    for (char& letter : lower)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    // A header that is repeated is a list, and so passes no test for one value.
    if (const auto [entry, is_new] = to.headers.emplace(lower, value); !is_new)
      entry->second += ", " + value;
  }
}

void give(Reply reply, httplib::Response& to) {
  to.status = reply.status;
  for (const auto& [name, value] : reply.headers) to.set_header(name, value);
  to.set_header("X-Content-Type-Options", "nosniff");
  if (!reply.stream) return to.set_content(std::move(reply.body), reply.type);
  to.set_chunked_content_provider(
      reply.type, [stream = std::move(reply.stream)](size_t, httplib::DataSink& sink) {
        stream([&](std::string_view bytes) { return sink.write(bytes.data(), bytes.size()); });
        sink.done();
        return true;
      });
}

Handled on_head(const httplib::Request& head, httplib::Response& response) {
  auto& [connection, exchange, request, has_unread_body] = *current_turn;
  connection.expect_body();
  take_head(head, request);
  request.is_abandoned = std::bind_front(&Connection::has_hung_up, &connection);
  has_unread_body =
      request.headers.contains("transfer-encoding") ||
      request.header("content-length").find_first_not_of('0') != std::string_view::npos;
  std::optional<Reply> refusal = exchange.screen(request);
  if (!refusal && has_unread_body && request.method == "POST") return Handled::Unhandled;
  give(refusal ? std::move(*refusal) : exchange.answer(request), response);
  return Handled::Handled;
}

/// A form, as `curl -F` sends it, stands for its one file.
void read_body(const httplib::Request& head, const httplib::ContentReader& reader, Turn& turn) {
  const auto receive = [&](const char* bytes, size_t size) {
    turn.exchange.receive(size);
    turn.request.body.append(bytes, size);
    return true;
  };
  const auto start_part = [&, count = 0](const auto& part) mutable {
    if (++count > 1) throw InvalidArgument("a form may have only one part");
    turn.request.headers["content-type"] =
        part.filename.ends_with(".csv") ? "text/csv" : part.content_type;
    return true;
  };
  if (!(head.is_multipart_form_data() ? reader(start_part, receive) : reader(receive)))
    throw FormatError("the body is cut short or malformed");
  turn.has_unread_body = false;
}

void on_body(const httplib::Request& head, httplib::Response& response,
             const httplib::ContentReader& reader) {
  Turn& turn = *current_turn;
  try {
    read_body(head, reader, turn);
    give(turn.exchange.answer(turn.request), response);
  } catch (const std::exception& error) {
    give(turn.exchange.fail(error, turn.request.path), response);
  }
}

void on_sending(const httplib::Request& /*head*/, httplib::Response& response) {
  if (response.status < 400 && !current_turn->has_unread_body) return;
  current_turn->connection.end_reading();
  response.headers.erase("Keep-Alive");
  if (!response.has_header("Connection")) response.set_header("Connection", "close");
}

}  // namespace

class Protocol::Engine : public httplib::Server {
 public:
  explicit Engine(Application& served) : application(served) {}
  ~Engine() override { ::close(svr_sock_); }

  using Server::process_request;
  using Server::svr_sock_;

  Application& application;
  int port = 0;
};

Protocol::Protocol(Application& application, const std::string& host, int port)
    : engine_(std::make_unique<Engine>(application)) {
  engine_->set_pre_routing_handler(on_head);
  engine_->Post(".*", on_body);
  engine_->set_post_routing_handler(on_sending);
  engine_->set_error_handler([](const httplib::Request& head, httplib::Response& response) {
    if (response.body.empty())
      give(current_turn->exchange.fail(Refusal(response.status, "the request is not valid HTTP"),
                                       head.path),
           response);
  });
  engine_->set_keep_alive_timeout(60).set_keep_alive_max_count(INT32_MAX);
  // Its own choice would let a second server share the port.
  engine_->set_socket_options([](int socket) {
    const int on = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  errno = EADDRNOTAVAIL;
  engine_->port = port == 0                           ? engine_->bind_to_any_port(host)
                  : engine_->bind_to_port(host, port) ? port
                                                      : -1;
  if (engine_->port < 0 || ::listen(listener(), SOMAXCONN) != 0)
    throw IoError("cannot listen on ", host, " at port ", port, ": ",
                  std::generic_category().message(errno));
}

Protocol::~Protocol() = default;

int Protocol::listener() const { return engine_->svr_sock_; }

int Protocol::port() const { return engine_->port; }

bool Protocol::serve_request(Connection& connection, bool is_last) {
  Turn turn = {connection, Application::Exchange(engine_->application)};
  current_turn = &turn;
  ConnectionStream stream(connection);
  bool has_closed = false;
  const bool went_well =
      engine_->process_request(stream, "", 0, "", 0, is_last, has_closed,
                               [](httplib::Request& head) { head.ranges.clear(); });
  current_turn = nullptr;
  if (connection.fault() == Connection::Fault::None)
    return went_well && !has_closed && !is_last && connection.is_reading();
  turn.exchange.forget();
  turn_away(connection, connection.fault() == Connection::Fault::TooSlow
                            ? Refusal(408, "the request came too slowly")
                            : Refusal(431, "the headers have more than 64 KiB"));
  return false;
}

void Protocol::turn_away(const Connection& connection, const Refusal& refusal) {
  const Reply reply = Application::Exchange(engine_->application).fail(refusal, "");
  connection.say_last(join_text("HTTP/1.1 ", reply.status, ' ',
                                httplib::status_message(reply.status),
                                "\r\nConnection: close\r\nContent-Type: ", reply.type,
                                "\r\nContent-Length: ", reply.body.size(), "\r\n\r\n", reply.body));
}

}  // namespace weft::server
