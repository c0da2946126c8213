#include "tests/tools/cli.h"
#include "weft/serialization/data/npy.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using Usage = Cli;

TEST_F(Usage, HelpGoesToStdoutWithAnExample) {
  for (const std::string name : {"run", "train", "eval", "new", "inspect", "convert", "bench"}) {
    EXPECT_THAT(output_of({"--help"}), HasSubstr(name));
    EXPECT_THAT(output_of({name, "--help"}), HasSubstr("Example: weft " + name));
  }
}

TEST_F(Usage, TheVersionNamesOneDnnAndTheInstructionSet) {
  EXPECT_THAT(output_of({"--version"}),
              testing::MatchesRegex("weft [0-9.]+\noneDNN 3[0-9.]+\ninstruction set .+\n"));
#ifdef __x86_64__
  EXPECT_THAT(shell("ONEDNN_MAX_CPU_ISA=SSE41 \"$weft\" --version").out, HasSubstr("set SSE4.1\n"));
#endif
}

TEST_F(Usage, AClosedPipeEndsTheProgramQuietly) {
  save_npy(Tensor::zeros(DType::F32, {20000, 1, 2, 2}), folder_ / "many.npy");
  const Outcome outcome = shell(R"(trap '' PIPE; "$weft" run sides.weft many.npy | head -n 1)");
  EXPECT_THAT(outcome.out, testing::StartsWith("row "));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Usage, AFullDiskIsAFailure) {
  const Outcome outcome = shell(R"("$weft" run sides.weft left.png > /dev/full)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write"));
}

TEST_F(Usage, WrongUsageEndsWithStatusTwo) {
  expect_failure(2, {}, {"run, generate, train, eval, new, inspect, convert, bench"});
  expect_failure(2, {"walk"}, {"walk"});
  expect_failure(2, {"run", "sides.weft"}, {"INPUT"});
  expect_failure(2, {"train", "sides.weft", "-o", "out.weft"}, {"--data"});
  expect_failure(2, {"convert", "sides.weft", "out.pt"}, {".weft or .onnx"});
  expect_failure(2, {"convert", "sides.weft", "out.weft", "--opset", "13"}, {"--opset"});
  expect_failure(2, {"inspect", "sides.weft", "--fast"}, {"--fast"});
  expect_failure(2, {"run", "pair.weft", "in.npz", "-o", "out.npy"}, {"2 outputs", "--output"});
  const std::pair<std::string, std::string> settings[] = {
      {"-o", "out.xls"},     {"--format", "xml"}, {"--atol", "1"},       {"--mean", "a"},
      {"--scale", "1/0"},    {"--std", "0"},      {"--size", "0"},       {"--fit", "pad"},
      {"--separator", "ab"}, {"-o", ""},          {"--threads", "0"},    {"--threads", "99999"},
      {"--batch", "1.5"},    {"--top", "two"},    {"--precision", "f16"}};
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
    expect_failure(1, {"convert", name, "out.onnx"}, {name, cause});
    expect_failure(1, {"eval", name, "--data", "."}, {name, cause});
    expect_failure(1, {"train", name, "--data", ".", "-o", "out.weft"}, {name, cause});
    expect_failure(1, {"bench", name}, {name, cause});
  }
}

TEST_F(Usage, Bf16SaysSoWhereItFallsBackOnF32) {
  const Outcome outcome =
      shell("ONEDNN_MAX_CPU_ISA=AVX2 \"$weft\" run sides.weft left.png --precision bf16");
  EXPECT_THAT(outcome.err, HasSubstr("no bf16 instructions"));
  EXPECT_EQ(outcome.out, shell("ONEDNN_MAX_CPU_ISA=AVX2 \"$weft\" run sides.weft left.png").out);
}

}  // namespace
}  // namespace weft::test
