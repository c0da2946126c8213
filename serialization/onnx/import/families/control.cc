// If, Loop and Scan.
#include "weft/ops/control.h"

#include <algorithm>

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

Outputs branch(Call& call) {
  call.require_known_sizes();
  const Value condition = scalar(call.input(0));
  if (condition.dtype() != DType::Bool)
    throw InvalidArgument("its condition is ", condition.type());
  const auto run = [&](bool holds) {
    return call.run(call.subgraph(holds ? "then_branch" : "else_branch"), {});
  };
  if (const std::optional<double> known = known_number(condition)) return run(known != 0);
  // PyTorch writes "squeeze this axis if it is 1" as branches of different ranks. A rank must be
  // known now, so the first branch that suits the types is taken, and the other is refused.
  const auto only = [&](bool holds, const Error& reason) {
    const std::string message =
        join_text("these inputs need a branch that could not be imported beside the other (",
                  reason.what(), "); give their sizes with `.input_sizes`");
    // The first check comes before the branch could fail for a less telling reason.
    const Value is_taken = holds ? condition : !condition;
    const Value checked = check(is_taken, is_taken, message);
    Values results = run(holds);
    for (Value& result : results) result = check(result, checked, message);
    return results;
  };
  try {
    return if_else(condition, [&] { return run(true); }, [&] { return run(false); });
  } catch (const InvalidArgument& reason) {
    try {
      return only(true, reason);
    } catch (const InvalidArgument&) {
      return only(false, reason);
    }
  }
}

Outputs loop(Call& call) {
  call.require_known_sizes();
  const Subgraph& body = call.subgraph("body");
  if (body.outputs.size() + 1 < body.inputs.size())
    throw InvalidArgument("its body drops a carried value");
  const Value yes = call.constant(Tensor::scalar(true));
  Values carried;
  for (size_t i = 2; i < body.inputs.size(); ++i) carried.push_back(call.exact_input(i));
  return while_loop(call.has_input(0) ? scalar(call.input(0)) : call.constant(kToEnd),
                    call.optional_input(1).value_or(yes), carried, [&](Value round, Values inputs) {
                      const int64_t count = std::ssize(inputs);
                      inputs.insert(inputs.begin(), {round, yes});
                      const Values made = call.run(body, inputs);
                      return LoopRound{made[0], Values(made.begin() + 1, made.begin() + 1 + count),
                                       Values(made.begin() + 1 + count, made.end())};
                    });
}

Value move_axis(Value x, int64_t from, int64_t to) {
  std::vector<int64_t> order = axes_except(x, from);
  order.insert(order.begin() + normalize_axis(to, x.rank()), normalize_axis(from, x.rank()));
  return std::ranges::is_sorted(order) ? x : transpose(x, order);
}

/// `inputs` are the states and then the sequences.
Values scan_one(Call& call, const Values& inputs) {
  const Subgraph& body = call.subgraph("body");
  const int64_t states = std::ssize(inputs) - call.integer("num_scan_inputs");
  if (states < 0 || states >= std::ssize(inputs) || states > std::ssize(body.outputs))
    throw InvalidArgument("num_scan_inputs does not suit its inputs and outputs");
  const auto setting = [&](std::string_view name, size_t index) {
    const auto list = call.get_or(name, std::vector<int64_t>());
    if (!list.empty() && index >= list.size()) throw InvalidArgument(name, " is too short");
    return list.empty() ? 0 : list[index];
  };
  Values sequences(inputs.begin() + states, inputs.end());
  for (size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] = move_axis(sequences[i], setting("scan_input_axes", i), 0);
    if (setting(call.version() < 9 ? "directions" : "scan_input_directions", i) != 0)
      sequences[i] = flip(sequences[i], 0);
  }
  Values results = scan_steps(sequences, Values(inputs.begin(), inputs.begin() + states),
                              [&](const Values& rows, Values arguments) {
                                arguments.insert(arguments.end(), rows.begin(), rows.end());
                                const Values made = call.run(body, arguments);
                                return ScannedStep{Values(made.begin(), made.begin() + states),
                                                   Values(made.begin() + states, made.end())};
                              });
  for (size_t i = 0; Value& output : std::span(results).subspan(states)) {
    if (setting("scan_output_directions", i) != 0) output = flip(output, 0);
    output = move_axis(output, 0, setting("scan_output_axes", i++));
  }
  return results;
}

Outputs scan_rows(Call& call) {
  call.require_known_sizes();
  const bool has_batch = call.version() < 9;
  if (has_batch && call.has_input(0)) throw Unsupported("sequence_lens is not supported");
  Values inputs;
  for (size_t i = 0; i < call.subgraph("body").inputs.size(); ++i)
    inputs.push_back(call.exact_input(has_batch ? i + 1 : i));
  if (!has_batch) return scan_one(call, inputs);
  return scan_steps(inputs, {}, [&](const Values& example, const Values&) {
    return ScannedStep{{}, scan_one(call, example)};
  });
}

}  // namespace

Operators control_operators() { return {{"If", branch}, {"Loop", loop}, {"Scan", scan_rows}}; }

}  // namespace weft::internal
