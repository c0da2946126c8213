// REINFORCE learns to balance a pole on a cart, acting with the weights that it is training.
#include <cmath>
#include <iostream>
#include <vector>

#include <weft/weft.h>

using namespace weft;

namespace {

/// The cart's place and speed, and the pole's angle and speed, by Barto, Sutton and Anderson
/// (1983).
struct CartPole {
  void push(int64_t action) {
    const float thrust =
        ((action == 1 ? 10.0F : -10.0F) + 0.05F * spin * spin * std::sin(angle)) / 1.1F;
    const float turn = (9.8F * std::sin(angle) - std::cos(angle) * thrust) /
                       (0.5F * (4.0F / 3 - std::cos(angle) * std::cos(angle) / 11));
    place += 0.02F * speed;
    speed += 0.02F * (thrust - turn * std::cos(angle) / 22);
    angle += 0.02F * spin;
    spin += 0.02F * turn;
  }
  bool stands() const { return std::abs(place) < 2.4F && std::abs(angle) < 0.21F; }

  float place = 0;
  float speed = 0;
  float angle = 0.01F;
  float spin = 0;
};

Value reinforce(Value logits, Value taken, Value reward) {
  const Value advantage = (reward - mean(reward)) / sqrt(variance(reward) + 1e-8);
  return -mean(sum(log_softmax(logits) * one_hot(taken, 2), 1) * advantage);
}

}  // namespace

int main() {
  GraphBuilder g;
  auto hidden = g.add("hidden", Dense{32, Activation::Tanh}, g.input("state", {"batch", 4}));
  auto logits = g.add("logits", Dense{2}, hidden);
  auto action = g.add(
      "action", [](VertexContext& context, Value x) { return context.random_category(x); }, logits);
  auto loss = g.add("loss", reinforce, logits, g.input("taken", {"batch"}, DType::I64),
                    g.input("reward", {"batch"}));
  Trainer trainer(g.build({action, loss}), {.losses = {{loss}}, .updater = Adam{5e-3}});

  double usual_steps = 0;
  for (int episode = 0; episode < 2000 && usual_steps < 150; ++episode) {
    std::vector<float> states;
    std::vector<int64_t> taken;
    for (CartPole cart; cart.stands() && taken.size() < 200; cart.push(taken.back())) {
      const std::vector state = {cart.place, cart.speed, cart.angle, cart.spin};
      taken.push_back(trainer.predict(Tensor::of({1, 4}, state), action).item<int64_t>());
      states.insert(states.end(), state.begin(), state.end());
    }
    // Each step earns 1, and later ones count for less.
    const int64_t steps = std::ssize(taken);
    std::vector<float> rewards(steps, 1);
    for (int64_t t = steps - 2; t >= 0; --t) rewards[t] += 0.99F * rewards[t + 1];
    trainer.step({{"state", Tensor::of({steps, 4}, states)},
                  {"taken", Tensor::of({steps}, taken)},
                  {"reward", Tensor::of({steps}, rewards)}});
    usual_steps += 0.05 * (static_cast<double>(steps) - usual_steps);
  }
  std::cout << "after " << trainer.num_steps() << " episodes the pole stands for " << usual_steps
            << " steps\n";
  return usual_steps >= 150 ? 0 : 1;
}
