#include <algorithm>
#include <charconv>

#include "tools/server/endpoints.h"
#include "tools/server/tensor_coding.h"
#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

constexpr const char* kJsonLength = "inference-header-content-length";

Json describe_all(const std::vector<NamedType>& tensors) {
  Json all = Json::array();
  for (const auto& [name, type] : tensors) {
    std::vector<int64_t> shape(type.rank());
    std::ranges::transform(type.sizes, shape.begin(),
                           [](const Size& size) { return size.is_number() ? size.number() : -1; });
    all.push_back({{"name", name}, {"datatype", datatype_of(type.dtype)}, {"shape", shape}});
  }
  return all;
}

size_t json_length(const Request& request) {
  const std::string_view text = request.header(kJsonLength);
  size_t length = request.body.size();
  if (text.empty()) return length;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), length);
  if (error != std::errc() || end != text.end() || length > request.body.size())
    throw InvalidArgument(kJsonLength, " is ", text::excerpt(text), ", but the body has ",
                          request.body.size(), " bytes");
  return length;
}

/// Its bytes, if it has any, are taken from the start of `rest`.
Tensor read_input(const Members& input, std::string_view& rest) {
  const DType dtype = parse_datatype(input.required<std::string>("datatype"));
  AxisVector sizes;
  double extent = 1;
  for (const int64_t size : input.list_of<int64_t>("shape")) {
    // An empty tensor could state any other sizes at no cost.
    extent *= static_cast<double>(std::max<int64_t>(size, 1));
    if (size < 0 || extent > kMostBodyBytes)
      throw InvalidArgument("no request can hold the shape ",
                            text::shortened(to_text(input.at("shape"))));
    sizes.push_back(size);
  }
  const auto length = input.part("parameters").optional<int64_t>("binary_data_size");
  if (!length) return tensor_from_json(dtype, Shape(sizes), input.at("data"));
  if (*length < 0 || *length > std::ssize(rest))
    throw InvalidArgument("'binary_data_size' is ", *length, ", but ", rest.size(),
                          " bytes are left");
  return tensor_from_bytes(dtype, Shape(sizes),
                           std::exchange(rest, rest.substr(*length)).substr(0, *length));
}

NamedTensors read_inputs(const Members& body, std::string_view rest) {
  NamedTensors inputs;
  for (const Json& entry : body.list("inputs")) {
    const Members input(entry, "each input");
    const auto name = input.required<std::string>("name");
    if (inputs.find(name) != nullptr)
      throw InvalidArgument("the input ", text::excerpt(name), " is given twice");
    inputs.set(name, with_context([&] { return "the input " + text::excerpt(name); },
                                  [&] { return read_input(input, rest); }));
  }
  if (!rest.empty()) throw InvalidArgument(rest.size(), " bytes of the body belong to no input");
  return inputs;
}

/// By name, whether it is wanted as bytes.
std::vector<std::pair<std::string, bool>> wanted_outputs(const Members& body,
                                                         const ComputationGraph& graph) {
  const bool is_binary =
      body.part("parameters").optional<bool>("binary_data_output").value_or(false);
  std::vector<std::pair<std::string, bool>> wanted;
  if (body.find("outputs") == nullptr || body.list("outputs").empty()) {
    for (const NamedType& output : graph.outputs()) wanted.emplace_back(output.name, is_binary);
    return wanted;
  }
  for (const Json& entry : body.list("outputs")) {
    const Members output(entry, "each output");
    const Members parameters = output.part("parameters");
    const auto name = output.required<std::string>("name");
    if (std::ranges::count(graph.outputs(), name, &NamedType::name) == 0)
      throw InvalidArgument("the model has no output ", text::excerpt(name));
    if (std::ranges::any_of(wanted, [&](const auto& other) { return other.first == name; }))
      throw InvalidArgument("the output '", name, "' is asked for twice");
    for (const char* key : {"classification", "shared_memory_region"}) {
      if (parameters.find(key) != nullptr) throw Unsupported("weft does not implement '", key, "'");
    }
    wanted.emplace_back(name, parameters.optional<bool>("binary_data").value_or(is_binary));
  }
  return wanted;
}

}  // namespace

Reply describe_model(const Served& model, const Request& /*request*/) {
  const ComputationGraph& graph = model.service.graph();
  return {to_text({{"name", model.name},
                   {"versions", Json::array({"1"})},
                   {"platform", "weft"},
                   {"inputs", describe_all(graph.inputs())},
                   {"outputs", describe_all(graph.outputs())}})};
}

Reply infer(const Served& model, const Request& request) {
  const std::string_view whole = request.body;
  const size_t length = json_length(request);
  const Json json = parse_json(whole.substr(0, length));
  const Members body(json, "the body");
  Json head = {{"model_name", model.name}, {"model_version", "1"}};
  if (const auto id = body.optional<std::string>("id")) head["id"] = *id;
  const auto wanted = wanted_outputs(body, model.service.graph());
  const NamedTensors outputs = model.service.run(read_inputs(body, whole.substr(length)));

  // The elements bypass the tree, which would be slow and hold them as doubles.
  Reply reply = {to_text(head)};
  reply.body.back() = ',';
  reply.body += "\"outputs\":[";
  std::string bytes;
  for (const auto& [name, is_binary] : wanted) {
    const Tensor& tensor = outputs.at(name);
    reply.body +=
        join_text("{\"name\":", to_text(name), ",\"datatype\":\"", datatype_of(tensor.dtype()),
                  "\",\"shape\":", tensor.shape().sizes(), ',');
    if (is_binary) {
      reply.body += join_text("\"parameters\":{\"binary_data_size\":", tensor.num_bytes(), "}},");
      reply.type = "application/octet-stream";
      bytes += elements_as_bytes(tensor);
    } else if (tensor.num_elements() > kMostJsonValues) {
      throw Refusal(413, "the output '", name, "' is ", describe(tensor),
                    ", which is too large for JSON; ask for it as binary data");
    } else {
      reply.body += join_text("\"data\":", elements_as_json(tensor), "},");
    }
  }
  reply.body.back() = ']';
  reply.body += '}';
  if (reply.type != Reply().type)
    reply.headers["Inference-Header-Content-Length"] = join_text(reply.body.size());
  reply.body += bytes;
  return reply;
}

}  // namespace weft::server
