#include "weft/serialization/data/table.h"

#include <cmath>
#include <locale>
#include <sstream>

#include <zlib.h>

#include "tests/serialization/checks.h"
#include "weft/core/random.h"

namespace weft::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsNan;
using Cells = std::vector<std::vector<std::string>>;

/// The header, if there is one, and the rows.
Cells cells_of(std::string_view content, const TableFormat& format = {}) {
  const ScratchFolder folder;
  TableReader table(folder.write("t.csv", content), format);
  Cells cells;
  if (table.has_header()) cells.push_back(table.columns());
  while (table.next()) {
    auto& row = cells.emplace_back();
    for (size_t column = 0; column < table.columns().size(); ++column) {
      row.emplace_back(table.text(column));
    }
  }
  return cells;
}

/// Row after row, with NaN for what is missing.
std::vector<double> numbers_of(std::string_view content, const TableFormat& format = {}) {
  const ScratchFolder folder;
  TableReader table(folder.write("t.csv", content), format);
  std::vector<double> numbers;
  while (table.next()) {
    for (size_t column = 0; column < table.columns().size(); ++column) {
      numbers.push_back(table.number(column).value_or(NAN));
    }
  }
  return numbers;
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int index = 0; index < count; ++index) result += text;
  return result;
}

std::string utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(is_big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Table, AByteOrderMarkDoesNotZeroTheFirstValue) {
  EXPECT_THAT(numbers_of("\ufeff1.5,2\r\n3,4"), ElementsAre(1.5, 2, 3, 4));
}

TEST(Table, AHeaderIsNoRowAndAQuotedCommaNoSeparator) {
  EXPECT_EQ(cells_of("a,b\n1,\"x,y\"\n"), (Cells{{"a", "b"}, {"1", "x,y"}}));
}

TEST(Table, ARowOfAnotherLengthIsNamed) {
  EXPECT_THAT([] { numbers_of("1,2\n3\n"); }, refuses<BadRow>("t.csv, line 2", "1 cell", "has 2"));
  EXPECT_THAT([] { numbers_of("a,b\n1,2,3\n"); }, refuses<BadRow>("line 2", "3 cells"));
}

TEST(Table, EveryWayOfSavingGivesTheSameTable) {
  const std::string saved[] = {
      "a,b\n1.5,2\n3,4\n",
      "a;b\r\n1,5;2\r\n3;4\r\n",
      "a\tb\r1.5\t2\r3\t4",
      "a|b\n1.5|2\n3|4\n",
      "sep=;\na;b\n1,5;2\n3;4\n",
      "\ufeff\"a\",\"b\"\n\"1,5\",\"2\"\n\"3\",\"4\"\n",
      " a , \"b\" \n 1.5 ,\u00a02\n3,\t4\n",
      "a,b,\n1.5,2,\n3,4,\n",
      "a,b\n1.5,2,\n3,4,,\n",
      "a,b,,\n1.5,2\n3,4\n",
      "\n\na,b\n\n1.5,2\n,\n  \n3,4\n\n\n\x1a",
      "Sales report\n\na,b\n1.5,2\n3,4\n",
      "Sales, by region;\nExported 2024-01-31;\n;\na;b\n1,5;2\n3;4\n",
      "# made by a script, today\na,b\n1.5,2\n3,4\n",
      utf16(u"\ufeffa\tb\r\n1,5\t2\r\n3\t4\r\n", false),
      utf16(u"\ufeffa,b\n1.5,2\n3,4\n", true),
  };
  for (const std::string& content : saved) {
    EXPECT_THAT(cells_of(content)[0], ElementsAre("a", "b")) << content;
    EXPECT_THAT(numbers_of(content), ElementsAre(1.5, 2, 3, 4)) << content;
  }
}

TEST(Table, AGzippedTableIsReadAndACutOneRefused) {
  const ScratchFolder folder;
  gzFile file = gzopen((folder / "t.gz").c_str(), "wb");
  gzputs(file, "a,b\n1,2\n");
  gzclose(file);
  const std::string bytes = read_file(folder / "t.gz");
  EXPECT_THAT(numbers_of(bytes), ElementsAre(1, 2));
  EXPECT_THAT([&] { numbers_of(bytes.substr(0, bytes.size() - 6)); }, refuses<FormatError>("cut"));
}

TEST(Table, TextComesOutAsUtf8) {
  EXPECT_EQ(cells_of("Gr\xf6\xdf;\x80\nx;y\n")[0], (Cells::value_type{"Größ", "€"}));
  EXPECT_EQ(cells_of("\xe4\xe0\n", {.encoding = "windows-1251"})[0][0], "да");
  EXPECT_EQ(cells_of(utf16(u"\ufeff名😀\n", false))[0][0], "名😀");
  const std::string ascii = "a\n" + repeated("some plain words\n", 30000);
  EXPECT_EQ(cells_of(ascii + "caf\xe9\n").back()[0], "café");
  EXPECT_THAT([&] { cells_of(ascii + "café\ncaf\xe9\n"); },
              refuses<FormatError>("line 30003", "`.encoding`"));
  EXPECT_THAT([] { cells_of("a\n", {.encoding = "klingon"}); },
              refuses<InvalidArgument>("klingon"));
}

TEST(Table, AnotherCodePageIsReadRightOrRefused) {
  EXPECT_EQ(cells_of("id\n\xcc\xee\xf1\xea\xe2\xe0\n\xc8\xe2\xe0\xed\n")[1][0], "Москва");
  EXPECT_EQ(cells_of("id\n\x82\xb3\x82\xad\x82\xe7\n\x83\x5e\x83\x69\x83\x4a\n")[1][0], "さくら");
  const std::string polish =
      "id\n\xa3\xf3"
      "d\x9f\nKrak\xf3w\nGda\xf1sk\nPozna\xf1\n";
  EXPECT_THAT([&] { cells_of(polish); }, refuses<FormatError>("`.encoding`", "windows-1250"));
  EXPECT_EQ(cells_of(polish, {.encoding = "windows-1250"})[1][0], "Łódź");
  const std::string unmarked = utf16(u"a,b\n1,2\n", false);
  EXPECT_THAT([&] { cells_of(unmarked); }, refuses<FormatError>("`.encoding`", "utf-16le"));
  EXPECT_EQ(cells_of(unmarked, {.encoding = "utf-16le"})[1][1], "2");
}

TEST(Table, ARowOfUnitsIsLeftOutButAMistakeIsNot) {
  EXPECT_THAT(numbers_of("area,mass\nm2,[kg]\n1,2\n3,4\n"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT([] { numbers_of("area,mass\nabc,7\n1,2\n3,4\n"); }, refuses<BadRow>("line 2"));
}

TEST(Table, QuotesHoldNewlinesAndLinesAreStillCounted) {
  EXPECT_EQ(cells_of("a,b\n\"x\r\n\"\"y\"\"\",5\" pipe\n")[1],
            (Cells::value_type{"x\n\"y\"", "5\" pipe"}));
  EXPECT_THAT([] { numbers_of("\"a\nb\",c\n\n1,2\n3,4\n5,six\n"); },
              refuses<BadRow>("t.csv, line 6, column 'c': \"six\" is not a number"));
}

TEST(Table, AnOpenQuoteSwallowsNoRows) {
  const ScratchFolder folder;
  TableReader table(folder.write("t.csv", "a,b\n1,\"x\n2,\"y\"\n"));
  EXPECT_THAT([&] { table.next(); }, refuses<BadRow>("line 2", "quote"));
  ASSERT_TRUE(table.next());
  EXPECT_EQ(table.line(), 3);
  EXPECT_EQ(table.text(1), "y");
}

TEST(Table, NumbersAreReadAsSpreadsheetsShowThem) {
  EXPECT_THAT(numbers_of("a\tb\n1,234.5\t12,345\n+1e3\t−2\n$1,200\t12.5%\nTRUE\tfalse\n"),
              ElementsAre(1234.5, 12345, 1000, -2, 1200, 0.125, 1, 0));
  EXPECT_THAT(numbers_of("a;b\n1.234,5;1.234\n1\u202f000;-3,5 €\n"),
              ElementsAre(1234.5, 1234, 1000, -3.5));
  EXPECT_THAT(numbers_of("a,b\n(12.5),3-\n７１．５,($4)\n"), ElementsAre(-12.5, -3, 71.5, -4));
  EXPECT_THAT(numbers_of("x\n1,5\n-2,25\n3\n"), ElementsAre(1.5, -2.25, 3));
  for (const char* cell : {"1.2.3", "1 2", "12abc", "inf", "1e999", "0x10", "--1", "(-1)", "-1-",
                           "()", "$", "%", "."}) {
    EXPECT_THAT([&] { numbers_of("a;b\n1.5;"s + cell); }, refuses<BadRow>("not a number")) << cell;
  }
}

TEST(Table, ARowCalledTotalIsARow) { EXPECT_EQ(cells_of("a,b\nx,1\ny,2\nTotal,3\n,\n").size(), 4); }

TEST(Table, WhatIsAmbiguousNamesItsFlag) {
  EXPECT_THAT([] { numbers_of("a;b\n1.234;2\n"); }, refuses<FormatError>("line 2", "`.decimal`"));
  EXPECT_THAT([] { numbers_of("a,b\n\"1,234\",2\n"); }, refuses<FormatError>("1234 or 1.234"));
  EXPECT_THAT(numbers_of("a;b\n1.234;2\n", {.decimal = ','}), ElementsAre(1234, 2));
  EXPECT_THAT(numbers_of("a;b\n1.234;2\n", {.decimal = '.'}), ElementsAre(1.234, 2));
  EXPECT_THAT(numbers_of("a,b\n1.234,2\n"), ElementsAre(1.234, 2));
  EXPECT_THAT([] { cells_of("a;b,c\nd;e,f\n"); }, refuses<FormatError>("`.separator`"));
  EXPECT_EQ(cells_of("a;b,c\nd;e,f\n", {.separator = ';'})[1][1], "e,f");
  EXPECT_THAT([] { cells_of("1,x,3\n4,5,6\n"); }, refuses<FormatError>("`.header_line` to 1"));
}

TEST(Table, AHeaderIsToldFromARow) {
  const auto has_header = [](std::string_view content, const TableFormat& format = {}) {
    return TableReader(ScratchFolder().write("t.csv", content), format).has_header();
  };
  EXPECT_FALSE(has_header("5.1,3.5,setosa\n4.9,3.0,setosa\n"));
  EXPECT_FALSE(has_header("0,1,2\n3,4,5\n"));
  EXPECT_FALSE(has_header("a,b\n1,2\n", {.header_line = 0}));
  EXPECT_TRUE(has_header("0,1,target\n0.5,0.25,1\n"));
  EXPECT_TRUE(has_header("country,2019,2020\nPeru,5,6\n"));
  EXPECT_EQ(cells_of(",a\n0,5\n")[0], (Cells::value_type{"column 1", "a"}));
  EXPECT_EQ(cells_of("x,y\n7,8\n1,2\n", {.header_line = 2})[0], (Cells::value_type{"7", "8"}));
  EXPECT_THAT(numbers_of("1,\n3,4\n5,6\n"), ElementsAre(1, IsNan(), 3, 4, 5, 6));
}

TEST(Table, MissingCellsAreNeverZeros) {
  EXPECT_THAT(numbers_of("a,b\n,1\nNA,n/a\nNaN,#N/A\n"),
              ElementsAre(IsNan(), 1, IsNan(), IsNan(), IsNan(), IsNan()));
  const TableFormat own = {.missing = std::vector<std::string>{"-999"}};
  EXPECT_THAT(numbers_of("a,b\n-999,1\n", own), ElementsAre(IsNan(), 1));
  EXPECT_THAT([&] { numbers_of("a,b\nNA,1\n", own); }, refuses<BadRow>("\"NA\""));
}

TEST(Table, ColumnsAreFoundWhateverTheirCaseAndSpacing) {
  const TableReader table(ScratchFolder().write("t.csv", "Sepal Length,ÉTAGE,x,x,y,Y\n"));
  EXPECT_EQ(table.find("sepal_length"), 0);
  EXPECT_EQ(table.find("e\u0301tage"), 1);
  EXPECT_EQ(table.find("Y"), 5);
  EXPECT_EQ(table.find("z"), std::nullopt);
  EXPECT_THAT([&] { table.find("x"); }, refuses<FormatError>("two columns", "'x'"));
}

TEST(Table, WhatIsNoTableIsRefused) {
  EXPECT_THAT([] { cells_of("\n \n"); }, refuses<FormatError>("t.csv", "no table"));
  EXPECT_THAT([] { cells_of("PK\3\4 and so on"); }, refuses<FormatError>("cut short or damaged"));
  EXPECT_THAT([] { cells_of("abc\0\0\0\0def"s); }, refuses<FormatError>("binary"));
  const std::string endless(kMaxTableRowBytes + 300000, 'x');
  EXPECT_THAT([&] { cells_of(endless); }, refuses<FormatError>("limit"));
  EXPECT_THAT([&] { cells_of("a\nb\n" + endless); }, refuses<FormatError>("line 3", "limit"));
}

TEST(Table, WhatIsWrittenIsReadBackAcrossManyBuffers) {
  constexpr std::string_view kPieces[] = {"x", "é", "語", ",", "\"", "\n", ";", "0", "y z"};
  const Random random(1);
  Cells cells = {{"a", "b", "c"}};
  for (uint64_t draw = 0; cells.size() < 30000;) {
    for (std::string& cell : cells.emplace_back(3, "t")) {
      while (random.bits(draw++) % 5 != 0) cell += kPieces[random.bits(draw++) % 9];
    }
  }
  std::ostringstream out;
  TableWriter writer(out);
  for (const auto& row : cells) {
    for (const std::string& cell : row) writer.text(cell);
    writer.end_row();
  }
  EXPECT_TRUE(cells_of(out.str()) == cells);
}

TEST(TableWriter, TakesEveryTypeOfInteger) {
  std::ostringstream out;
  TableWriter(out).number(-5).number(uint8_t{7}).number(UINT64_MAX).end_row();
  EXPECT_EQ(out.str(), "-5,7,18446744073709551615\n");
}

TEST(TableWriter, NoTextBecomesAFormulaAndNoLocaleIsHeeded) {
  struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  std::ostringstream out;
  out.imbue(std::locale(out.getloc(), new DecimalComma));
  TableWriter writer(out);
  writer.text("=1+1").text("@x").text("-2+3").text(" =A1").text("-5").text("007").end_row();
  writer.number(0.1F).number(-2.5).number(int64_t{12345}).end_row();
  writer.text("").end_row();
  EXPECT_EQ(out.str(), "'=1+1,'@x,'-2+3,\"' =A1\",-5,007\n0.1,-2.5,12345\n\"\"\n");
}

}  // namespace
}  // namespace weft::test
