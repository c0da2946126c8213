// The input is a body. If it starts with a line "NAME: VALUE", that is a header and a parameter.
#include <cstdlib>
#include <iostream>

#include "tests/fuzz/support/target.h"
#include "tests/support/text_models.h"
#include "tools/server/application.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"

namespace weft::fuzz {
namespace {

ComputationGraph table_model() {
  GraphBuilder g;
  const Metadata metadata = {.class_names = {"no", "yes"},
                             .table = {{.columns = {{"size"}, {"colour", {"red"}}}}}};
  return g.build({g.add("y", Dense{2}, g.input("x", {"batch", 2}))}, {.metadata = metadata});
}

void post(server::Application& application, server::Request request, const char* path) {
  request.path = path;
  server::Application::Exchange exchange(application);
  if (exchange.screen(request)) return;
  const server::Reply reply = exchange.answer(request);
  if (reply.stream) reply.stream([](std::string_view) { return true; });
  if (reply.status < 500) return;
  std::cerr << path << ": " << reply.body << '\n';
  std::abort();
}

}  // namespace

void feed(std::string_view bytes) {
  static server::Application table({"m", tasks::Service(table_model())}, {});
  static server::Application encoder({"m", tasks::Service(test::counting_encoder())}, {});
  static server::Application talker(
      {"m", tasks::Service(test::reciting_model("Hi", test::kPlainChat)), 4}, {});
  server::Request request = {.method = "POST", .headers = {{"host", "localhost"}}};
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  if (const size_t colon = line.find(": "); colon < line.find('"') && line.size() < bytes.size()) {
    const std::string name(line.substr(0, colon));
    request.headers[name] = request.query[name] = line.substr(colon + 2);
    bytes.remove_prefix(line.size() + 1);
  }
  request.body = bytes;
  for (const char* path : {"/predict", "/v2/models/m/infer"}) post(table, request, path);
  for (const char* path : {"/predict", "/v1/embeddings"}) post(encoder, request, path);
  for (const char* path : {"/v1/completions", "/v1/chat/completions"}) post(talker, request, path);
}

}  // namespace weft::fuzz
