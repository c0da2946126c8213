// The days are those of Python's `datetime.date(2024, 2, 1) - datetime.date(1970, 1, 1)`.
#include "weft/serialization/data/tables/dates.h"

#include <gtest/gtest.h>

namespace weft::test {
namespace {

using internal::DateReadings;

constexpr double kFirstOfFebruary = 19754;

TEST(Dates, TheUsualSpellingsGiveOneDay) {
  for (const char* cell : {"2024-02-01", "2024/2/1", "1.2.2024", "01.02.24", "1. 2. 2024",
                           "1 Feb 2024", "01-Feb-24", "February 1, 2024", "2024-02-01T00:00:00Z",
                           "2024-02-01 02:30+02:30", "2024-02-01 12:00:00.000 AM"}) {
    EXPECT_EQ(DateReadings(cell).day_first, kFirstOfFebruary) << cell;
    EXPECT_EQ(DateReadings(cell).month_first, kFirstOfFebruary) << cell;
  }
}

TEST(Dates, ATimeIsItsShareOfADay) {
  EXPECT_EQ(DateReadings("2024-02-01 6:00 pm").day_first, kFirstOfFebruary + 0.75);
  EXPECT_EQ(DateReadings("06:00:00").day_first, 0.25);
}

TEST(Dates, SlashesLeaveTheOrderOpen) {
  EXPECT_EQ(DateReadings("01/02/2024").day_first, kFirstOfFebruary);
  EXPECT_EQ(DateReadings("01/02/2024").month_first, kFirstOfFebruary - 30);
  EXPECT_EQ(DateReadings("13/02/2024").month_first, std::nullopt);
}

TEST(Dates, OtherCellsAreNone) {
  for (const char* cell : {"", "2024", "2023-02-29", "1.2.10", "10.0.0.1", "25:00", "1:2", "May",
                           "3 4 2024", ":", "x12:30"}) {
    EXPECT_FALSE(DateReadings(cell).is_date()) << cell;
  }
}

}  // namespace
}  // namespace weft::test
