// Branches and loops. A body reads its captured values from outside, as ONNX allows.
#include <algorithm>

#include "weft/ops/families/scan.h"
#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

/// Writes one subgraph.
class BodyWriter {
 public:
  BodyWriter(const Call& call, DraftGraph& graph)
      : call_(call), graph_(graph), translator_(call.out, builder_) {}

  Wire add_port(const TensorType& type) {
    return graph_.inputs
        .emplace_back(
            DraftGraph::End{call_.out.wire(type.dtype, {"carried"}), with_numbers_only(type).sizes})
        .wire;
  }
  void pass(const TensorType& type, Wire wire) {
    translator_.bind(arguments_.emplace_back(builder_.placeholder(type)), wire);
  }
  /// Passes the node's last inputs to the ports of `body` that are left.
  void capture(const Function& body) {
    for (size_t i = arguments_.size(); i < body.inputs.size(); ++i)
      pass(body.type(body.inputs[i].value),
           call_.inputs[call_.inputs.size() - body.inputs.size() + i]);
  }

  void finish(const std::function<Values(FunctionBuilder&, const Values&)>& emit) {
    const Values results = emit(builder_, arguments_);
    translator_.translate(0);
    for (const Value result : results) {
      const Wire copy = call_.out.wire(result.dtype(), {"next"});
      call_.out.append({"Identity", {translator_.wire(result)}, {}, {copy}});
      graph_.outputs.push_back({copy, with_numbers_only(result.type()).sizes});
    }
  }
  void finish(const Function& body) {
    finish([&](FunctionBuilder& builder, const Values& arguments) {
      return builder.call(body, arguments);
    });
  }

 private:
  const Call& call_;
  DraftGraph& graph_;
  FunctionBuilder builder_;
  Translator translator_;
  Values arguments_;
};

std::shared_ptr<DraftGraph> write_body(const Call& call,
                                       const std::function<void(BodyWriter&)>& fill) {
  return call.out.subgraph([&](DraftGraph& graph) {
    BodyWriter writer(call, graph);
    fill(writer);
  });
}

std::vector<DType> result_dtypes(const Call& call) {
  std::vector<DType> dtypes;
  std::ranges::transform(call.results, std::back_inserter(dtypes), &TensorType::dtype);
  return dtypes;
}

Wires write_if(const Call& call) {
  DraftBodies branches;
  for (const std::string name : {"then", "else"}) {
    branches[name + "_branch"] = write_body(call, [&](BodyWriter& writer) {
      writer.capture(body_of(call.attributes, name));
      writer.finish(body_of(call.attributes, name));
    });
  }
  return call.out.nodes("If", {call.inputs[0]}, {}, result_dtypes(call), branches);
}

Wires write_loop(const Call& call) {
  const Function& body = body_of(call.attributes);
  const int64_t carried = call.attributes.integer("carried");
  const auto graph = write_body(call, [&](BodyWriter& writer) {
    for (int64_t i = 0; i <= carried; ++i) {
      const TensorType& type = body.type(body.inputs[i].value);
      writer.pass(type, writer.add_port(type));
      if (i == 0) writer.add_port({DType::Bool});
    }
    writer.capture(body);
    writer.finish(body);
  });
  return call.out.nodes("Loop", Wires(call.inputs.begin(), call.inputs.begin() + 2 + carried), {},
                        result_dtypes(call), {{"body", graph}});
}

/// Scan has its states before its sequences, and before its outputs.
Wires write_scan(const Call& call) {
  const ScanForm form(call.attributes, call.inputs.size());
  const auto sequences = static_cast<int64_t>(form.sequences);
  const auto states = static_cast<int64_t>(form.states);
  const auto graph = write_body(call, [&](BodyWriter& writer) {
    for (int64_t i = 0; i < sequences + states; ++i) {
      TensorType type = like(call.type(i));
      if (i < sequences) type.sizes.erase(type.sizes.begin());
      writer.pass(type, writer.add_port(type));
    }
    writer.capture(form.body);
    writer.finish(std::bind_front(&ScanForm::step, &form));
  });
  std::ranges::rotate(graph->inputs, graph->inputs.begin() + sequences);
  Wires inputs(call.inputs.begin(), call.inputs.begin() + sequences + states);
  std::ranges::rotate(inputs, inputs.begin() + sequences);
  std::vector<DType> dtypes = result_dtypes(call);
  std::ranges::rotate(dtypes, dtypes.end() - states);
  Wires results =
      call.out.nodes("Scan", inputs, {{"num_scan_inputs", sequences}}, dtypes, {{"body", graph}});
  std::ranges::rotate(results, results.begin() + states);
  return results;
}

}  // namespace

Rules control_rules() { return {{"if", write_if}, {"loop", write_loop}, {"scan", write_scan}}; }

}  // namespace weft::internal::exporting
