// Text through the command.
#include <nlohmann/json.hpp>

#include "tests/support/text_models.h"
#include "tests/tools/cli.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

class Texts : public Cli {
 protected:
  Texts() {
    save(counting_encoder(), folder_ / "encoder.weft");
    save(random_decoder(), folder_ / "decoder.weft");
  }

  /// The first number of each vector, which is the mean of the text's bytes.
  std::vector<float> means_of(const std::string& file, const std::string& content,
                              std::vector<std::string> flags = {}) const {
    folder_.write(file, content);
    flags.insert(flags.begin(), {"run", "encoder.weft", file, "-o", "v.npy"});
    notes_of(flags);
    return load_npy(folder_ / "v.npy").transpose({1, 0}).rows(0, 1).to_vector<float>();
  }
};

TEST_F(Texts, LinesAsPeopleSaveThemGiveTheSameVectors) {
  const std::vector<float> expected = {'2', ',', '5'};
  for (const std::string& content : {std::string("13\n,\n5\n"), std::string("13\r\n,\r\n5"),
                                     std::string("\xef\xbb\xbf"
                                                 "13\r,\r5\r"),
                                     std::string("\xff\xfe"
                                                 "1\0"
                                                 "3\0\n\0,\0\n\0"
                                                 "5\0",
                                                 14)})
    EXPECT_EQ(means_of("t.txt", content), expected);
  EXPECT_EQ(means_of("t.csv", "n,Body\n1,13\n2,\",\"\n3,5\n", {"--text", "body"}), expected);
  EXPECT_EQ(means_of("t.jsonl", "{\"text\":\"13\"}\n\n{\"text\":\",\"}\n{\"text\":\"5\"}"),
            expected);
  expect_failure(1, {"run", "encoder.weft", "t.csv"}, {"--text", "Body"});
}

TEST_F(Texts, TheStoredColumnIsFoundInJsonAndNeverTakenForAText) {
  ComputationGraph graph = counting_encoder();
  Metadata metadata = graph.metadata();
  metadata.text->columns = {"body"};
  graph.set_metadata(metadata);
  save(graph, folder_ / "encoder.weft");
  EXPECT_THAT(means_of("t.jsonl", R"({"text":"1","body":"5"})"), testing::ElementsAre('5'));
  EXPECT_THAT(shell("printf 'n,Body\\n1,5\\n' | \"$weft\" run encoder.weft -").err,
              HasSubstr("give --text the column 'body'"));
  EXPECT_EQ(means_of("t.txt", "body\n").size(), 1);
}

TEST_F(Texts, ALongOneIsNeverCutInSilence) {
  folder_.write("t.txt", "1\n111111119\n");
  const Outcome refused = weft({"run", "encoder.weft", "t.txt", "--format", "csv"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err,
              HasSubstr("line 2: the text has 9 tokens, but the model takes 8; --truncate"));
  EXPECT_THAT(refused.out, HasSubstr("1,49,1\n"));
  EXPECT_THAT(notes_of({"run", "encoder.weft", "t.txt", "--truncate"}),
              HasSubstr("1 text was cut to 8 tokens"));
  folder_.write("t.csv", "text,kind\n1,x\n111111119,y\n");
  expect_failure(1,
                 {"train", "encoder.weft", "--data", "t.csv", "--target", "kind", "-o", "m.weft"},
                 {"t.csv, line 3", "--truncate"});
}

TEST_F(Texts, AnyModelOfTextLearnsClassesOrNumbers) {
  std::string table = "words,kind,size\n";
  for (int i = 0; i < 64; ++i)
    table += i % 2 == 0 ? join_text(i, " x,plain,10.5\n") : join_text(i, "!,loud,30.5\n");
  folder_.write("t.csv", table);
  folder_.write("new.txt", "7!\n7 x\n");
  notes_of({"train", "decoder.weft", "--data", "t.csv", "--text", "words", "--target", "kind",
            "--epochs", "20", "-o", "m.onnx"});
  EXPECT_THAT(output_of({"run", "m.onnx", "new.txt", "--format", "csv"}),
              testing::ContainsRegex("1,loud,.*\n2,plain,"));
  EXPECT_THAT(output_of({"eval", "m.onnx", "--data", "t.csv"}), HasSubstr("100.00%"));
  notes_of({"train", "m.onnx", "--data", "t.csv", "--target", "size", "--new-head", "--epochs",
            "40", "-o", "n.weft"});
  EXPECT_LT(
      tasks::evaluate(load(folder_ / "n.weft"), folder_ / "t.csv").value("mean_absolute_error"), 2);
}

TEST_F(Texts, OnlyRepliesAndTheirEndsAreLabelsAndPlainTextIsLearnedWhole) {
  const auto labels_in = [&](const char* file, const std::string& content, int64_t most) {
    folder_.write(file, content);
    const auto source = Examples(folder_ / file, random_decoder(), {.text = {.max_tokens = most}})
                            .source(random_decoder());
    std::vector<int64_t> all;
    for (int64_t row = 0; row < source->size(); ++row) {
      const Tensor labels = source->read({&row, 1}, Random(0)).labels.at("logits");
      std::ranges::copy(labels.reshape({-1}).rows(0, source->length(row)).to_vector<int64_t>(),
                        std::back_inserter(all));
    }
    return all;
  };
  const std::string turn = R"({"role":"user","content":"q"},{"role":"assistant","content":"r"})";
  EXPECT_THAT(labels_in("t.jsonl", R"({"messages":[)" + turn + "," + turn + "]}", 0),
              testing::ElementsAre(-100, -100, 'r', kEndToken, -100, -100, -100, 'r', kEndToken));
  EXPECT_THAT(labels_in("t.txt", "123\n456\n", 3),
              testing::ElementsAre('2', '3', '\n', '4', '5', '6', kEndToken));
  folder_.write("t.jsonl", R"({"text":"x"})"
                           "\n"
                           R"({"messages":[{"role":"user","content":"q"}]})");
  expect_failure(1, {"train", "decoder.weft", "--data", "t.jsonl", "-o", "m.weft"},
                 {"t.jsonl, line 2", "no reply"});
}

TEST_F(Texts, AdaptersTeachAReplyInEveryFormThatTheyTake) {
  folder_.write(
      "t.jsonl",
      R"({"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"Yo!"}]})");
  notes_of({"train", "decoder.weft", "--data", "t.jsonl", "--lora", "8", "--epochs", "100",
            "--rate", "0.02", "-o", "m.weft", "--save-adapter", "lora"});
  notes_of({"convert", "m.weft", "merged.onnx", "--merge-lora"});
  EXPECT_EQ(output_of({"generate", "m.weft", "--prompt", "hi"}), "Yo!\n");
  EXPECT_EQ(output_of({"generate", "decoder.weft", "--adapter", "lora", "--prompt", "hi"}),
            "Yo!\n");
  EXPECT_EQ(shell("echo hi | $weft generate merged.onnx").out, "Yo!\n");
  EXPECT_EQ(load(folder_ / "m.weft").num_trained_parameters(), 8 * (64 + 48 + 48));
  expect_failure(1, {"generate", "lora", "--prompt", "hi"}, {"only an adapter", "--adapter"});
}

TEST_F(Texts, GenerateTalksOnATerminalAndKeepsItSafe) {
  save(reciting_model("o\x1b!", kPlainChat), folder_ / "m.weft");
  const std::string talk = shell(
                               "printf 'x\\nyy\\n' | script -qec \"$weft generate m.weft --json\" "
                               "/dev/null | tr -d ' \\r\\n'")
                               .out;
  EXPECT_THAT(talk, HasSubstr("[258,120,257,111,27,33,257,258,121,121,257]"));
  EXPECT_THAT(shell("script -qec \"$weft generate m.weft --prompt x\" /dev/null").out,
              HasSubstr("o\\x1b!"));
  const auto made = nlohmann::json::parse(
      output_of({"generate", "m.weft", "--prompt", "x", "--json", "--stop", "!"}));
  EXPECT_EQ(made["text"], "o\x1b");
  EXPECT_GT(made["decode_tokens_per_second"], 0);
  expect_failure(2, {"generate", "m.weft", "--prompt", "x", "--top-p", "2"}, {"--top-p is 2"});
}

}  // namespace
}  // namespace weft::test
