// Vertices, made from their descriptions. write_sources.py gives each a typed function.
#include <algorithm>

#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

using Field = VertexDescription::Field;
using Sides = std::variant<int64_t, std::vector<int64_t>>;

/// In the order of Field::Kind.
constexpr const char* kAnnotations[] = {
    "bool",
    "int",
    "float",
    "str",
    "str",
    "Sequence[int]",
    "Sequence[float]",
    "Sequence[str]",
    "int | Sequence[int]",
    "int | Sequence[int] | Literal['Valid', 'Same', 'Causal', 'SameLower'] | Padding",
    "Initializer"};

Extent extent_of(const Sides& sides) {
  return std::visit([](const auto& given) { return Extent(given); }, sides);
}

Padding padding_of(nb::handle value) {
  if (nb::isinstance<Padding>(value)) return nb::cast<Padding>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<Padding::Mode>(value);
  const Extent cells = extent_of(nb::cast<Sides>(value));
  return Padding::uneven(cells, cells);
}

std::string choice_of(const Field& field, const std::string& given) {
  const auto found = std::ranges::find_if(field.choices, [&](const std::string& choice) {
    return ::strcasecmp(choice.c_str(), given.c_str()) == 0;
  });
  return found == field.choices.end() ? given : *found;
}

void write_field(const Field& field, nb::handle value, detail::FieldWriter& writer) {
  const auto write = [&](auto typed) { writer(field.name, typed); };
  using enum Field::Kind;
  // clang-format off
  switch (field.kind) {
    case Bool:        return write(nb::cast<bool>(value));
    case Integer:     return write(nb::cast<int64_t>(value));
    case Real:        return write(nb::cast<double>(value));
    case Text:
    case Choice:      return write(choice_of(field, nb::cast<std::string>(value)));
    case Integers:    return write(nb::cast<std::vector<int64_t>>(value));
    case Reals:       return write(nb::cast<std::vector<double>>(value));
    case Texts:       return write(nb::cast<std::vector<std::string>>(value));
    case Extent:      return write(extent_of(nb::cast<Sides>(value)));
    case Padding:     return write(padding_of(value));
    case Initializer: return write(nb::cast<weft::Initializer>(value));
  }
  // clang-format on
}

const std::vector<VertexDescription>& catalog() {
  static const std::vector<VertexDescription> all = describe_vertices();
  return all;
}

Vertex make_vertex(const std::string& type, const nb::dict& settings) {
  const auto description = std::ranges::find(catalog(), type, &VertexDescription::type);
  if (description == catalog().end()) return built_in_vertex(type);
  Attributes attributes;
  detail::FieldWriter writer(attributes);
  for (const Field& field : description->fields) {
    const nb::object value = settings[field.name.c_str()];
    try {
      if (!value.is_none()) write_field(field, value, writer);
    } catch (const nb::cast_error&) {
      throw nb::type_error(join_text(type, ": '", field.name, "' takes ",
                                     kAnnotations[static_cast<size_t>(field.kind)], ", not ",
                                     nb::repr(value).c_str())
                               .c_str());
    }
  }
  return built_in_vertex(type, attributes);
}

nb::object attribute_as_object(const Attribute& attribute) {
  return std::visit(
      []<typename T>(const T& value) -> nb::object {
        if constexpr (std::same_as<T, internal::FunctionPointer>) {
          return nb::none();
        } else {
          return nb::cast(value);
        }
      },
      attribute);
}

/// By type, each field's name, annotation, choices and default.
nb::dict list_vertices() {
  nb::dict all;
  for (const VertexDescription& vertex : catalog()) {
    nb::list fields;
    for (const Field& field : vertex.fields) {
      const nb::object usual = vertex.defaults.contains(field.name)
                                   ? attribute_as_object(vertex.defaults.at(field.name))
                                   : nb::none();
      fields.append(nb::make_tuple(field.name, kAnnotations[static_cast<size_t>(field.kind)],
                                   field.choices, usual));
    }
    all[vertex.type.c_str()] = fields;
  }
  return all;
}

}  // namespace

void bind_vertices(nb::module_& module) {
  nb::class_<Initializer>(module, "Initializer",
                          "How a parameter gets its first values, as in PyTorch.")
      .def_static("fan_in_uniform", &Initializer::fan_in_uniform,
                  "Uniform within 1 / sqrt(fan-in) of zero.")
      .def_static("constant", &Initializer::constant, "value"_a, "That value everywhere.")
      .def_static("uniform", &Initializer::uniform, "low"_a, "high"_a, "Uniform between the two.")
      .def_static("normal", &Initializer::normal, "mean"_a, "deviation"_a, "A normal distribution.")
      .def_static("xavier_uniform", &Initializer::xavier_uniform, "gain"_a = 1.0,
                  "Variance gain^2 * 2 / (fan-in + fan-out).")
      .def_static("xavier_normal", &Initializer::xavier_normal, "gain"_a = 1.0,
                  "Variance gain^2 * 2 / (fan-in + fan-out).")
      .def_static("he_uniform", &Initializer::he_uniform, "Variance 2 / fan-in.")
      .def_static("he_normal", &Initializer::he_normal, "Variance 2 / fan-in.")
      .def_static("orthogonal", &Initializer::orthogonal, "gain"_a = 1.0,
                  "Orthonormal rows or columns.");
  nb::class_<Padding>(module, "Padding", "Cells around an input that differ at its two ends.")
      .def_static(
          "uneven",
          [](const Sides& before, const Sides& after) {
            return Padding::uneven(extent_of(before), extent_of(after));
          },
          "before"_a, "after"_a, "Each is one number for all axes, or one for each.");
  nb::class_<Vertex>(module, "Vertex", "A step of a network, such as Dense(10) gives.")
      .def_prop_ro("type", &Vertex::type, "The name by which files know it.")
      .def("__repr__", [](const Vertex& vertex) {
        return join_text(vertex.type(), '(', vertex.attributes(), ')');
      });
  module.def("_make_vertex", make_vertex);
  module.def("_list_vertices", list_vertices);
}

}  // namespace weft::python
