#include "tests/tools/cli.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using Usage = Cli;

TEST_F(Usage, HelpGoesToStdoutWithAnExample) {
  for (const std::string name : {"run", "inspect", "bench"}) {
    EXPECT_THAT(output_of({"--help"}), HasSubstr(name));
    EXPECT_THAT(output_of({name, "--help"}), HasSubstr("Example: weft " + name));
  }
  EXPECT_THAT(output_of({"--version"}), testing::MatchesRegex("weft [0-9.]+\n"));
}

TEST_F(Usage, WrongUsageEndsWithStatusTwo) {
  expect_failure(2, {}, {"run, inspect, bench"});
  expect_failure(2, {"walk"}, {"walk"});
  expect_failure(2, {"run", "sides.weft"}, {"INPUT"});
  expect_failure(2, {"inspect", "sides.weft", "--fast"}, {"--fast"});
  expect_failure(2, {"run", "pair.weft", "in.npz", "-o", "out.npy"}, {"2 outputs", "--output"});
  const std::pair<std::string, std::string> settings[] = {
      {"-o", "out.csv"},  {"-o", ""},       {"--threads", "0"},    {"--threads", "99999"},
      {"--batch", "1.5"}, {"--top", "two"}, {"--precision", "f16"}};
  for (const auto& [option, value] : settings) {
    expect_failure(2, {"run", "sides.weft", "left.png", option, value}, {option});
  }
  for (const std::string seconds : {"0", "-1", "nan", "inf", "0,5"}) {
    expect_failure(2, {"bench", "sides.weft", "--seconds", seconds}, {"--seconds"});
  }
  for (const std::string shape : {"image", "image=", "image=1,,2", "image=1x2", "image=0", "1,2"}) {
    expect_failure(2, {"bench", "sides.weft", "--shape", shape}, {"--shape", shape});
  }
}

TEST_F(Usage, EverySubcommandRefusesADamagedModelWithStatusOne) {
  const std::string model = read_file(folder_ / "sides.weft");
  folder_.write("empty.weft", "");
  folder_.write("half.weft", model.substr(0, model.size() / 2));
  for (const auto& [name, cause] : {std::pair{"empty.weft", "is empty"}, {"half.weft", "cut"}}) {
    expect_failure(1, {"run", name, "left.png"}, {name, cause});
    expect_failure(1, {"inspect", name}, {name, cause});
    expect_failure(1, {"bench", name}, {name, cause});
  }
}

TEST_F(Usage, APrecisionThatIsNotThereIsRefusedRatherThanIgnored) {
  expect_failure(1, {"run", "sides.weft", "left.png", "--precision", "bf16"}, {"f32 only"});
}

}  // namespace
}  // namespace weft::test
