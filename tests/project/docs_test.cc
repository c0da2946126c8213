// Keeps the C++ in README.md, CONTRIBUTING.md and docs/ compiled and run.
//
// Every block fenced as `cpp` or `c`, or in docs/python.md as `python`, must be an excerpt of one
// file that the tests run: a program in docs/examples, a test, or a source of the library. Write
// the code there first, then copy it.
//  - The block's lines must follow each other in that file. Indentation and blank lines are
//  ignored.
//  - A line holding only `// ...` stands for any number of lines left out.
//  - Every fence names its language (`cpp`, `sh`, `text` ...), so that no C++ goes unchecked.
#include <algorithm>
#include <span>

#include <gmock/gmock.h>

#include "tests/project/sources.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string_view>;

bool is_excerpt(Lines block, const SourceFile& source) {
  Lines lines = trimmed_lines(source.text);
  std::erase(lines, "");
  std::erase(block, "");
  auto position = lines.begin();
  for (auto first = block.begin(); first != block.end();) {
    const auto gap = std::find(first, block.end(), "// ...");
    position = std::search(position, lines.end(), first, gap);
    if (position == lines.end() && first != gap) return false;
    position += gap - first;
    first = gap == block.end() ? gap : gap + 1;
  }
  return true;
}

std::vector<std::string> unchecked_blocks(const SourceFile& page,
                                          const std::vector<SourceFile>& sources) {
  std::vector<std::string> found;
  const Lines lines = trimmed_lines(page.text);
  for (auto fence = lines.begin(); fence != lines.end(); ++fence) {
    if (!fence->starts_with("```")) continue;
    const std::string place = page.path + ":" + std::to_string(fence - lines.begin() + 1);
    const std::string_view language = fence->substr(3);
    const auto end = std::find(fence + 1, lines.end(), "```");
    const auto holds_block = [&](const auto& file) { return is_excerpt({fence + 1, end}, file); };
    if (language.empty() || language == "c++" || language == "C++" || language == "cc") {
      found.push_back(place + ": name the block's language, which is cpp for C++");
    } else if ((language == "cpp" || language == "c" ||
                (language == "python" && page.path == "docs/python.md")) &&
               std::ranges::none_of(sources, holds_block)) {
      found.push_back(place + ": the block is not an excerpt of an example or a test");
    }
    if (end == lines.end()) break;
    fence = end;
  }
  return found;
}

TEST(Docs, EveryCppBlockIsAnExcerptOfCodeThatRuns) {
  const auto sources =
      source_files({"docs/examples", "tests", "core", "ops", "graph", "serialization", "tools"},
                   {".h", ".cc", ".c", ".py"});
  for (const SourceFile& page :
       source_files({"README.md", "CHANGELOG.md", "CONTRIBUTING.md", "bench", "docs"}, {".md"})) {
    EXPECT_THAT(unchecked_blocks(page, sources), IsEmpty());
  }
}

std::vector<std::string> check(const std::string& page) {
  return unchecked_blocks({"page.md", page}, {{"a.cc", "  one();\n\n  two();\n  three();\n"}});
}

TEST(Docs, AnExcerptMayLeaveOutMarkedLines) {
  EXPECT_THAT(check("```cpp\none();\ntwo();\n```\n```sh\nls\n```\n"), IsEmpty());
  EXPECT_THAT(check("```cpp\none();\n// ...\nthree();\n// ...\n```\n"), IsEmpty());
}

TEST(Docs, ABlockThatDriftedIsFound) {
  EXPECT_THAT(check("text\n```cpp\none(1);\n```\n"), ElementsAre(HasSubstr("page.md:2")));
  EXPECT_THAT(check("```cpp\none();\nthree();\n```\n"), ElementsAre(HasSubstr("not an excerpt")));
  EXPECT_THAT(check("```cpp\ntwo();\n// ...\none();\n```\n"), ElementsAre(HasSubstr("excerpt")));
  EXPECT_THAT(check("```\nfour();\n```\n"), ElementsAre(HasSubstr("language")));
}

}  // namespace
}  // namespace weft::test
