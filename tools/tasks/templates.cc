#include "weft/tools/tasks/templates.h"

#include <algorithm>

#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/serialization/data/tables/wiring.h"

namespace weft::tasks {
namespace {

std::string normed_convolution(GraphBuilder& g, const std::string& x, Conv2d conv,
                               Activation activation) {
  conv.bias = false;
  return g.add("norm", BatchNorm{.activation = activation}, g.add("conv", conv, x));
}

std::string residual_block(GraphBuilder& g, const std::string& x, int64_t channels,
                           int64_t stride) {
  const Conv2d same = {.channels = channels, .kernel = 3, .padding = 1};
  Conv2d strided = same;
  strided.stride = stride;
  std::string branch = g.block("first", normed_convolution, x, strided, Activation::Relu);
  branch = g.block("second", normed_convolution, branch, same, Activation::Identity);
  const Conv2d projection = {.channels = channels, .kernel = 1, .stride = stride};
  const std::string shortcut =
      stride == 1 ? x
                  : g.block("shortcut", normed_convolution, x, projection, Activation::Identity);
  const std::string sum =
      g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, branch, shortcut);
  return g.add("relu", ActivationVertex{Activation::Relu}, sum);
}

/// Adds to `parts` what stands for the columns of one input.
void embed_columns(GraphBuilder& g, const NamedType& input,
                   const std::vector<const TableColumn*>& columns,
                   std::vector<std::string>& parts) {
  constexpr int64_t kUnits = 16;
  const std::string& x = input.name;
  if (input.type.dtype == DType::I64) {
    const Embedding vectors = {std::ssize(columns[0]->categories) + 1, kUnits,
                               Initializer::normal(0, 0.05)};
    return parts.push_back(g.add(x + ".embedding", vectors, x));
  }
  int64_t kept = 0;
  const auto keep_up_to = [&](int64_t end) {
    if (end > kept)
      parts.push_back(
          end - kept == input.type[1] ? x : g.add(join_text(x, kept), Subset{kept, end}, x));
  };
  for (int64_t at = 0; const TableColumn* column : columns) {
    if (column->is_indexed) {
      keep_up_to(at);
      kept = at + 1;
      parts.push_back(
          g.add(join_text(column->input, column->input.empty() ? "" : ".", "category", at),
                CategoryEmbedding{at, std::ssize(column->categories) + 1, kUnits}, x));
    }
    at += column->width();
  }
  keep_up_to(input.type[1].number());
}

}  // namespace

std::string add_embeddings(GraphBuilder& g, const std::vector<NamedType>& inputs,
                           const TablePreprocessing& table) {
  std::vector<std::string> parts;
  for (size_t i = 0;
       const std::vector<size_t>& group : internal::group_by_input(table.columns, inputs)) {
    std::vector<const TableColumn*> columns(group.size());
    std::ranges::transform(group, columns.begin(),
                           [&](size_t column) { return &table.columns[column]; });
    embed_columns(g, inputs[i++], columns, parts);
  }
  return parts.size() == 1 ? parts[0] : g.add("embedded", Merge{}, parts);
}

std::string add_mlp(GraphBuilder& g, std::string x, const std::vector<int64_t>& widths) {
  for (int layer = 1; const int64_t width : widths) {
    x = g.add(join_text("hidden", layer++), Dense{.units = width, .activation = Activation::Relu},
              x);
  }
  return x;
}

std::string add_resnet(GraphBuilder& g, std::string x, const std::vector<int64_t>& widths,
                       int64_t side) {
  // The stem brings a large picture down to at most about 56 pixels, as ResNet-18's does.
  const int64_t kernel = side > 56 ? 5 : 3;
  const Conv2d stem = {.channels = widths.at(0),
                       .kernel = kernel,
                       .stride = side > 56 ? 2 : 1,
                       .padding = kernel / 2};
  x = g.block("stem", normed_convolution, x, stem, Activation::Relu);
  if (side > 112) x = g.add("stem.pool", MaxPool2d{.kernel = 3, .stride = 2, .padding = 1}, x);
  for (size_t i = 0; i < widths.size(); ++i) {
    x = g.block(join_text("block", i + 1), residual_block, x, widths[i], i == 0 ? 1 : 2);
  }
  return g.add("pool", GlobalAveragePool{}, x);
}

}  // namespace weft::tasks
