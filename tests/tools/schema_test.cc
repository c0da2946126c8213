// A model decides once how to read a table, and every later command obeys.
#include <chrono>
#include <cmath>

#include "tests/tools/cli.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class StoredSchema : public Cli {
 protected:
  /// Writes t.csv: the header, and `row(i, area)` for 300 areas from 30 to 200 in no order.
  void write_flats(const std::string& header, const auto& row, const std::string& end = "") const {
    std::string table = header + '\n';
    for (int i = 0; i < 300; ++i) table += row(i, 30 + i * 67 % 171) + '\n';
    folder_.write("t.csv", table + end);
  }

  static Words making(Words flags = {}) {
    flags.insert(flags.begin(), {"new", "--data", "t.csv", "--target", "y", "-o", "new.weft"});
    return flags;
  }
  static Words training(Words flags = {}) {
    flags.insert(flags.begin(), {"train", "new.weft", "--data", "t.csv", "-o", "m.weft", "--epochs",
                                 "30", "--threads", "1"});
    return flags;
  }

  void fit(const Words& flags = {}) const {
    notes_of(making(flags));
    notes_of(training());
  }

  TablePreprocessing stored(const std::string& model = "new.weft") const {
    return *load(folder_ / model).metadata().table;
  }

  Outcome run(const std::string& table, Words flags = {"-o", "p.npy"}) const {
    folder_.write("rows.csv", table);
    flags.insert(flags.begin(), {"run", "m.weft", "rows.csv"});
    return weft(flags);
  }

  /// For the first row.
  double predict(const std::string& table) const {
    const Outcome outcome = run(table);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return load_npy(folder_ / "p.npy").to_vector<double>().at(0);
  }
};

TEST_F(StoredSchema, MarkersAreStoredAndMatchAsNumbers) {
  write_flats("area,y", [](int i, int area) {
    return join_text(i % 10 == 0 ? -999 : area, ',', 1000 * area);
  });
  fit({"--na=-999"});
  EXPECT_NEAR(predict("area\n-999\n"), 115000, 15000);
  EXPECT_NEAR(predict("area\n-999.0\n"), 115000, 15000);
}

TEST_F(StoredSchema, AColumnKeepsItsDecimalMark) {
  write_flats("area\trooms\ty", [](int i, int area) {
    return join_text(area / 30, '.', area % 30 * 30 + 100, "\t3,", i % 10, '\t',
                     100 * (area / 30 * 1000 + area % 30 * 30 + 100));
  });
  fit();
  EXPECT_NEAR(predict("area\trooms\n2.500\t3\n950\t4\n"), 250000, 15000);
  EXPECT_THAT(run("area\trooms\n2.500\t3.5\n").err, HasSubstr("could be 2.5 or 2500"));
}

TEST_F(StoredSchema, APointInOneColumnProvesNothingBetweenSemicolons) {
  folder_.write("t.csv", "lat;area;y\n51.1865;2.500;1\n52.25;950;2\n");
  expect_failure(1, making(), {"'area'", "--decimal"});
}

TEST_F(StoredSchema, AColumnThatWasConstantChangesNothing) {
  write_flats("area,fee,y", [](int, int area) { return join_text(area, ",0,", 1000 * area); });
  fit();
  EXPECT_NEAR(predict("area,fee\n100,250\n"), 100000, 3000);
}

TEST_F(StoredSchema, AmountsAreNumbersOfOneUnit) {
  write_flats("area,y", [](int, int area) { return join_text(area, " m², EUR ", 10 * area); });
  fit();
  EXPECT_NEAR(predict("area\n120m²\n"), 1200, 30);
  EXPECT_NEAR(predict("area\n120\n"), 1200, 30);
  EXPECT_THAT(run("area\n120 sqft\n").err, HasSubstr("is not a number of \"m²\""));
}

TEST_F(StoredSchema, ADateIsAPointInTimeInAnySpelling) {
  write_flats("day,y", [](int i, int) {
    using namespace std::chrono;
    const year_month_day date = sys_days(2024y / 1 / 1) + days(i * 2 / 3);
    return join_text(unsigned{date.day()}, '/', unsigned{date.month()}, "/2024,", i * 2 / 3);
  });
  fit();
  EXPECT_NEAR(predict("day\n2024-07-19\n"), 200, 6);
  EXPECT_NEAR(predict("day\n01/02/2024\n"), 31, 6);
  EXPECT_THAT(run("day\n07/19/2024\n").err, HasSubstr("with the day first"));

  folder_.write("t.csv", "day,y\n01/02/2024,1.5\n01/03/2024,2.5\n");
  expect_failure(1, making(), {"line 2", "the day or the month first"});
}

TEST_F(StoredSchema, AColumnThatCountsTheRowsIsNoFeatureUnlessItIsSaidToBe) {
  write_flats("No.,noise,y",
              [](int i, int area) { return join_text(i + 1, ',', area, i < 150 ? ",a" : ",b"); });
  expect_failure(1, making(), {"'No.'", "--ignore", "--numeric"});
  notes_of(making({"--numeric", "No."}));
  EXPECT_EQ(stored().columns.size(), 2);
}

TEST_F(StoredSchema, ClosingSumsAndMeansAreKnownByTheirValues) {
  int sum = 0;
  for (int i = 0; i < 300; ++i) sum += 30 + i * 67 % 171;
  const auto row = [](int i, int area) {
    return join_text(i % 2 == 0 ? "Total," : "Shell,", area, ',', 1000 * area);
  };
  const std::string sums = join_text("Gesamtergebnis,", sum, ',', 1000 * sum, '\n');
  const std::string means =
      join_text("Moyenne,", std::lround(sum / 300.0), ',', std::lround(sum / 0.3), '\n');
  for (const std::string& end : {sums, means, sums + means}) {
    write_flats("brand,area,y", row, end);
    EXPECT_THAT(notes_of(making()), HasSubstr("line 302"));
    EXPECT_THAT(stored().columns[0].categories, ElementsAre("Shell", "Total"));
  }
  write_flats("brand,area,y", row, "Sum,100,100000\n");
  fit();
  EXPECT_THAT(stored().columns[0].categories, ElementsAre("Shell", "Sum", "Total"));
  EXPECT_NEAR(predict("brand,area\nTotal,100\n"), 100000, 3000);
}

TEST_F(StoredSchema, NoneIsAWordAmongWords) {
  const char* levels[] = {"None", "Mild", "Severe", ""};
  write_flats("pain,dose,y", [&](int i, int area) {
    return join_text(levels[i % 4], ',', i == 7 ? "None" : join_text(area), ',', levels[i % 3]);
  });
  notes_of(making());
  EXPECT_THAT(load(folder_ / "new.weft").metadata().class_names,
              ElementsAre("Mild", "None", "Severe"));
  EXPECT_THAT(stored().columns[0].categories, ElementsAre("Mild", "None", "Severe"));
  EXPECT_TRUE(stored().columns[0].marks_missing);
  EXPECT_TRUE(stored().columns[1].categories.empty());
}

TEST_F(StoredSchema, ARowThatTheModelCannotReadKeepsItsPlaceAndGetsTheReason) {
  write_flats("city,area,y", [](int i, int area) {
    return join_text(i % 2 == 0 ? "Paris," : "Berlin,", area, ',', 1000 * area);
  });
  fit();
  const std::string rows = "city,area\nPariss,50\n,\nParis,50\n,\n,\n";
  EXPECT_EQ(run(rows).status, 1);
  EXPECT_THAT(load_npy(folder_ / "p.npy").to_vector<double>(),
              ElementsAre(testing::IsNan(), testing::IsNan(), testing::DoubleNear(50000, 3000)));
  EXPECT_THAT(run(rows, {"--format", "csv"}).out,
              testing::ContainsRegex("2,.*Pariss.*\n3,.*missing.*\n4,[0-9.]+\n$"));
  EXPECT_THAT(run(rows, {"--format", "jsonl"}).out,
              HasSubstr(R"({"line":2,"error":"column 'city')"));
  EXPECT_THAT(run(rows, {}).out, HasSubstr("\"Pariss\" is none"));
  EXPECT_EQ(run(rows, {"--unknown", "fill", "--missing", "fill"}).status, 0);
}

TEST_F(StoredSchema, TrainRefusesFlagsThatContradictTheModel) {
  write_flats("area,leak,y",
              [](int, int area) { return join_text(area, ',', 2 * area, ',', 1000 * area); });
  notes_of(making());
  for (const char* flag : {"--ignore", "--id", "--categorical"}) {
    expect_failure(2, training({flag, "leak"}), {flag, "'leak'", "weft new"});
  }
  expect_failure(2, training({"--target", "rent"}), {"'rent'", "predicts 'y'", "--new-head"});
}

TEST_F(StoredSchema, TheScalesComeFromTheTrainingRowsAlone) {
  folder_.write("t.csv", "x,y\n0,0.5\n10,1.5\n100,2.5\n");
  notes_of(making());
  EXPECT_NEAR(stored().columns[0].mean, 110.0 / 3, 1e-9);
  notes_of(training({"--validation", "0.34"}));
  // Each is the mean of two rows.
  const auto near = [](double mean) { return testing::DoubleNear(mean, 1e-4); };
  EXPECT_THAT(stored("m.weft").columns[0].mean, testing::AnyOf(near(5), near(50), near(55)));
}

}  // namespace
}  // namespace weft::test
