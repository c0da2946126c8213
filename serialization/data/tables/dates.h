// Dates and times as spreadsheets and databases write them.
#pragma once

#include <optional>
#include <string_view>

namespace weft::internal {

/// What a cell reads as, in days since 1970 began in UTC. A time alone is its share of a day. The
/// two differ only for a date such as "01/02/2024", and both are empty for a cell that is no date.
struct DateReadings {
  explicit DateReadings(std::string_view cell);

  bool is_date() const { return day_first || month_first; }

  std::optional<double> day_first;
  std::optional<double> month_first;
};

}  // namespace weft::internal
