#include <cmath>

#include <nlohmann/json.hpp>

#include "tests/support/graphs.h"
#include "tests/tools/cli.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

class EvalCommand : public Cli {
 protected:
  void file(const std::string& picture, const std::filesystem::path& place) const {
    std::filesystem::create_directories(folder_ / place.parent_path().string());
    std::filesystem::copy(folder_ / picture, folder_ / place.string());
  }
};

TEST_F(EvalCommand, GivesMeasuresByClassAndTheMistakesByFile) {
  file("left.png", "test/left/a.png");
  file("right.png", "test/left/b.png");
  file("right.png", "test/RIGHT/c.png");
  // Of the two pairs of a left and a right, one is in order and one is tied.
  EXPECT_EQ(output_of({"eval", "sides.weft", "--data", "test"}),
            "examples             3\n"
            "accuracy        66.67%\n"
            "mean precision  75.00%\n"
            "mean recall     75.00%\n"
            "mean F1         66.67%\n"
            "mean ROC area   0.7500\n"
            "\n"
            "class  examples  precision   recall      F1  ROC area\n"
            "left          2    100.00%   50.00%  66.67%    0.7500\n"
            "right         1     50.00%  100.00%  66.67%    0.7500\n"
            "\n"
            "worst mistakes\n"
            "file             label  predicted\n"
            "test/left/b.png  left   right\n");
  Json json = Json::parse(output_of({"eval", "sides.weft", "--data", "test", "--json"}));
  EXPECT_EQ(json["confusion_matrix"].dump(), "[[1,1],[0,1]]");
}

TEST_F(EvalCommand, AClassThatTheModelLacksIsRefused) {
  file("left.png", "test/left/a.png");
  file("left.png", "test/up/a.png");
  expect_failure(1, {"eval", "sides.weft", "--data", "test"}, {"up", "right"});
}

TEST_F(EvalCommand, EachLabelledOutputIsMeasured) {
  // The sums are 3, 4 and 7, 8, and are off by 0, 1 and 0, 3.
  save_npz({{"a", floats({2, 2}, {1, 2, 5, 6})},
            {"b", floats({2, 2}, {2, 2, 2, 2})},
            {"sum", floats({2, 2}, {3, 5, 7, 5})},
            {"product", floats({2, 2}, {2, 4, 10, 12})}},
           folder_ / "pairs.npz");
  Json json = Json::parse(
      output_of({"eval", "pair.weft", "--data", "pairs.npz", "--json", "--batch", "1"}));
  EXPECT_EQ(json["mean_absolute_error"], 1);
  EXPECT_DOUBLE_EQ(json["root_mean_squared_error"].get<double>(), std::sqrt(10.0 / 4));
  EXPECT_EQ(json["worst_mistakes"].dump(),
            R"([{"id":"1","label":5,"predicted":8},{"id":"0","label":5,"predicted":4}])");
  EXPECT_EQ(json["other_outputs"][0]["r_squared"], 1);
}

TEST_F(EvalCommand, SeveralLabelsOfOneExampleAreSeparateAnswers) {
  // The logits are 1, 1 and 1, -1.
  save_npz({{"image", floats({2, 1, 2, 2}, {1, 1, 0, 0, 1, -1, 0, 0})},
            {"logits", integers({2, 2}, {1, 1, 0, 0})}},
           folder_ / "tags.npz");
  Json json = Json::parse(output_of({"eval", "sides.weft", "--data", "tags.npz", "--json"}));
  EXPECT_EQ(json["accuracy"], 0.75);
}

TEST_F(EvalCommand, ThePageStandsAloneAndKeepsNamesAsText) {
  const std::string name = "<img src=x onerror='a()'>&";
  file("right.png", "test/" + name + "/<script>.png");
  notes_of(
      {"eval", "sides.weft", "--data", "test", "--classes", name + ",b", "--report", "page.html"});
  const std::string page = read_file(folder_ / "page.html");
  EXPECT_THAT(page,
              HasSubstr("&#60;img src=x onerror=&#39;a()&#39;&#62;&#38;/&#60;script&#62;.png"));
  for (const char* live : {"<img", "<script", "<link", "url(", "://"}) {
    EXPECT_THAT(page, testing::Not(HasSubstr(live)));
  }
}

}  // namespace
}  // namespace weft::test
