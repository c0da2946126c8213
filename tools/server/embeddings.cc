// OpenAI's endpoints for models and embeddings.
#include <algorithm>

#include "tools/server/endpoints.h"
#include "tools/server/tensor_coding.h"
#include "weft/core/text/base64.h"
#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

Json model_object(const Served& model) {
  return {{"id", model.name}, {"object", "model"}, {"created", 0}, {"owned_by", "weft"}};
}

std::vector<EncodedText> encode_inputs(const Json& input, const TextEncoder& encoder) {
  if (input.is_array() && input.empty()) throw InvalidArgument("'input' is empty");
  // A client that sends ids has made them with OpenAI's tokenizer, and they mean something else
  // here.
  if (input.is_array() && (input[0].is_number() || input[0].is_array()))
    throw Unsupported("'input' holds token ids; send the texts");
  if (input.size() > kMostTexts) throw Refusal(413, "'input' has more than ", kMostTexts, " texts");
  std::vector<EncodedText> texts;
  for (const Json& text : input.is_array() ? input : Json::array({input})) {
    texts.push_back(
        with_context([&] { return join_text("input ", texts.size()); },
                     [&] { return encoder.encode(Members::as<std::string>(text, "input")); }));
  }
  return texts;
}

}  // namespace

Reply list_models(const Served& model, const Request& /*request*/) {
  return {to_text({{"object", "list"}, {"data", Json::array({model_object(model)})}})};
}

Reply retrieve_model(const Served& model, const Request& /*request*/) {
  return {to_text(model_object(model))};
}

Reply embed(const Served& model, const Request& request) {
  const Json json = parse_json(request.body);
  const Members body(json, "the body");
  model.require_name(body.optional<std::string>("model").value_or(model.name));
  const std::string format = body.optional<std::string>("encoding_format").value_or("float");
  if (format != "float" && format != "base64")
    throw InvalidArgument("'encoding_format' is ", text::excerpt(format),
                          ", and neither 'float' nor 'base64'");
  if (!model.service.graph().metadata().class_names.empty())
    throw Unsupported("the model is a classifier, and gives no embeddings; use /predict");
  if (model.service.generates())
    throw Unsupported("the model generates text, and gives no embeddings");

  const std::vector<EncodedText> texts = encode_inputs(body.at("input"), model.service.encoder());
  const Tensor vectors = model.service.run(texts).cast(DType::F32).reshape({std::ssize(texts), -1});
  if (body.optional<int64_t>("dimensions").value_or(vectors.shape()[1]) != vectors.shape()[1])
    throw Unsupported("'dimensions' can only be the model's own, ", vectors.shape()[1]);
  std::string data;
  size_t tokens = 0;
  for (int64_t row = 0; row < std::ssize(texts); ++row) {
    const Tensor vector = vectors.rows(row, row + 1);
    data += join_text(
        row > 0 ? "," : "", R"({"object":"embedding","index":)", row, R"(,"embedding":)",
        format == "float" ? elements_as_json(vector)
                          : join_text('"', text::to_base64(elements_as_bytes(vector)), '"'),
        '}');
    tokens += texts[row].ids.size();
  }
  const bool was_cut = std::ranges::any_of(texts, &EncodedText::was_cut);
  return {join_text(R"({"object":"list","model":)", to_text(model.name), R"(,"data":[)", data,
                    was_cut ? R"(],"truncated":true)" : "]", R"(,"usage":)",
                    to_text({{"prompt_tokens", tokens}, {"total_tokens", tokens}}), '}')};
}

}  // namespace weft::server
