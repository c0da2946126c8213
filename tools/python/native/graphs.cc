// Building, loading, editing and saving graphs.
#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

using Graph = ComputationGraph;
using Names = std::vector<std::string>;
using OpenSize = std::optional<std::variant<int64_t, std::string>>;

Sizes sizes_of(const std::vector<OpenSize>& given) {
  Sizes sizes;
  for (const OpenSize& size : given)
    sizes.push_back(size ? std::visit([](const auto& known) { return Size(known); }, *size)
                         : Size());
  return sizes;
}

std::vector<OpenSize> shape_of(const NamedType& port) {
  std::vector<OpenSize> shape;
  for (const Size& size : port.type.sizes)
    shape.push_back(size.is_number() ? OpenSize(size.number())
                    : size.is_name() ? OpenSize(size.name())
                                     : OpenSize());
  return shape;
}

Names names_in(const nb::args& inputs) {
  Names names;
  if (nb::try_cast(inputs, names) || (inputs.size() == 1 && nb::try_cast(inputs[0], names)))
    return names;
  throw nb::type_error("the inputs must be names, as `input` and `add` return them");
}

Graph load_bytes(const nb::bytes& bytes) {
  const std::span content(static_cast<const std::byte*>(bytes.data()), bytes.size());
  return released([&] { return load(content); });
}

nb::object save_bytes(const Graph& graph) {
  const nb::object folder = nb::module_::import_("tempfile").attr("TemporaryDirectory")();
  const Path file = nb::cast<Path>(folder.attr("name")) / "graph.weft";
  save(graph, file);
  nb::object bytes = nb::cast(file).attr("read_bytes")();
  folder.attr("cleanup")();
  return bytes;
}

void bind_computation_graph(nb::module_& module) {
  nb::class_<NamedType>(module, "NamedType", "An input or an output of a graph.")
      .def_ro("name", &NamedType::name, "Its name.")
      .def_prop_ro(
          "dtype", [](const NamedType& port) { return port.type.dtype; },
          "The type of its elements.")
      .def_prop_ro("shape", shape_of, "For each axis a number, a name such as 'batch', or None.")
      .def("__repr__", [](const NamedType& port) { return join_text(port.name, ": ", port.type); });
  nb::class_<Graph>(
      module, "ComputationGraph",
      "A network of named vertices, with its weights. A Model runs it and a Trainer trains it.")
      .def("inputs", &Graph::inputs, nb::rv_policy::copy,
           "In the order in which they were declared.")
      .def("outputs", &Graph::outputs, nb::rv_policy::copy,
           "In the order in which they were declared.")
      .def("with_outputs", &Graph::with_outputs, "outputs"_a, "This graph, cut at those vertices.")
      .def("parameter_names", &Graph::parameter_names, "The weights that training can adjust.")
      .def("num_parameters", &Graph::num_parameters, "The elements of all parameters.")
      .def("num_trained_parameters", &Graph::num_trained_parameters, "Those that are not frozen.")
      .def("weight", &Graph::weight, "name"_a, "A copy of a parameter or a state.")
      .def("weights", &Graph::weights, "Copies of them all.")
      .def("set_weight", &Graph::set_weight, "name"_a, "value"_a, "Copies the value in.")
      .def("set_weights", &Graph::set_weights, "values"_a,
           "Sets all that are given, or raises and sets none.")
      .def("freeze", &Graph::freeze, "pattern"_a = "*",
           "Has training leave these vertices or parameters alone.")
      .def("unfreeze", &Graph::unfreeze, "pattern"_a = "*", "Undoes freeze.")
      .def("hold_statistics", &Graph::hold_statistics, "pattern"_a = "*", "held"_a = true,
           "Has these batch norms keep their running statistics.")
      .def("summary", &Graph::summary, "A table of the vertices.")
      .def_prop_rw(
          "class_names", [](const Graph& graph) { return graph.metadata().class_names; },
          [](Graph& graph, Names names) {
            Metadata metadata = graph.metadata();
            metadata.class_names = std::move(names);
            graph.set_metadata(std::move(metadata));
          },
          "What the scores of the first output stand for.")
      .def_prop_ro(
          "properties", [](const Graph& graph) { return graph.metadata().properties; },
          "A copy of its free properties.")
      .def("__copy__", [](const Graph& graph) { return graph; })
      .def("__deepcopy__", [](const Graph& graph, nb::handle) { return graph; })
      .def("__getstate__", save_bytes)
      .def("__setstate__",
           [](Graph& graph, const nb::bytes& bytes) { new (&graph) Graph(load_bytes(bytes)); });
}

void bind_builder(nb::module_& module) {
  nb::class_<GraphBuilder>(module, "GraphBuilder",
                           "Makes a ComputationGraph, or an edited copy of one.")
      .def(nb::init<>())
      .def(nb::init<const Graph&>(), "graph"_a)
      .def(
          "input",
          [](GraphBuilder& g, std::string_view name, const std::vector<OpenSize>& sizes,
             DType dtype) { return g.input(name, sizes_of(sizes), dtype); },
          "name"_a, "sizes"_a, "dtype"_a = DType::F32,
          "Adds an input, and returns its name. A size is a number, a name or None.")
      .def(
          "add",
          [](GraphBuilder& g, std::string_view name, const Vertex& vertex, const nb::args& inputs) {
            return g.add(name, vertex, names_in(inputs));
          },
          "name"_a, "vertex"_a, "inputs"_a,
          nb::sig("def add(self, name: str, vertex: Vertex, *inputs: str) -> str"),
          "Adds a vertex that reads those inputs, and returns its name.")
      .def(
          "add",
          [](GraphBuilder& g, std::string_view name, const Graph& graph, const nb::args& inputs) {
            return g.add(name, graph, names_in(inputs));
          },
          "name"_a, "vertex"_a, "inputs"_a,
          nb::sig("def add(self, name: str, vertex: ComputationGraph, *inputs: str) -> str"),
          "The same for a whole graph, with its weights.")
      .def("insert", &GraphBuilder::insert, "name"_a, "vertex"_a, "after"_a, "to"_a = "",
           "Puts a vertex between `after` and `to`, or all that read `after`.")
      .def("share", &GraphBuilder::share, "name"_a, "owner"_a,
           "Has `name` use the weights of `owner`.")
      .def("replace", &GraphBuilder::replace, "name"_a, "vertex"_a, "inputs"_a = Names(),
           "Puts another vertex in its place, with fresh weights.")
      .def("remove", &GraphBuilder::remove, "name"_a, "Takes out a vertex or an input.")
      .def(
          "build",
          [](const GraphBuilder& g, const Names& outputs, uint64_t seed) {
            return g.build(outputs, {.seed = seed});
          },
          "outputs"_a, nb::kw_only(), "seed"_a = 0,
          "Checks the graph, and gives it its first weights.");
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): see `released`.
void bind_graphs(nb::module_& module) {
  bind_computation_graph(module);
  bind_builder(module);
  module.def("load", load_bytes, "source"_a, "Reads the bytes of a .weft or ONNX file.");
  module.def(
      "load", [](const Path& path) { return released([&] { return load(path); }); }, "source"_a,
      "Reads a .weft, ONNX or Deeplearning4j file, or a Hugging Face folder.");
  module.def(
      "save", [](Graph graph, const Path& path) { released([&] { save(graph, path); }); },
      "graph"_a, "path"_a, "Writes it atomically, as ONNX if the name ends in .onnx.");
  module.def("lift_batch", &lift_batch, "graph"_a, "Opens a batch size that is fixed at 1.");
  define(
      module, "replace_head", "The graph with a new last linear layer.",
      +[](const HeadOptions& options, const Graph& graph) {
        return replace_head(graph, options).graph;
      },
      std::tuple(WEFT_KEYWORD(units), WEFT_KEYWORD(is_classifier), WEFT_KEYWORD(features),
                 WEFT_KEYWORD(seed)),
      "graph"_a);
  define(
      module, "quantize",
      "The graph with weights of 8 or 4 bits. `calibration` holds batches of typical inputs.",
      +[](const QuantizationOptions& options, Graph graph) {
        return released([&] { return quantize(graph, options); });
      },
      std::tuple(WEFT_KEYWORD(bits), WEFT_KEYWORD(calibration), WEFT_KEYWORD(keep),
                 WEFT_KEYWORD(for_training)),
      "graph"_a, nb::kw_only());
  module.def("finish_quantization", &finish_quantization, "graph"_a,
             "Stores the weights that were quantised for training as integers.");
  define(
      module, "add_lora", "The graph with LoRA adapters, and all else frozen.",
      +[](const LoraOptions& options, const Graph& graph) { return add_lora(graph, options); },
      std::tuple(WEFT_KEYWORD(patterns), WEFT_KEYWORD(rank), WEFT_KEYWORD(alpha),
                 WEFT_KEYWORD(seed)),
      "graph"_a, nb::kw_only());
  module.def(
      "merge_lora", [](Graph graph) { return released([&] { return merge_lora(graph); }); },
      "graph"_a, "The graph with each adapter added into its weight.");
  module.def("load_adapter", &load_adapter, "graph"_a, "folder"_a,
             "The graph with the adapters that peft saved there.");
  module.def("save_adapter", &save_adapter, "graph"_a, "folder"_a,
             "Writes its adapters as peft does.");
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weft::python
