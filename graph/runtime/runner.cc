#include <algorithm>

#include "weft/graph/runtime/feedback.h"
#include "weft/graph/runtime/growing.h"
#include "weft/graph/runtime/inputs.h"
#include "weft/graph/runtime/model_core.h"

namespace weft {

using internal::Piece;

Runner::Runner(Model model)
    : model_(std::move(model)), feedback_(internal::usual_feedback(model_.graph())) {
  internal::check_feedback(model_.graph(), feedback_);
  if (feedback_.empty()) model_.core_->folded(Piece::First);
}

Runner::Runner(Model model, std::vector<Feedback> feedback)
    : model_(std::move(model)), feedback_(std::move(feedback)) {
  internal::check_feedback(model_.graph(), feedback_);
  if (feedback_.empty()) model_.core_->folded(Piece::First);
}

Tensor Runner::step(const Tensor& input) {
  NamedTensors shown;
  for (const NamedType& output : model_.graph().outputs()) {
    if (std::ranges::count(feedback_, output.name, &Feedback::output) == 0)
      shown.set(output.name, {});
  }
  internal::only_output(shown);  // Refuses, before any state changes.
  return internal::only_output(step(NamedTensors{{"", input}}));
}

NamedTensors Runner::step(const NamedTensors& inputs) {
  internal::ModelCore& core = *model_.core_;
  if (feedback_.empty()) {
    const Piece piece = state_.empty() ? Piece::First : Piece::Later;
    return core.run(inputs, {.piece = piece, .carried = &state_, .keeps_room = true}).outputs;
  }
  NamedTensors next;
  const NamedTensors all = internal::complete_inputs(core.graph(), feedback_, state_, inputs, next);
  NamedTensors results;
  for (const auto& [name, tensor] : core.run(all, {.keeps_room = true}).outputs) {
    for (const auto& [output, input] : feedback_) {
      // An encoder's keys are given once, and are empty afterwards.
      if (output == name) next.set(input, tensor.num_elements() > 0 ? tensor : all.at(input));
    }
    if (std::ranges::count(feedback_, name, &Feedback::output) == 0)
      results.set(name, internal::has_room(tensor) ? tensor.clone() : tensor);
  }
  state_ = std::move(next);
  return results;
}

NamedTensors Runner::state() const {
  NamedTensors copy;
  for (const auto& [name, tensor] : state_) copy.set(name, tensor.clone());
  return copy;
}

void Runner::set_state(const NamedTensors& state) {
  if (state.empty()) return reset();
  std::vector<NamedType> expected;
  if (feedback_.empty()) {
    const internal::Function& function = model_.core_->folded(Piece::Later);
    for (const internal::Port& port : function.inputs) {
      if (port.role == internal::Role::Carry)
        expected.push_back({port.name, function.type(port.value)});
    }
  } else {
    expected = internal::kept_inputs(model_.graph(), feedback_);
  }
  state_ = with_context([] { return "the state"; },
                        [&] { return internal::conform_inputs(expected, state); });
  state_ = this->state();
}

}  // namespace weft
