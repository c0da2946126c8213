#include "weft/graph/runtime/feedback.h"

#include <algorithm>

#include "weft/core/text/wording.h"
#include "weft/graph/names.h"

namespace weft::internal {
namespace {

constexpr std::string_view kMask = "attention_mask";
constexpr std::string_view kPositions = "position_ids";
constexpr std::string_view kUsesCache = "use_cache_branch";

const NamedType* find_named(const std::vector<NamedType>& ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &NamedType::name);
  return found == ports.end() ? nullptr : &*found;
}

bool is_fed(const std::vector<Feedback>& feedback, const std::string& input) {
  return std::ranges::count(feedback, input, &Feedback::input) > 0;
}

/// Whether the graph has a mask that grows with its past.
bool keeps_mask(const ComputationGraph& graph, const std::vector<Feedback>& feedback) {
  const NamedType* const mask = find_named(graph.inputs(), kMask);
  return mask != nullptr && mask->type.rank() == 2 && !mask->type[1].is_number() &&
         !is_fed(feedback, mask->name) && std::ranges::any_of(feedback, [](const Feedback& pair) {
           return pair.input.starts_with("past");
         });
}

/// Zeros for an input that `next` will feed. Of the first two axes, the first that is open is the
/// batch. The last may be open in the input alone, and all other open ones grow.
Tensor first_state(TensorType type, const TensorType& next, int64_t batch) {
  if (type.rank() > 2 && !type[-1].is_number()) type.sizes.back() = next[-1];
  AxisVector sizes;
  for (const Size& size : type.sizes)
    sizes.push_back(size.is_number()   ? size.number()
                    : sizes.size() < 2 ? std::exchange(batch, 0)
                                       : 0);
  return Tensor::zeros(type.dtype, Shape(sizes));
}

/// The mask of all tokens, from that of the earlier ones and whatever the caller gave.
Tensor whole_mask(const Tensor* earlier, const Tensor* given, int64_t batch, int64_t steps) {
  const int64_t before = earlier != nullptr ? earlier->shape()[1] : 0;
  if (given != nullptr && (before == 0 || given->shape() != Shape{batch, steps}))
    return given->cast(DType::I64).clone();
  if (earlier != nullptr && earlier->shape()[0] != batch) {
    throw InvalidArgument("the batch has ", batch, " rows, but had ", earlier->shape()[0],
                          " in the steps before, which only a reset forgets");
  }
  Tensor mask = Tensor::full(DType::I64, {batch, before + steps}, 1);
  const Tensor by_step = mask.transpose({1, 0});
  if (earlier != nullptr)
    by_step.rows(0, before).copy_from(earlier->cast(DType::I64).transpose({1, 0}));
  if (given != nullptr)
    by_step.rows(before, before + steps).copy_from(given->cast(DType::I64).transpose({1, 0}));
  return mask;
}

/// For the last `steps` columns of a mask, the number of tokens before each.
Tensor positions_in(const Tensor& mask, int64_t steps) {
  if (mask.rank() != 2 || mask.shape()[1] < steps)
    throw InvalidArgument("the mask ", describe(mask), " does not cover ", steps, " new tokens");
  std::vector<int64_t> positions;
  for (int64_t row = 0, length = mask.shape()[1]; row < mask.shape()[0]; ++row) {
    for (int64_t column = 0, count = 0; column < length; ++column) {
      if (column >= length - steps) positions.push_back(count);
      count += mask.values<int64_t>()[row * length + column] != 0 ? 1 : 0;
    }
  }
  return Tensor::of({mask.shape()[0], steps}, positions);
}

/// `given`, with a name for a tensor that came without one.
NamedTensors with_names(const ComputationGraph& graph, const std::vector<Feedback>& feedback,
                        const NamedTensors& given) {
  if (given.find("") == nullptr) return given;
  std::vector<std::string> names = names_of(graph.inputs());
  std::erase_if(names, [&](const std::string& name) {
    return is_fed(feedback, name) || name == kMask || name == kPositions || name == kUsesCache;
  });
  if (names.size() != 1 || given.size() != 1)
    throw InvalidArgument("give each input by its name: ", text::quoted_list(names));
  return {{names[0], given.at("")}};
}

}  // namespace

std::vector<Feedback> usual_feedback(const ComputationGraph& graph) {
  constexpr std::string_view kPresent = "present";
  std::vector<Feedback> feedback;
  for (const NamedType& output : graph.outputs()) {
    if (!output.name.starts_with(kPresent)) continue;
    for (const char* prefix : {"past_key_values", "past"}) {
      const std::string input = prefix + output.name.substr(kPresent.size());
      if (find_named(graph.inputs(), input) != nullptr) feedback.push_back({output.name, input});
    }
  }
  return feedback;
}

void check_feedback(const ComputationGraph& graph, const std::vector<Feedback>& feedback) {
  const auto type_of = [](const std::vector<NamedType>& ports, const std::string& name,
                          const char* noun) {
    const NamedType* const port = find_named(ports, name);
    if (port == nullptr)
      throw InvalidArgument("there is no ", noun, " '", name, "' among ",
                            text::quoted_list(names_of(ports)));
    return port->type;
  };
  for (const auto& [output, input] : feedback) {
    const TensorType from = type_of(graph.outputs(), output, "output");
    const TensorType to = type_of(graph.inputs(), input, "input");
    if (from.dtype != to.dtype || from.rank() != to.rank())
      throw InvalidArgument("the output '", output, "' ", from, " cannot feed '", input, "' ", to);
    if (std::ranges::count(feedback, input, &Feedback::input) > 1)
      throw InvalidArgument("two outputs feed the input '", input, "'");
  }
}

std::vector<NamedType> kept_inputs(const ComputationGraph& graph,
                                   const std::vector<Feedback>& feedback) {
  std::vector<NamedType> kept;
  for (const NamedType& input : graph.inputs()) {
    if (is_fed(feedback, input.name)) kept.push_back(input);
  }
  if (keeps_mask(graph, feedback)) kept.push_back({std::string(kMask), {DType::I64, Sizes(2)}});
  // The decoder's past and its encoder's may share a name for their lengths.
  for (NamedType& input : kept) std::ranges::replace_if(input.type.sizes, &Size::is_name, Size());
  return kept;
}

NamedTensors complete_inputs(const ComputationGraph& graph, const std::vector<Feedback>& feedback,
                             const NamedTensors& state, const NamedTensors& given,
                             NamedTensors& next) {
  NamedTensors inputs = with_names(graph, feedback, given);
  Shape tokens = {1, 1};
  for (const NamedType& input : graph.inputs()) {
    const Tensor* const tensor = inputs.find(input.name);
    if (tensor == nullptr || tensor->rank() == 0 || input.name == kMask ||
        is_fed(feedback, input.name))
      continue;
    tokens = {tensor->shape()[0], tensor->rank() > 1 ? tensor->shape()[1] : 1};
    break;
  }
  for (const auto& [output, input] : feedback) {
    if (inputs.find(input) != nullptr) continue;
    inputs.set(input, !state.empty()
                          ? state.at(input)
                          : first_state(find_named(graph.inputs(), input)->type,
                                        find_named(graph.outputs(), output)->type, tokens[0]));
  }
  const Shape& first = inputs.at(feedback[0].input).shape();
  const int64_t past = first.rank() > 2 ? first[-2] : 0;
  const auto lacks = [&](std::string_view name) {
    return find_named(graph.inputs(), name) != nullptr && inputs.find(name) == nullptr;
  };
  if (keeps_mask(graph, feedback)) {
    const Tensor ones = Tensor::full(DType::I64, {tokens[0], state.empty() ? past : 0}, 1);
    next.set(std::string(kMask), whole_mask(state.empty() ? &ones : state.find(kMask),
                                            inputs.find(kMask), tokens[0], tokens[1]));
    inputs.set(std::string(kMask),
               next.at(kMask).cast(find_named(graph.inputs(), kMask)->type.dtype));
  }
  if (lacks(kPositions)) {
    const Tensor mask =
        next.empty() ? Tensor::full(DType::I64, {tokens[0], past + tokens[1]}, 1) : next.at(kMask);
    inputs.set(std::string(kPositions), positions_in(mask, tokens[1]));
  }
  if (lacks(kUsesCache)) inputs.set(std::string(kUsesCache), Tensor::of<bool>({1}, {past > 0}));
  return inputs;
}

}  // namespace weft::internal
