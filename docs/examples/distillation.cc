// A small student learns from a larger teacher, on points that have no labels.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

ComputationGraph classifier(int64_t width) {
  GraphBuilder g;
  auto hidden = g.add("hidden", Dense{width, Activation::Relu}, g.input("points", {"batch", 4}));
  return g.build({g.add("logits", Dense{4}, hidden)});
}

/// A point's class is the axis on which it is furthest from 0.
Tensor classes_of(const NdArray<float>& points) { return argmax(abs(points), 1); }

}  // namespace

int main() {
  const NdArray<float> labelled = random_normal({2000, 4}, Random(1));
  Trainer teaching(classifier(128), {.loss = CrossEntropy{}, .updater = Adam{1e-2}});
  teaching.fit(Dataset(labelled, classes_of(labelled)), {.epochs = 10, .progress = false});

  GraphBuilder g;
  auto points = g.input("points", {"batch", 4});
  auto teacher = g.add("teacher", teaching.graph(), points);
  auto student = g.add("student", classifier(12), points);
  ComputationGraph both = g.build({student, teacher});
  both.freeze("teacher");

  const auto softened = [](Value own, Value taught) {
    constexpr double kTemperature = 2;
    return KlDivergence{}.build(own / kTemperature, softmax(taught / kTemperature));
  };
  Trainer learning(both, {.losses = {{.output = student, .loss = softened, .against = {teacher}}},
                          .updater = Adam{1e-2}});
  learning.fit(Dataset(random_normal({8000, 4}, Random(2))), {.epochs = 5, .progress = false});

  const NdArray<float> unseen = random_normal({2000, 4}, Random(3));
  const Model small(learning.graph().with_outputs({student}));
  const double accuracy =
      evaluate_classification(small, Dataset(unseen, classes_of(unseen))).accuracy();
  std::cout << small.graph().num_parameters() << " parameters, accuracy " << accuracy << '\n';
  return accuracy > 0.9 ? 0 : 1;
}
