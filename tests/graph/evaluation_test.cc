#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(ClassificationMetrics, CountsHitsPerClass) {
  // The predictions are 0, 0, 1, 1, 1 for the labels 0, 1, 1, 1, 2. No example touches class 3.
  ClassificationMetrics metrics({.class_names = {"ant", "bee", "cat", "dog"}});
  metrics.add(floats({2, 4}, {9, 1, 0, 0, 9, 1, 0, 0}), integers({2}, {0, 1}));
  metrics.add(floats({3, 4}, {1, 9, 0, 0, 1, 9, 0, 0, 1, 9, 0, 0}),
              floats({3, 4}, {0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}));
  EXPECT_THAT(metrics.confusion_matrix().to_vector<int>(),
              ElementsAre(1, 0, 0, 0, 1, 2, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0));
  EXPECT_DOUBLE_EQ(metrics.accuracy(), 3.0 / 5);
  EXPECT_DOUBLE_EQ(metrics.top_k_accuracy(2), 4.0 / 5);
  EXPECT_DOUBLE_EQ(metrics.precision(0), 1.0 / 2);
  EXPECT_DOUBLE_EQ(metrics.recall(1), 2.0 / 3);
  EXPECT_DOUBLE_EQ(metrics.precision(), (1.0 / 2 + 2.0 / 3 + 0) / 3);
  EXPECT_DOUBLE_EQ(metrics.f1(), (2.0 / 3 + 2.0 / 3 + 0) / 3);
  EXPECT_THAT(metrics.report(), HasSubstr("ant    50.00%     100.00%  66.67%  1\n"));
}

TEST(ClassificationMetrics, RanksMistakesByHowUnlikelyTheLabelSeemed) {
  ClassificationMetrics metrics;
  metrics.add(floats({2, 2}, {5, 3, 9, 0}), integers({2}, {1, 0}));
  metrics.add(floats({2, 2}, {0, 3, -7, 0}), integers({2}, {0, 0}));
  EXPECT_THAT(metrics.worst_mistakes(2),
              ElementsAre(testing::FieldsAre(3, 0, 1), testing::FieldsAre(2, 0, 1)));
  EXPECT_EQ(metrics.worst_mistakes(10).size(), 3);
}

TEST(ClassificationMetrics, MeasuresTheAreasUnderBothCurves) {
  // Ranked: positive; a positive tied with a negative; negative. Of four pairs 3.5 are in order,
  // and the two positives come in at precisions of 1 and 2/3.
  ClassificationMetrics metrics;
  metrics.add(floats({4}, {30, 20, 20, -1}), integers({4}, {1, 1, 0, 0}));
  EXPECT_DOUBLE_EQ(metrics.roc_area(1), 3.5 / 4);
  EXPECT_DOUBLE_EQ(metrics.precision_recall_area(1), (1 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(metrics.accuracy(), 3.0 / 4);
}

TEST(ClassificationMetrics, RanksByProbabilityRatherThanByLogit) {
  ClassificationMetrics metrics;
  metrics.add(floats({2, 3}, {10, 5, 0, -3, -1, -3}), integers({2}, {0, 1}));
  EXPECT_EQ(metrics.roc_area(1), 1);
  EXPECT_TRUE(std::isnan(metrics.roc_area(2)));
  EXPECT_EQ(metrics.roc_area(), 1);
}

TEST(ClassificationMetrics, RefusesBadRowsAndKeepsNoneOfTheirBatch) {
  ClassificationMetrics metrics;
  EXPECT_EQ(refusal([&] { metrics.add(random_floats({2, 3}), integers({2}, {0, 3})); }),
            "row 1: label 3 is not a class in 0..2");
  EXPECT_EQ(refusal([&] { metrics.add(floats({1, 2}, {0, NAN}), integers({1}, {0})); }),
            "row 0: a score is NaN");
  EXPECT_EQ(refusal([&] { metrics.add(random_floats({1, 3}), floats({1, 3}, {0, 1, 1})); }),
            "row 0: the labels do not name exactly one class");
  EXPECT_EQ(metrics.count(), 0);
}

TEST(EvaluateClassification, SkipsMaskedStepsAndKnowsAProbabilityFromALogit) {
  GraphBuilder g;
  g.add("masked", Masked{}, g.input("x", {"batch", "time", 1}), g.input("mask", {"batch", "time"}));
  const Model model(g.build({g.add("y", ActivationVertex{Activation::Sigmoid}, "masked")}));
  const Dataset data({{"x", floats({1, 3, 1}, {-1, 1, 1})}, {"mask", floats({1, 3}, {1, 1, 0})}},
                     {{"y", integers({1, 3}, {0, 1, -1})}});
  const ClassificationMetrics metrics = evaluate_classification(model, data);
  EXPECT_EQ(metrics.count(), 2);
  EXPECT_EQ(metrics.accuracy(), 1);
}

TEST(RegressionMetrics, MeasuresEachColumn) {
  // The errors are (1, 0, -2) and (0, 0, 0). The first column's labels lie 2, 0 and 2 from their
  // mean.
  GraphBuilder g;
  const Model model(g.build({g.add("y", Shift{1e6}, g.input("x", {"batch", 2}))}));
  const Dataset data(floats({3, 2}, {2, 0, 3, 0, 3, 0}),
                     floats({3, 2}, {1e6 + 1, 1e6, 1e6 + 3, 1e6, 1e6 + 5, 1e6}));
  const RegressionMetrics metrics = evaluate_regression(model, data, {.batch_size = 2});
  EXPECT_DOUBLE_EQ(metrics.mean_squared_error(0), 5.0 / 3);
  EXPECT_DOUBLE_EQ(metrics.mean_absolute_error(), (3.0 / 3 + 0) / 2);
  EXPECT_DOUBLE_EQ(metrics.r_squared(0), 1 - 5.0 / 8);
  EXPECT_EQ(metrics.r_squared(1), 1);
}

}  // namespace
}  // namespace weft::test
