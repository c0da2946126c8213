#include "weft/graph/vertex.h"

#include "weft/graph/vertices/dense.h"

namespace weft {

struct Vertex::Data {
  std::string type;
  Attributes attributes;
  std::unique_ptr<const detail::AnyVertex> held;
};

Vertex::Vertex(std::string_view type, Attributes attributes,
               std::unique_ptr<detail::AnyVertex> held)
    : data_(std::make_shared<const Data>(
          Data{std::string(type), std::move(attributes), std::move(held)})) {}

Vertex::Vertex(std::string_view type, std::unique_ptr<detail::AnyVertex> held) {
  Attributes attributes;
  detail::FieldWriter writer(attributes);
  held->write(writer);
  *this = Vertex(type, std::move(attributes), std::move(held));
}

Vertex::Vertex(Activation activation) : Vertex(ActivationVertex{activation}) {}

const std::string& Vertex::type() const { return data_->type; }
const Attributes& Vertex::attributes() const { return data_->attributes; }
const detail::AnyVertex& Vertex::held() const { return *data_->held; }

VertexResults Vertex::build(VertexContext& context, std::span<const Value> inputs) const {
  return held().build(context, inputs);
}

VertexResults detail::as_results(Value value) { return {{"output", value}}; }
VertexResults detail::as_results(VertexResults results) { return results; }

void detail::refuse_input_count(size_t count, std::initializer_list<bool> accepted) {
  std::string counts;
  for (int number = 1; const bool is_accepted : accepted) {
    if (is_accepted) counts += join_text(counts.empty() ? "" : " or ", number);
    ++number;
  }
  throw InvalidArgument("it takes ", counts, counts == "1" ? " input" : " inputs", ", but has ",
                        count);
}

}  // namespace weft
