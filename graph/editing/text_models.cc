#include "weft/graph/editing/text_models.h"

#include <algorithm>

#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/graph/wiring.h"

namespace weft::internal {

void require_tokenizer(const ComputationGraph& graph) {
  const std::optional<TextPreprocessing>& text = graph.metadata().text;
  if (!text || text->tokenizer.empty())
    throw InvalidArgument("the model has no tokenizer; it needs a tokenizer.json in its folder");
}

bool is_language_model(const ComputationGraph& graph) {
  const Metadata& metadata = graph.metadata();
  const NamedType& output = graph.outputs()[0];
  return metadata.text && metadata.text->generates && metadata.class_names.empty() &&
         output.type.rank() == 3 && output.name != kHiddenStates;
}

bool has_row_per_text(const ComputationGraph& graph) {
  const TensorType& type = graph.outputs()[0].type;
  return type.rank() == 1 || (type.rank() == 2 && type[1].is_number());
}

ComputationGraph with_pooling(const ComputationGraph& graph, bool may_normalize) {
  const bool has_states = tensors_of(graph).contains(kHiddenStates);
  if (!has_states && is_language_model(graph))
    throw InvalidArgument("the model gives no '", kHiddenStates,
                          "' to make a vector of a text from");
  const ComputationGraph body =
      graph.with_outputs({has_states ? kHiddenStates : graph.outputs()[0].name});
  const auto& [states, type] = body.outputs()[0];
  if (type.rank() != 3)
    throw InvalidArgument("the output '", states, "' is ", type, ", and no vector for each token");
  Metadata metadata = body.metadata();
  metadata.class_names.clear();
  TextPreprocessing& text = metadata.text ? *metadata.text : metadata.text.emplace();
  if (text.pooling.empty()) text.pooling = text.generates ? "last" : "mean";
  text.generates = false;

  GraphBuilder g(body);
  if (std::ranges::count(body.inputs(), kMaskInput, &NamedType::name) == 0)
    g.input(kMaskInput, body.inputs().at(0).type.sizes, DType::I64);
  std::string x;
  if (text.pooling == "first") {
    x = g.add("pooling", Flatten{}, g.add("pooling_step", Subset{0, 1, 1}, states));
  } else if (text.pooling == "mean" || text.pooling == "max" || text.pooling == "last") {
    const Vertex pool = text.pooling == "mean"  ? Vertex(GlobalAveragePool{})
                        : text.pooling == "max" ? Vertex(GlobalMaxPool{})
                                                : Vertex(LastTimeStep{});
    x = g.add("pooling", pool, g.add("pooling_mask", Masked{}, states, kMaskInput));
  } else {
    throw Unsupported("weft does not implement the pooling '", text.pooling, "'");
  }
  const Vertex last =
      text.normalizes && may_normalize ? Vertex(L2Normalize{}) : Vertex(ActivationVertex{});
  return g.build({g.add(kSentenceVector, last, x)}, {.metadata = std::move(metadata)});
}

}  // namespace weft::internal
