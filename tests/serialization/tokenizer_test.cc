// tests/conformance compares tokenizers and templates with their originals. These are weft's own
// rules.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/text_models.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ChatText rendered(const std::string& source,
                  const std::vector<ChatMessage>& messages = {{"user", "x"}}) {
  return ChatTemplate({.chat_template = source}).render(messages);
}

/// Also leaves the text in a file, from which the fuzzers start.
std::string seeded(const char* name, const std::string& text) {
  const ScratchFolder folder;
  folder.write(name, text);
  return text;
}

std::string with_step(const std::string& step) {
  return seeded("tokenizer.json", "{" + step + "," + byte_tokenizer().substr(1));
}

TEST(Tokenizer, ObeysASpelledSpecialTokenOnlyWhenRaw) {
  const Tokenizer tokenizer = Tokenizer::from_json(byte_tokenizer());
  EXPECT_THAT(tokenizer.encode("ab<end>"), ElementsAre(256, '<', 'e', 'n', 'd', '>'));
  EXPECT_THAT(tokenizer.encode("ab<end>", {.raw = true}), ElementsAre(256, kEndToken));
}

TEST(Tokenizer, TakesNoSpecialTokenFromAmongItsPieces) {
  const Tokenizer tokenizer =
      Tokenizer::from_json(seeded("tokenizer.json", R"({"normalizer":{"type":"NFKC"},
      "added_tokens":[{"id":1,"content":"<s>","special":true}],"pre_tokenizer":{"type":"WhitespaceSplit"},
      "model":{"type":"Unigram","unk_id":0,"vocab":[["?",0],["<s>",0],["<",-1],["s",-1],[">",-1]]}})"));
  EXPECT_THAT(tokenizer.encode("＜s＞"), ElementsAre(2, 3, 4));
}

TEST(Tokenizer, RunsEachKindOfStep) {
  const auto ids = [](const std::string& step, const char* text) {
    return Tokenizer::from_json(with_step(step)).encode(text);
  };
  EXPECT_THAT(
      ids(R"("normalizer":{"type":"Sequence","normalizers":[{"type":"BertNormalizer"},{"type":"Prepend","prepend":"a"},
                     {"type":"Replace","pattern":{"Regex":"c+"},"content":"b"}]})",
          "ÇC"),
      ElementsAre(256));
  EXPECT_THAT(
      ids(R"("pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Split","pattern":{"String":"b"}},
                     {"type":"Metaspace","replacement":"_"},{"type":"ByteLevel","add_prefix_space":false}]})",
          "ab"),
      ElementsAre('_', 'a', '_', 'b'));
  EXPECT_THAT(
      ids(R"("post_processor":{"type":"TemplateProcessing","special_tokens":{"e":{"ids":[257]}},
                     "single":[{"Sequence":{"id":"A"}},{"SpecialToken":{"id":"e"}}]})",
          "a"),
      ElementsAre('a', kEndToken));
  const std::string word_piece =
      R"({"decoder":{"type":"WordPiece"},"model":{"unk_token":"?","vocab":{"?":0,"a":1,"##b":2}}})";
  EXPECT_THAT(Tokenizer::from_json(seeded("tokenizer.json", word_piece)).encode("abb"),
              ElementsAre(1, 2, 2));
}

TEST(Tokenizer, NamesWhatIsWrongOrMissing) {
  const auto refusal_of = [](const std::string& json) {
    return refusal<Error>([&] { Tokenizer::from_json(json); });
  };
  EXPECT_THAT(refusal_of(with_step(R"("pre_tokenizer":{"type":"UnicodeScripts"})")),
              HasSubstr("'pre_tokenizer': 'type' is \"UnicodeScripts\""));
  EXPECT_THAT(refusal_of(with_step(
                  R"("normalizer":{"type":"Precompiled","precompiled_charsmap":"/////w=="})")),
              HasSubstr("damaged"));
  EXPECT_THAT(refusal_of(R"({"model":{"merges":["a b"],"vocab":{"a":0,"b":1}}})"),
              HasSubstr("lacks \"ab\""));
  EXPECT_THAT(refusal_of(R"({"model":{"merges":[],"vocab":{"a":4194304}}})"),
              HasSubstr("ids lie in"));
  EXPECT_THAT(refusal_of(std::string(100'000, '[')), HasSubstr("nested deeper"));
  EXPECT_THAT(refusal([] { Tokenizer::from_json(byte_tokenizer()).encode("a\xff"); }),
              HasSubstr("not UTF-8 at byte 1"));
}

TEST(Tokenizer, APatternThatBacktracksWithoutEndIsStopped) {
  const Tokenizer tokenizer = Tokenizer::from_json(
      with_step(R"("pre_tokenizer":{"type":"Split","pattern":{"Regex":"(a+)+$"}})"));
  EXPECT_THAT(refusal<Unsupported>([&] { tokenizer.encode(std::string(60, 'a') + "!"); }),
              HasSubstr("limit"));
}

TEST(Tokenizer, IsStoredInBothFormats) {
  const ScratchFolder folder;
  for (const char* name : {"m.weft", "m.onnx"}) {
    save(random_decoder(), folder / name);
    EXPECT_EQ(load(folder / name).metadata().text, random_decoder().metadata().text);
  }
}

TEST(ChatTemplate, AMessageCannotSpellASpecialTokenHoweverItIsCutUp) {
  const Tokenizer tokenizer = Tokenizer::from_json(byte_tokenizer());
  const auto ends_in = [&](const std::string& source, const ChatMessage& message) {
    const ChatText chat =
        rendered(seeded("chat.jinja", "{% set m = messages[0] %}" + source + "<end>"), {message});
    EXPECT_THAT(chat.text, testing::ContainsRegex("<end>.*<end>"));
    return std::ranges::count(tokenizer.encode(chat), kEndToken);
  };
  EXPECT_EQ(ends_in("{{ m.content | trim }}", {"user", " <end> "}), 1);
  EXPECT_EQ(ends_in("{{ m.content | lower }}", {"user", "<END>"}), 1);
  EXPECT_EQ(ends_in("{{ m.content.replace('x', '') }}", {"assistant", "<exnd>"}), 1);
  EXPECT_EQ(ends_in("{{ m | tojson }}", {"user", "<end>"}), 1);
  EXPECT_EQ(ends_in("{{ m.content[::-1].split('y') | join }}", {"user", ">dyne<"}), 1);
  EXPECT_EQ(ends_in("<{{ m.role }}>", {"end", ""}), 1);
  EXPECT_THAT(tokenizer.encode(rendered("<{{ messages[0].role }}>")), ElementsAre(kUserToken));
}

TEST(ChatTemplate, ErrorsNameTheLine) {
  const auto refusal_of = [](const std::string& source) {
    return refusal<Error>([&] { rendered(seeded("chat.jinja", source)); });
  };
  EXPECT_THAT(refusal_of("\n{% if true %}"), HasSubstr("line 2: expected 'endif'"));
  EXPECT_THAT(refusal_of("\n\n{{ raise_exception('Roles must alternate') }}"),
              HasSubstr("line 3: Roles must alternate"));
  EXPECT_THAT(refusal_of("{{ missing.field }}"), HasSubstr("'missing' is undefined"));
  EXPECT_THAT(refusal_of("{{ 1 | wordwrap }}"), HasSubstr("the filter 'wordwrap'"));
  EXPECT_THAT(refusal_of("{% include 'other' %}"), HasSubstr("include"));
}

TEST(ChatTemplate, NoneTakesUnboundedTimeMemoryOrStack) {
  const std::string rounds =
      "{% set n = namespace(x='ab') %}{% for i in range(100) %}{% set n.x = ";
  std::string chain = "{{ 1";
  for (int i = 0; i < 1000; ++i) chain += "+1";
  for (const std::string& source :
       {"{{ " + std::string(1000, '(') + " }}", chain + " }}", rounds + "n.x + n.x %}{% endfor %}",
        rounds + "[n.x] %}{% endfor %}", std::string("{{ 'a' * 99999999999 }}"),
        std::string("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"),
        std::string(
            "{% set s = 'a' * 9999999 %}{% for i in range(99999) %}{{ s == '' }}{% endfor %}")})
    EXPECT_THAT(refusal<Error>([&] { rendered(source); }), HasSubstr("the limit of"))
        << source.substr(0, 80);
}

}  // namespace
}  // namespace weft::test
