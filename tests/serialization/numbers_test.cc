#include "weft/serialization/data/tables/numbers.h"

#include <cstdlib>

#include <gtest/gtest.h>

#include "weft/core/error.h"
#include "weft/core/random.h"

namespace weft::internal {
namespace {

TEST(ShortNumber, RoundsAsTheCLibraryDoes) {
  const Random random(1);
  for (uint64_t draw = 0; draw < 6000; draw += 3) {
    std::string text = join_text(random.bits(draw)).substr(0, 1 + random.bits(draw + 1) % 14);
    text.insert(random.bits(draw + 2) % (text.size() + 1), ".");
    if (draw % 2 == 0) text.insert(0, "-");
    double value = 0;
    ASSERT_TRUE(parse_short_number(text, '.', value)) << text;
    ASSERT_EQ(value, std::strtod(text.c_str(), nullptr)) << text;
  }
}

TEST(ShortNumber, LeavesEverythingElseToTheFullParser) {
  double value = 0;
  for (const char* text :
       {"", "-", ".", "-.", "1,5", "1.2.3", "1e3", "+1", "--1", "1234567890123456"}) {
    EXPECT_FALSE(parse_short_number(text, '.', value)) << text;
  }
  EXPECT_FALSE(parse_short_number("1.234", 0, value));
}

}  // namespace
}  // namespace weft::internal
