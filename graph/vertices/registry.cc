#include "weft/graph/vertices/registry.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/attention.h"
#include "weft/graph/vertices/catalog.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/expression.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/recurrent.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/graph/vertices/spatial.h"

namespace weft {
namespace {

class FieldLister {
 public:
  template <typename T>
  void operator()(std::string_view name, T& /*field*/) {
    fields.push_back({std::string(name), kind_of<T>()});
    if constexpr (detail::NamedEnum<T>)
      fields.back().choices.assign(enum_names(T{}).begin(), enum_names(T{}).end());
  }
  template <typename T>
  void operator()(std::string_view name, std::optional<T>& field) {
    (*this)(name, field.emplace());
    fields.back().is_optional = true;
  }

  std::vector<VertexDescription::Field> fields;

 private:
  using Kind = VertexDescription::Field::Kind;

  template <typename T>
  static constexpr Kind kind_of() {
    constexpr bool kIsOfKind[] = {std::same_as<T, bool>,
                                  std::integral<T>,
                                  std::floating_point<T>,
                                  std::same_as<T, std::string>,
                                  detail::NamedEnum<T>,
                                  std::same_as<T, std::vector<int64_t>>,
                                  std::same_as<T, std::vector<double>>,
                                  std::same_as<T, std::vector<std::string>>,
                                  std::same_as<T, Extent>,
                                  std::same_as<T, Padding>,
                                  std::same_as<T, Initializer>};
    static_assert(std::ranges::count(kIsOfKind, true) > 0, "give this type of field a Kind");
    return static_cast<Kind>(std::ranges::find(kIsOfKind, true) - kIsOfKind);
  }
};

template <typename V>
VertexDescription description_of() {
  FieldLister lister;
  if constexpr (requires(V vertex) { vertex.fields(lister); }) V{}.fields(lister);
  return {std::string(V::kType), std::move(lister.fields), detail::write_fields(V{})};
}

struct BuiltIn {
  detail::VertexFactory make;
  VertexDescription (*describe)();
  bool (*holds)(const Vertex&);
};

template <typename... Vertices>
std::map<std::string_view, BuiltIn> table_of() {
  return {{Vertices::kType,
           {&detail::make_vertex<Vertices>, &description_of<Vertices>,
            [](const Vertex& vertex) { return vertex.as<Vertices>() != nullptr; }}}...};
}

const std::map<std::string_view, BuiltIn>& built_ins() {
  // clang-format off
  static const auto table = table_of<
      ToFloat, Scale, Shift, Rounding, L2Distance, L2Normalize,
      Attention, Rotary, MultiHeadAttention, TransformerBlock,
      Conv1d, Conv2d, Conv3d, DepthwiseConv2d, SeparableConv2d,
      ConvTranspose1d, ConvTranspose2d, ConvTranspose3d,
      Dense, Embedding, CategoryEmbedding, ActivationVertex, PRelu, Dropout,
      ElementWiseVertex, ExpressionVertex,
      BatchNorm, LayerNorm, RmsNorm, GroupNorm, LocalResponseNorm,
      MaxPool1d, MaxPool2d, MaxPool3d, GlobalMaxPool,
      AveragePool1d, AveragePool2d, AveragePool3d, GlobalAveragePool,
      Flatten, Merge, Subset, Stack, Unstack, Reshape, Permute,
      Lstm, Gru, SimpleRnn,
      Masked, DropMask, LastTimeStep, DuplicateToTimeSeries, ReverseTimeSeries,
      Positions, ClassToken, PositionalEncoding,
      Upsample, Pad, Crop, PoolHelper, SpaceToDepth>();
  // clang-format on
  return table;
}

struct Registered {
  std::mutex mutex;
  std::map<std::string, detail::VertexFactory, std::less<>> factories;
};

Registered& registered() {
  static Registered instance;
  return instance;
}

}  // namespace

std::vector<VertexDescription> describe_vertices() {
  std::vector<VertexDescription> all;
  for (const auto& [type, built_in] : built_ins()) all.push_back(built_in.describe());
  return all;
}

Vertex built_in_vertex(std::string_view type, const Attributes& attributes) {
  const detail::VertexFactory make = internal::find_built_in(type);
  if (make == nullptr) throw InvalidArgument("there is no built-in vertex '", type, "'");
  return with_context([&] { return type; }, [&] { return make(attributes); });
}

void detail::register_vertex(std::string_view type, VertexFactory factory) {
  if (built_ins().contains(type)) {
    throw InvalidArgument("'", type, "' is a built-in vertex; give yours a prefix, as in 'acme.",
                          type, "'");
  }
  const std::lock_guard lock(registered().mutex);
  registered().factories.insert_or_assign(std::string(type), factory);
}

namespace internal {

detail::VertexFactory find_built_in(std::string_view type) {
  const auto found = built_ins().find(type);
  return found == built_ins().end() ? nullptr : found->second.make;
}

detail::VertexFactory find_registered(std::string_view type) {
  const std::lock_guard lock(registered().mutex);
  const auto found = registered().factories.find(type);
  return found == registered().factories.end() ? nullptr : found->second;
}

bool is_built_in(const Vertex& vertex) {
  const auto found = built_ins().find(vertex.type());
  return found != built_ins().end() && found->second.holds(vertex);
}

std::vector<std::string_view> built_in_types() {
  std::vector<std::string_view> types;
  for (const auto& [type, built_in] : built_ins()) types.push_back(type);
  return types;
}

}  // namespace internal
}  // namespace weft
