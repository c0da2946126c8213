// Losses, updaters and schedules. Each is a function with the name and the fields of its struct.
#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

void bind_losses(nb::module_& module) {
  const nb::class_<Loss> type(module, "Loss",
                              "What training minimises, such as CrossEntropy() gives.");
  define_settings<Loss, CrossEntropy>(
      module, "CrossEntropy", "Takes logits, and class numbers or probabilities.",
      WEFT_KEYWORD(class_weights), WEFT_KEYWORD(smoothing), WEFT_KEYWORD(ignored_label));
  define_settings<Loss, Focal>(
      module, "Focal", "CrossEntropy in which examples that are already right count for less.",
      WEFT_KEYWORD(gamma), WEFT_KEYWORD(class_weights), WEFT_KEYWORD(ignored_label));
  define_settings<Loss, Dice>(module, "Dice", "One minus the overlap with the labels.",
                              WEFT_KEYWORD(smoothing));
  define_settings<Loss, Ctc>(module, "Ctc", "Connectionist temporal classification.",
                             WEFT_KEYWORD(blank));
  define_settings<Loss, Triplet>(
      module, "Triplet",
      "Compares an anchor with the positive and the negative that `against` names.",
      WEFT_KEYWORD(margin));
  define_settings<Loss, InfoNce>(module, "InfoNce",
                                 "The cross-entropy of finding each row's partner in the batch.",
                                 WEFT_KEYWORD(temperature), WEFT_KEYWORD(symmetric));
  define_settings<Loss, BinaryCrossEntropy>(module, "BinaryCrossEntropy",
                                            "Takes logits, and labels in 0..1.",
                                            WEFT_KEYWORD(positive_weight));
  define_settings<Loss, BinaryFocal>(
      module, "BinaryFocal",
      "BinaryCrossEntropy in which examples that are already right count for less.",
      WEFT_KEYWORD(gamma), WEFT_KEYWORD(alpha));
  define_settings<Loss, MeanSquaredError>(module, "MeanSquaredError", "(output - label)^2.");
  define_settings<Loss, MeanAbsoluteError>(module, "MeanAbsoluteError", "|output - label|.");
  define_settings<Loss, Huber>(module, "Huber",
                               "Half the squared error up to `delta`, and linear beyond.",
                               WEFT_KEYWORD(delta));
  define_settings<Loss, KlDivergence>(
      module, "KlDivergence", "The divergence of softmax(logits) from the labels' probabilities.");
  define_settings<Loss, CosineDistance>(module, "CosineDistance",
                                        "One minus the cosine between output and labels.");
  define_settings<Loss, Hinge>(module, "Hinge", "max(0, 1 - label * output).",
                               WEFT_KEYWORD(squared));
  define_settings<Loss, Poisson>(module, "Poisson", "exp(output) - label * output.");
}

void bind_updaters(nb::module_& module) {
  const nb::class_<Updater> type(
      module, "Updater", "How gradients change the weights, with PyTorch's formulas and defaults.");
  define_settings<Updater, Sgd>(module, "Sgd", "Gradient descent, perhaps with momentum.",
                                WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(momentum),
                                WEFT_KEYWORD(nesterov), WEFT_KEYWORD(weight_decay));
  define_settings<Updater, Adam>(
      module, "Adam", "Divides the running mean of the gradient by the root of that of its square.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(beta1), WEFT_KEYWORD(beta2), WEFT_KEYWORD(epsilon),
      WEFT_KEYWORD(weight_decay), WEFT_KEYWORD(amsgrad));
  define_settings<Updater, AdamW>(
      module, "AdamW", "Adam with the weight decay apart from the gradient.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(beta1), WEFT_KEYWORD(beta2), WEFT_KEYWORD(epsilon),
      WEFT_KEYWORD(weight_decay), WEFT_KEYWORD(amsgrad));
  define_settings<Updater, LazyAdam>(
      module, "LazyAdam",
      "Adam that leaves alone the rows of an embedding which a batch does not use.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(beta1), WEFT_KEYWORD(beta2), WEFT_KEYWORD(epsilon),
      WEFT_KEYWORD(weight_decay));
  define_settings<Updater, AdaMax>(
      module, "AdaMax", "Adam that divides by a decaying maximum of the gradient's magnitude.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(beta1), WEFT_KEYWORD(beta2), WEFT_KEYWORD(epsilon),
      WEFT_KEYWORD(weight_decay));
  define_settings<Updater, Nadam>(module, "Nadam", "Adam with Nesterov's momentum.",
                                  WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(beta1),
                                  WEFT_KEYWORD(beta2), WEFT_KEYWORD(epsilon),
                                  WEFT_KEYWORD(weight_decay), WEFT_KEYWORD(momentum_decay));
  define_settings<Updater, AdaBelief>(
      module, "AdaBelief", "Adam on the squared difference between the gradient and its mean.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(beta1), WEFT_KEYWORD(beta2), WEFT_KEYWORD(epsilon),
      WEFT_KEYWORD(weight_decay));
  define_settings<Updater, AdaGrad>(
      module, "AdaGrad", "Divides the gradient by the root of the sum of its squares.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(epsilon), WEFT_KEYWORD(weight_decay));
  define_settings<Updater, RmsProp>(
      module, "RmsProp", "Divides the gradient by the root of the running mean of its square.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(decay), WEFT_KEYWORD(epsilon),
      WEFT_KEYWORD(momentum), WEFT_KEYWORD(weight_decay));
  define_settings<Updater, AdaDelta>(
      module, "AdaDelta", "Scales the gradient by the magnitude of the updates over its own.",
      WEFT_KEYWORD(learning_rate), WEFT_KEYWORD(rho), WEFT_KEYWORD(epsilon),
      WEFT_KEYWORD(weight_decay));
  define_settings<Updater, NoUpdate>(module, "NoUpdate", "Leaves the parameters as they are.");
}

void bind_schedules(nb::module_& module) {
  const nb::class_<Schedule> type(
      module, "Schedule",
      "Scales the learning rate. With `steps` at 0, one spans the call of `fit`.");
  define_settings<Schedule, StepDecay>(
      module, "StepDecay", "Multiplies the rate by `factor` after so many updates or epochs.",
      WEFT_KEYWORD(every), WEFT_KEYWORD(factor), WEFT_KEYWORD(by_epoch));
  define_settings<Schedule, ExponentialDecay>(
      module, "ExponentialDecay", "Multiplies the rate by `factor` after each update or epoch.",
      WEFT_KEYWORD(factor), WEFT_KEYWORD(by_epoch));
  define_settings<Schedule, PolynomialDecay>(module, "PolynomialDecay",
                                             "(1 - step / steps) ^ power.", WEFT_KEYWORD(steps),
                                             WEFT_KEYWORD(power));
  define_settings<Schedule, CosineDecay>(module, "CosineDecay",
                                         "Half a cosine wave, down to `final_factor`.",
                                         WEFT_KEYWORD(steps), WEFT_KEYWORD(final_factor));
  define_settings<Schedule, OneCycle>(
      module, "OneCycle", "Rises to the updater's rate, and falls again.", WEFT_KEYWORD(steps),
      WEFT_KEYWORD(rise), WEFT_KEYWORD(initial_factor), WEFT_KEYWORD(final_factor));
  define_settings<Schedule, WarmUp>(module, "WarmUp",
                                    "Rises for so many steps, times the schedule `then`.",
                                    WEFT_KEYWORD(steps), WEFT_KEYWORD(then));
  define_settings<Schedule, ReduceOnPlateau>(module, "ReduceOnPlateau",
                                             "Lowers the rate when the loss stops falling.",
                                             WEFT_KEYWORD(factor), WEFT_KEYWORD(patience),
                                             WEFT_KEYWORD(threshold), WEFT_KEYWORD(least_factor));
}

}  // namespace

void bind_methods(nb::module_& module) {
  bind_losses(module);
  bind_updaters(module);
  bind_schedules(module);
}

}  // namespace weft::python
