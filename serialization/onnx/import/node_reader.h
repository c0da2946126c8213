// NodeReader: reads the nodes of a graph, and lays the bodies of its functions flat among them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <onnx/onnx_pb.h>

#include "weft/serialization/onnx/import/source.h"

namespace weft::internal {

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

/// Throws Unsupported for a kind that no supported operator takes, such as a graph.
Attribute read_attribute(const onnx::AttributeProto& stored,
                         const std::optional<DataFolders>& folders);

/// The opset of the standard domain, or 0.
int standard_opset(const Repeated<onnx::OperatorSetIdProto>& imports);

class NodeReader {
 public:
  /// Adds to the nodes and initializers of `source`. All arguments must outlive the reader.
  NodeReader(Source& source, const std::optional<DataFolders>& folders,
             const Repeated<onnx::FunctionProto>& functions);

  void read_graph(const onnx::GraphProto& graph, int opset);
  /// Reads `function` as called by `call`, whose attributes are its arguments.
  void read_call(const onnx::NodeProto& call, const onnx::FunctionProto& function, int opset);

 private:
  struct Scope {
    const std::string& name_of(const std::string& local) const;

    int opset = 0;
    int depth = 0;
    /// Goes before the names of nodes, and of the tensors that need a new one.
    std::string prefix;
    std::map<std::string, std::string> renamed;
    std::map<std::string, const onnx::AttributeProto*> arguments;
    /// Where the nodes go.
    std::vector<SourceNode>* nodes = nullptr;
  };

  void read_nodes(const Repeated<onnx::NodeProto>& nodes, Scope& scope);
  void read_node(const onnx::NodeProto& node, const Scope& scope);
  void read_function(const onnx::NodeProto& call, const onnx::FunctionProto& function,
                     const Scope& outer);
  Subgraph read_subgraph(const onnx::GraphProto& graph, Scope scope);
  void read_subgraphs(const onnx::NodeProto& node, const Scope& scope, Operation& operation);
  /// Gives a tensor of an inner scope a name that no other has.
  const std::string& declare(const std::string& local, Scope& scope);
  static void add_identity(const std::string& from, const std::string& to, const Scope& scope);

  Source& source_;
  const std::optional<DataFolders>& folders_;
  std::map<std::string, const onnx::FunctionProto*> functions_;
  std::set<std::string> names_;
  int64_t visited_ = 0;
};

}  // namespace weft::internal
