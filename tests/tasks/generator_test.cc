#include <cmath>
#include <map>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "tests/support/text_models.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using tasks::Generation;
using tasks::GenerationOptions;
using tasks::Generator;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> pieces_of(const std::string& text, GenerationOptions options = {}) {
  std::vector<std::string> pieces;
  options.on_text = [&](std::string_view piece) { return pieces.emplace_back(piece), true; };
  Generator(reciting_model(text)).generate("?", options);
  return pieces;
}

TEST(Generator, StreamsWholeCharacters) {
  EXPECT_THAT(pieces_of("xé😀"), ElementsAre("x", "", "é", "", "", "", "😀", ""));
  EXPECT_THAT(pieces_of("xé", {.max_tokens = 2}), ElementsAre("x", "\uFFFD"));
}

TEST(Generator, HoldsBackWhatMayBecomeAStopString) {
  EXPECT_THAT(pieces_of("12345", {.stop = {"34"}}), ElementsAre("1", "2", "", ""));
  EXPECT_THAT(pieces_of("12345", {.stop = {"23x", "5y"}}),
              ElementsAre("1", "", "", "234", "", "5"));
}

TEST(Generator, SaysWhyItEnded) {
  Generator generator(reciting_model("123", kPlainChat));
  const Generation whole = generator.generate("x");
  EXPECT_THAT(whole.prompt_token_ids, ElementsAre(kUserToken, 'x', kEndToken));
  EXPECT_THAT(whole.token_ids, ElementsAre('1', '2', '3', kEndToken));
  EXPECT_EQ(whole.end, Generation::End::Stop);
  EXPECT_EQ(generator.generate("x", {.max_tokens = 2}).end, Generation::End::Length);
  EXPECT_EQ(generator.generate("x", {.on_text = [](std::string_view) { return false; }}).end,
            Generation::End::Cancelled);
  EXPECT_EQ(generator.complete(std::string(39, 'x')).text, "12");
  EXPECT_THAT(refusal<TooLong>([&] { generator.complete(std::string(41, 'x')); }),
              HasSubstr("41 tokens, but the model takes 40"));
  EXPECT_THAT(generator.generate("<user>", {.raw = true}).prompt_token_ids,
              ElementsAre(kUserToken));
}

TEST(Generator, GivesWhatTheWholeModelWouldWithAnyPast) {
  const Model whole(random_decoder());
  Generator generator(random_decoder());
  std::vector<int64_t> tokens = {5, 9, 7};
  for (const size_t kept : {3, 8, 14, 4}) {
    tokens.resize(kept, 11);
    const Generation made = generator.complete(tokens, {.max_tokens = 5});
    for (const int64_t token : made.token_ids) {
      const Tensor scores = whole.run(Tensor::of({1, std::ssize(tokens)}, tokens));
      EXPECT_EQ(tokens.emplace_back(token), argmax(scores, -1).to_vector<int64_t>().back());
    }
  }
}

TEST(Generator, DrawsByTheChancesThatAreLeft) {
  ComputationGraph model = reciting_model("x");
  NdArray<float> scores(Tensor::full(DType::F32, {259, 259}, -1000));
  for (const auto& [token, chance] :
       {std::pair('1', 0.5F), {'2', 0.3F}, {'3', 0.15F}, {'4', 0.05F}})
    scores.slice(all(), int64_t{token}).fill(std::log(chance));
  model.set_weight("logits.weight", scores);
  Generator generator(model);
  const auto shares = [&](GenerationOptions options) {
    std::vector<double> found(4);
    options.max_tokens = 40;
    for (options.seed = 0; options.seed < 400; ++*options.seed) {
      for (const char letter : generator.complete("?", options).text)
        found.at(letter - '1') += 1.0 / 16000;
    }
    return found;
  };
  // Four deviations of a share of 16,000 draws are at most 0.016.
  const auto near = [](const std::vector<double>& chances) {
    return testing::Pointwise(testing::DoubleNear(0.016), chances);
  };
  EXPECT_THAT(shares({}), near({1, 0, 0, 0}));
  EXPECT_THAT(shares({.temperature = 1}), near({0.5, 0.3, 0.15, 0.05}));
  EXPECT_THAT(shares({.temperature = 0.5}),
              near({0.25 / 0.365, 0.09 / 0.365, 0.0225 / 0.365, 0.0025 / 0.365}));
  EXPECT_THAT(shares({.top_k = 2}), near({0.5 / 0.8, 0.3 / 0.8, 0, 0}));
  EXPECT_THAT(shares({.top_p = 0.6}), near({0.5 / 0.8, 0.3 / 0.8, 0, 0}));
  // Once drawn, a token's chance is raised to the power 8, and 0.5^8 is below 0.05.
  EXPECT_EQ(generator.complete("?", {.max_tokens = 5, .repetition_penalty = 8}).text, "12341");
  const auto drawn = [&](uint64_t seed) {
    return generator.complete("?", {.temperature = 1, .seed = seed}).text;
  };
  EXPECT_EQ(drawn(1), drawn(1));
  EXPECT_NE(drawn(1), drawn(2));
}

TEST(Generator, DecodesInOnePlanWithGrowingCaches) {
  std::string listing;
  Generator generator(random_decoder(),
                      {.compile = {.dump = [&](std::string_view pass, const std::string& text) {
                         if (pass == "grow_caches") listing = text;
                       }}});
  EXPECT_THAT(listing, HasSubstr("cached_attention"));
  EXPECT_THAT(refusal([] { Generator{counting_encoder()}; }), HasSubstr("does not generate"));
}

TEST(TextModel, AnswersInOrderWhateverTheLengths) {
  const tasks::TextModel model(counting_encoder());
  EXPECT_EQ(difference(model.run({"13", "5", "11177", "ab"}),
                       floats({4, 2}, {'2', 1, '5', 1, (3 * '1' + 2 * '7') / 5.0, 1, 256, 1})),
            "");
  EXPECT_THAT(refusal([&] { model.run({"1", "123456789"}); }),
              HasSubstr("text 1: the text has 9 tokens"));
}

}  // namespace
}  // namespace weft::test
