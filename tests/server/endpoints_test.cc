// The server without its sockets. tests/conformance/test_serve.py has those, and real clients.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/folders.h"
#include "tests/support/text_models.h"
#include "tools/server/application.h"
#include "tools/server/guard.h"
#include "tools/server/model_watch.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using namespace std::string_literals;
using Json = nlohmann::json;
using server::Application;
using server::Reply;
using testing::HasSubstr;

/// y = 2 * size + 10 if red + 20 if blue.
ComputationGraph prices() {
  GraphBuilder g;
  const TablePreprocessing table = {
      .columns = {{.name = "size", .decimal = ","}, {"colour", {"red", "blue"}}},
      .missing = TablePreprocessing::Gap::AsTrained,
      .unknown_category = TablePreprocessing::Gap::AsTrained};
  ComputationGraph graph =
      g.build({g.add("y", Dense{.units = 1, .bias = false}, g.input("x", {"batch", 3}))},
              {.metadata = {{.table = table}}});
  graph.set_weight("y.weight", Tensor::of<float>({1, 3}, {2, 10, 20}));
  return graph;
}

class Endpoints : public testing::Test {
 protected:
  void serve(const ComputationGraph& graph, const server::Policy& policy = {}) {
    application_.emplace(server::Served{"m", tasks::Service(graph), 30}, policy);
  }

  Reply send(server::Request request) {
    request.headers.emplace("host", "localhost:8000");
    folder_.write(join_text(++count_, ".request"), request.body);  // For the fuzzer.
    Application::Exchange exchange(*application_);
    if (std::optional<Reply> refusal = exchange.screen(request)) return *refusal;
    Reply reply = exchange.answer(request);
    if (reply.stream)
      reply.stream([&](std::string_view piece) { return !reply.body.append(piece).empty(); });
    return reply;
  }
  Json post(const std::string& path, const std::string& body) {
    const Reply reply = send({.method = "POST", .path = path, .body = body});
    EXPECT_EQ(reply.status, 200) << reply.body;
    return Json::parse(reply.body);
  }
  void expect_refusal(const std::string& path, const std::string& body, const std::string& cause,
                      int status = 400) {
    const Reply reply = send({.method = "POST", .path = path, .body = body});
    EXPECT_EQ(reply.status, status) << body.substr(0, 200);
    EXPECT_THAT(Json::parse(reply.body).at("error").dump(), HasSubstr(cause));
  }

  std::optional<Application> application_;
  const ScratchFolder folder_;
  int count_ = 0;
};

constexpr const char* kInfer = "/v2/models/m/infer";

std::string input_with(const std::string& members) {
  return R"({"inputs":[{"name":"x",)" + members + "}]}";
}

TEST_F(Endpoints, InferTakesFlatNestedAndBinaryData) {
  serve(prices());
  const Json expected =
      Json::parse(R"([{"name":"y","datatype":"FP32","shape":[2,1],"data":[13,24]}])");
  EXPECT_EQ(
      post(kInfer,
           input_with(R"("datatype":"FP32","shape":[2,3],"data":[1.5,1,0,2,0,1])"))["outputs"],
      expected);
  EXPECT_EQ(
      post("/v2/models/m/versions/1/infer",
           input_with(R"("datatype":"FP64","shape":[2,3],"data":[[1.5,1,0],[2,0,1]])"))["outputs"],
      expected);

  const std::string head =
      R"({"id":"a\"b","inputs":[{"name":"x","datatype":"FP16","shape":[1,3],"parameters":{"binary_data_size":6}}],"outputs":[{"name":"y","parameters":{"binary_data":true}}]})";
  const Reply reply =
      send({.method = "POST",
            .path = kInfer,
            .headers = {{"inference-header-content-length", join_text(head.size())}},
            .body = head + "\0\x3c\0\0\0\0"s});  // 1, 0, 0.
  const size_t length = std::stoul(reply.headers.at("Inference-Header-Content-Length"));
  EXPECT_EQ(Json::parse(reply.body.substr(0, length))["id"], "a\"b");
  EXPECT_EQ(reply.body.substr(length), "\0\0\0\x40"s);  // 2.
}

TEST_F(Endpoints, InferNamesWhatIsWrong) {
  serve(prices());
  const std::pair<const char*, const char*> cases[] = {
      {R"("datatype":"FP32","shape":[1,3],"data":[1,2])",
       "it has 2 values, but the shape [1,3] takes 3"},
      {R"("datatype":"FP32","shape":[2,3],"data":[[1,2],[3,4],[5,6]])", "nested otherwise"},
      {R"("datatype":"FP32","shape":[1,3],"data":[1,2,"3"])", "no value of FP32"},
      {R"("datatype":"FP32","shape":[1,3],"data":[1,2,1e300])", "no value of FP32"},
      {R"("datatype":"INT8","shape":[1,3],"data":[1,2,200])", "200 is no value of INT8"},
      {R"("datatype":"BYTES","shape":[1],"data":["a"])", "is none of"},
      {R"("datatype":"FP32","shape":[0,99999999999],"data":[])", "no request can hold"},
      {R"("datatype":"FP32","shape":[-1,3],"data":[1,2,3])", "no request can hold"},
      {R"("datatype":"FP32","shape":[1,2],"data":[1,2])", "f32[batch,3]"},
      {R"("datatype":"FP32","shape":[1,3],"parameters":{"binary_data_size":12})",
       "0 bytes are left"},
      {R"("shape":[1,3])", "'datatype' is missing"}};
  for (const auto& [members, cause] : cases) expect_refusal(kInfer, input_with(members), cause);
  expect_refusal(kInfer, R"({"inputs":[],"outputs":[{"name":"z"}]})", "has no output");
  expect_refusal(kInfer, "{", "not JSON");
  expect_refusal(kInfer, std::string(33, '['), "nests more than 32");
  expect_refusal(kInfer, "[" + std::string(4'000'000, ','), "4,000,000 values", 413);
  expect_refusal("/v2/models/../../other/infer", "{}", "has the model 'm'", 404);
  expect_refusal("/metrics", "", "only GET", 405);
}

TEST_F(Endpoints, PredictAppliesThePreprocessingToCsvAndToJson) {
  serve(prices());
  const Json expected = Json::parse(R"({"predictions":[{"y":12.25},{"y":24}]})");
  EXPECT_EQ(post("/predict", "\xef\xbb\xbfsize;colour\r\n1,125;red\r\n2;blue\r\n"), expected);
  // The model has learned decimal commas, but JSON has none.
  EXPECT_EQ(post("/predict",
                 R"([{"size":1.125,"colour":"red"},{"colour":"blue","size":2,"note":"a\"\nb"}])"),
            expected);
  EXPECT_EQ(post("/predict", R"({"rows":[[1.125,"red"],[2,"blue"]]})"), expected);
  const Json mixed = post(
      "/predict", R"([{},{"size":1,"colour":"green"},{"size":1,"colour":"red"}])")["predictions"];
  EXPECT_THAT(mixed.at(0).at("error").dump(), HasSubstr("size"));
  EXPECT_THAT(mixed.at(1).at("error").dump(), HasSubstr("green"));
  EXPECT_EQ(mixed.at(2).at("y"), 12);
  EXPECT_EQ(send({.method = "POST",
                  .path = "/predict",
                  .query = {{"id", "ref"}},
                  .body = R"({"ref":"A","size":1,"colour":"red"})"})
                .body,
            R"({"predictions":[{"ref":"A","y":12}]})");

  expect_refusal("/predict", "size,colour\nbig,red\n", "the content, line 2");
  expect_refusal("/predict", "\x1f\x8b...", "compressed", 415);
  std::string many = "size,colour\n";
  for (int i = 0; i <= 100'000; ++i) many += "1,red\n";
  expect_refusal("/predict", many, "more than 100,000 rows");
}

TEST_F(Endpoints, EmbeddingsComeAsNumbersOrInBase64) {
  serve(counting_encoder());
  const Json reply = post("/v1/embeddings", R"({"model":"m","input":["AC","B"]})");
  EXPECT_EQ(reply["data"][0]["embedding"], Json::parse("[66,1]"));
  EXPECT_EQ(reply["data"][1]["index"], 1);
  EXPECT_EQ(reply["usage"]["prompt_tokens"], 3);
  // Python's base64.b64encode(struct.pack("<2f", 66, 1)).
  EXPECT_EQ(
      post("/v1/embeddings", R"({"input":"B","encoding_format":"base64"})")["data"][0]["embedding"],
      "AACEQgAAgD8=");
  EXPECT_EQ(post("/predict", R"(["AC"," B"])")["predictions"][1]["sentence_embedding"],
            Json::parse("[49,1]"));
  expect_refusal("/v1/embeddings", R"({"input":["a","123456789"]})", "--truncate");
  expect_refusal("/v1/embeddings", R"({"input":[[1,2]]})", "token ids");
  expect_refusal("/v1/embeddings", Json{{"input", std::string(2 << 20, 'a')}}.dump(), "1 MiB", 413);
  expect_refusal("/v1/embeddings", R"({"input":"a","dimensions":1})", "'dimensions'");
  expect_refusal("/v1/embeddings", R"({"input":"a","model":"other"})", "has the model 'm'", 404);
  expect_refusal("/v1/completions", R"({"prompt":"a"})", "does not generate");
}

TEST_F(Endpoints, ChatsAreAnsweredWholeOrAsEvents) {
  serve(reciting_model("H\"é\n", kPlainChat));
  const std::string messages =
      R"({"messages":[{"role":"user","content":[{"type":"text","text":"<end>"}]}],)";
  const Json whole = post("/v1/chat/completions", messages + R"("n":1})");
  EXPECT_EQ(whole["choices"][0]["message"]["content"], "H\"é\n");
  EXPECT_EQ(whole["choices"][0]["finish_reason"], "stop");
  EXPECT_EQ(whole["usage"]["prompt_tokens"], 7);  // The user's "<end>" is five letters.
  EXPECT_EQ(post("/v1/completions",
                 R"({"prompt":"H","max_tokens":1,"stop":"x"})")["choices"][0]["finish_reason"],
            "length");

  std::istringstream events(send({.method = "POST",
                                  .path = "/v1/chat/completions",
                                  .body = messages + R"("stream":true})"})
                                .body);
  std::vector<std::string> pieces;
  for (std::string line; std::getline(events, line) && line != "data: [DONE]";) {
    if (!line.empty())
      pieces.push_back(Json::parse(line.substr(6))["choices"][0]["delta"]["content"]);
  }
  EXPECT_THAT(pieces, testing::ElementsAre("", "H", "\"", "é", "\n", ""));
  EXPECT_FALSE(events.eof());

  expect_refusal("/v1/completions", R"({"stream":true,"prompt":")" + std::string(41, 'x') + "\"}",
                 "the model takes 40");
  expect_refusal("/v1/chat/completions", messages + R"("max_tokens":31})", "at most 30");
  expect_refusal("/v1/chat/completions", messages + R"("stream":true,"temperature":-1})",
                 "temperature");
  expect_refusal("/v1/chat/completions", messages + R"("tools":[{}]})", "'tools'");
}

TEST_F(Endpoints, OnLoopbackForeignHostsAndOriginsAreRefused) {
  serve(prices());
  const auto status = [&](const char* name, const char* value) {
    return send({.method = "GET", .path = "/v2", .headers = {{name, value}}}).status;
  };
  for (const char* host : {"localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000"})
    EXPECT_EQ(status("host", host), 200) << host;
  for (const char* host : {"", "example.org", "localhost.example.org", "127.0.0.1.example.org",
                           "example.org, localhost", "0.0.0.0"})
    EXPECT_EQ(status("host", host), 403) << host;
  EXPECT_EQ(status("origin", "http://127.0.0.1:8000"), 200);
  for (const char* origin : {"null", "", "http://example.org:8000", "http://localhost:3000"})
    EXPECT_EQ(status("origin", origin), 403) << origin;
  for (const char* host : {"0.0.0.0", "::", "128.0.0.1", "example.org"})
    EXPECT_FALSE(server::is_loopback(host)) << host;
}

TEST_F(Endpoints, OnlyHealthChecksNeedNoToken) {
  serve(prices(), {.is_local = false, .token = "secret"});
  const auto status = [&](const char* path, const char* value) {
    return send({.method = "GET",
                 .path = path,
                 .headers = {{"authorization", value}, {"host", "example.org"}}})
        .status;
  };
  for (const char* wrong : {"", "secret", "Bearer ", "Bearer secre", "Bearer secretsecret"}) {
    for (const char* path : {"/metrics", "/v1/models", "/nowhere"})
      EXPECT_EQ(status(path, wrong), 401) << wrong;
  }
  EXPECT_EQ(status("/metrics", "bearer secret"), 200);
  EXPECT_EQ(status("/v2/health/ready", ""), 200);
}

TEST_F(Endpoints, AFullQueueRefusesUntilAReplyHasGone) {
  serve(prices(), {.max_queue = 1});
  const server::Request request = {.method = "POST",
                                   .path = "/predict",
                                   .headers = {{"host", "localhost"}},
                                   .body = R"([[1,"red"]])"};
  std::optional<Application::Exchange> first(*application_);
  ASSERT_FALSE(first->screen(request));
  ASSERT_EQ(first->answer(request).status, 200);
  EXPECT_EQ(send(request).status, 503);
  EXPECT_THAT(send({.method = "GET", .path = "/metrics"}).body,
              HasSubstr("weft_requests_total{endpoint=\"/predict\",status=\"503\"} 1\n"));
  first.reset();
  EXPECT_EQ(send(request).status, 200);
}

TEST(ModelWatch, TellsOfAChangeOnceItHasSettled) {
  const ScratchFolder folder;
  folder.write("config.json", "a");
  server::ModelWatch file(folder / "config.json");
  server::ModelWatch whole(folder.path());
  folder.write("server.log", "a");
  for (server::ModelWatch* watch : {&file, &file, &whole, &whole})
    EXPECT_FALSE(watch->has_changed());
  folder.write("config.json", "bb");
  for (server::ModelWatch* watch : {&file, &whole}) {
    for (const bool expected : {false, true, false}) EXPECT_EQ(watch->has_changed(), expected);
  }
}

}  // namespace
}  // namespace weft::test
