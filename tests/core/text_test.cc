// Escaping, tables, and the form in which names are compared.
#include <gtest/gtest.h>

#include "weft/core/text/escaping.h"
#include "weft/core/text/table.h"
#include "weft/core/text/unicode.h"
#include "weft/core/text/wording.h"

namespace weft {
namespace {

using internal::folded;

// The decomposed forms are those of Python's unicodedata.normalize("NFD", name).
TEST(Names, MatchWhetherTheirAccentsAreJoinedOrApart) {
  EXPECT_EQ(folded("\u1100\u1169\u110b\u1163\u11bc\u110b\u1175"), "고양이");
  EXPECT_EQ(folded("\u30cf\u309a\u30f3\u30bf\u3099"), "パンダ");
  EXPECT_EQ(folded("\u03b3\u03b1\u0301\u03c4\u03b1"), "γάτα");
  EXPECT_EQ(folded("Vie\u0323\u0302t"), "việt");
  EXPECT_EQ(folded("Vie\u0302\u0323t"), "việt");
  EXPECT_EQ(folded("I\u0307zmir"), folded("İzmir"));
}

TEST(Names, MatchWhateverTheirCaseWidthAndSpacing) {
  EXPECT_EQ(folded(" New\t\u00a0York\u3000"), "new york");
  EXPECT_EQ(folded("ΣΚΎΛΟΣ"), folded("σκύλος"));
  EXPECT_EQ(folded("ＡＢＣ１"), "abc1");
  EXPECT_EQ(folded("ﾊﾟﾝﾀﾞ"), "パンダ");
}

TEST(Names, ThatOnlyLookAlikeStayApart) {
  EXPECT_NE(folded("10²"), folded("102"));
  EXPECT_NE(folded("Maße"), folded("Masse"));
  EXPECT_NE(folded("má"), folded("mà"));
  EXPECT_EQ(folded("A\xff"), "A\xff");
}

TEST(Escaping, LeavesNothingThatSteersATerminal) {
  EXPECT_EQ(text::printable("é\x1b[2J\n\xff"), "é\\x1b[2J\\x0a\\xff");
  EXPECT_EQ(text::printable("\u009b"), "\\xc2\\x9b");
  const std::string reversal = {'\xe2', '\x80', '\xae'};
  EXPECT_EQ(text::printable(reversal), "\\xe2\\x80\\xae");
  EXPECT_EQ(text::printable_lines("a\n\r"), "a\n\\x0d");
}

TEST(Escaping, AnExcerptEndsOnAWholeCharacter) {
  EXPECT_EQ(text::excerpt(std::string(39, 'a') + "éé"), '"' + std::string(39, 'a') + "é...\"");
}

TEST(TextTable, AlignsByTheWidthOnATerminal) {
  // The third name is the syllable 양 in three parts.
  EXPECT_EQ(text::aligned(
                {{{"左", "1"}, {"e\u0301", "22"}, {"\u110b\u1163\u11bc", "3"}, {"\n", "4"}}, 1}),
            "左     1\n"
            "e\u0301     22\n"
            "\u110b\u1163\u11bc     3\n"
            "\\x0a   4\n");
}

TEST(Wording, GroupsCountsAndCutsLists) {
  EXPECT_EQ(text::grouped(-123456), "-123,456");
  EXPECT_EQ(text::counted(2000, "row"), "2,000 rows");
  EXPECT_EQ(text::list_of({"a", "b", "c"}, 1), "a and 2 more");
}

}  // namespace
}  // namespace weft
