#include "weft/serialization/data/tables/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "weft/serialization/data/tables/numbers.h"

namespace weft::internal {
namespace {

constexpr size_t kLongestDate = 64;
constexpr std::string_view kDigits = "0123456789";

/// Empty unless the text is `least` to `most` digits.
std::optional<int> whole_number(std::string_view text, size_t least, size_t most) {
  if (!is_digits(text) || text.size() < least || text.size() > most) return {};
  return static_cast<int>(*parse_number(text, '.'));
}

std::vector<std::string_view> words_between(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    at += words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return words;
}

/// In seconds: "Z", "UTC", "+02", "+0200" or "+02:00".
std::optional<int> zone_offset(std::string_view zone) {
  if (zone == "Z" || zone == "UTC") return 0;
  if (zone.size() < 3 || (zone[0] != '+' && zone[0] != '-')) return {};
  const std::string_view rest = zone.substr(zone.size() > 3 && zone[3] == ':' ? 4 : 3);
  const std::optional<int> hours = whole_number(zone.substr(1, 2), 2, 2);
  const std::optional<int> minutes = rest.empty() ? 0 : whole_number(rest, 2, 2);
  if (!hours || !minutes) return {};
  return (zone[0] == '-' ? -60 : 60) * (*hours * 60 + *minutes);
}

/// In days: "13:05", "1:05:30.25 PM" or "13:05:30+02:00".
std::optional<double> time_of_day(std::string_view text) {
  const size_t end = std::min(text.find_first_not_of("0123456789:."), text.size());
  const std::vector<std::string_view> parts = words_between(text.substr(0, end), ":");
  if (parts.size() != 2 && parts.size() != 3) return {};
  const std::optional<int> hour = whole_number(parts[0], 1, 2);
  const std::optional<int> minute = whole_number(parts[1], 2, 2);
  const std::optional<double> second = parts.size() == 2 ? 0 : parse_number(parts[2], '.');
  if (!hour || !minute || !second || *hour > 23 || *minute > 59 || *second >= 61) return {};

  double seconds = *hour * 3600 + *minute * 60 + *second;
  for (const std::string_view word : words_between(text.substr(end), " ")) {
    if (const bool is_pm = spells(word, "pm"); is_pm || spells(word, "am")) {
      if (*hour > 12) return {};
      seconds += (*hour % 12 + (is_pm ? 12 : 0) - *hour) * 3600;
    } else if (const std::optional<int> offset = zone_offset(word)) {
      seconds -= *offset;
    } else {
      return {};
    }
  }
  return seconds / 86400;
}

/// From 1, for an English name or its first three or more letters.
std::optional<int> month_by_name(std::string_view word) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const auto* found = std::ranges::find_if(kMonths, [&](std::string_view month) {
    return word.size() >= 3 && spells(word, month.substr(0, word.size()));
  });
  return found == kMonths.end() ? std::nullopt : std::optional<int>(found - kMonths.begin() + 1);
}

std::optional<double> day_number(std::string_view year, std::optional<int> month,
                                 std::string_view day) {
  std::optional<int> years = whole_number(year, 2, 4);
  const std::optional<int> days = whole_number(day, 1, 2);
  if (!years || year.size() == 3 || !month || !days) return {};
  if (year.size() == 2) *years += *years < 69 ? 2000 : 1900;  // As in POSIX.
  const std::chrono::year_month_day date = std::chrono::year(*years) / *month / *days;
  if (!date.ok()) return {};
  return std::chrono::sys_days(date).time_since_epoch().count();
}

void read_day(std::string_view text, DateReadings& readings) {
  const std::vector<std::string_view> parts = words_between(text, "-/., ");
  if (parts.size() != 3) return;
  const auto month = [&](size_t index) { return whole_number(parts[index], 1, 2); };
  const auto both = [&](std::optional<double> day) {
    readings.day_first = readings.month_first = day;
  };
  const bool starts_with_year = parts[0].size() == 4;
  if (const auto named = month_by_name(parts[0]))
    return both(day_number(parts[2], named, parts[1]));
  if (const auto named = month_by_name(parts[1])) {
    return both(
        day_number(parts[starts_with_year ? 0 : 2], named, parts[starts_with_year ? 2 : 0]));
  }
  if (text.find_first_of("-/.") == std::string_view::npos) return;
  if (starts_with_year) return both(day_number(parts[0], month(1), parts[2]));
  if (text.find('.') != std::string_view::npos) {
    // Points are written only after the day. "1.2.10" is more likely a version.
    if (parts[2].size() == 4 || text.size() == 8) both(day_number(parts[2], month(1), parts[0]));
    return;
  }
  readings.day_first = day_number(parts[2], month(1), parts[0]);
  readings.month_first = day_number(parts[2], month(0), parts[1]);
}

}  // namespace

DateReadings::DateReadings(std::string_view cell) {
  if (cell.size() > kLongestDate) return;
  const size_t colon = cell.find(':');
  if (colon == std::string_view::npos) {
    read_day(cell, *this);
    return;
  }
  const size_t start = cell.substr(0, colon).find_last_not_of(kDigits) + 1;
  const std::optional<double> time = time_of_day(cell.substr(start));
  if (!time) return;
  if (start == 0) {
    day_first = month_first = time;
  } else if (cell[start - 1] == ' ' || cell[start - 1] == 'T') {
    read_day(cell.substr(0, start - 1), *this);
    if (day_first) *day_first += *time;
    if (month_first) *month_first += *time;
  }
}

}  // namespace weft::internal
