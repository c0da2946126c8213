// Loading, describing, quantising and saving.
#include "tools/c/objects.h"
#include "weft/serialization/model_file.h"
#include "weft/tools/tasks/quantization.h"

using namespace weft;
using namespace weft::c;

weft_graph::weft_graph(ComputationGraph described) : graph(std::move(described)) {
  for (const auto* side : {&graph.inputs(), &graph.outputs()}) {
    for (const auto& [name, type] : *side) {
      std::vector<int64_t>& shape = shapes.emplace_back();
      for (const Size& size : type.sizes) shape.push_back(size.is_number() ? size.number() : -1);
      ports.push_back({name.c_str(), number_of(type.dtype), type.rank(), shape.data()});
    }
  }
  for (const std::string& name : graph.metadata().class_names) class_names.push_back(name.c_str());
  const size_t inputs = graph.inputs().size();
  description = {inputs,
                 ports.data(),
                 ports.size() - inputs,
                 ports.data() + inputs,
                 class_names.size(),
                 class_names.data(),
                 graph.num_parameters()};
}

weft_status weft_load(const char* path, weft_graph** graph) {
  return make_handle(graph, [&] { return load(required(path, "path")); });
}

weft_status weft_load_memory(const void* bytes, size_t size, weft_graph** graph) {
  return make_handle(
      graph, [&] { return load(span_of(static_cast<const std::byte*>(bytes), size, "bytes")); });
}

weft_status weft_save(const weft_graph* graph, const char* path) {
  return guarded([&] {
    const auto held = find(graph);
    save(held->graph, required(path, "path"));
  });
}

weft_status weft_quantize(const weft_graph* graph, int32_t bits, const char* data,
                          weft_graph** quantized) {
  return make_handle(quantized, [&] {
    const tasks::Quantized made =
        tasks::quantize(find(graph)->graph, {.bits = bits, .data = data != nullptr ? data : ""});
    log_notes(made.notes);
    return made.graph;
  });
}

weft_status weft_describe(const weft_graph* graph, const weft_description** description) {
  return guarded([&] { *required(description, "description") = &find(graph)->description; });
}

weft_status weft_describe_json(const weft_graph* graph, const char** json) {
  return guarded([&] {
    const auto held = find(graph);
    const std::lock_guard lock(held->json_mutex);
    if (held->json.empty()) held->json = tasks::inspect_as_json(held->graph);
    *required(json, "json") = held->json.c_str();
  });
}
