#include "weft/serialization/data/name_index.h"

#include <algorithm>

#include "weft/core/error.h"
#include "weft/core/text/escaping.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tables/numbers.h"

namespace weft::internal {

std::string column_key(std::string_view name) {
  std::string key = folded(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return key;
}

std::string value_key(std::string_view value) {
  std::string key = folded(value);
  if (key == "true" || key == "false") return key == "true" ? "1" : "0";
  // Digits stay text, since a long code would not survive as a double.
  const size_t mark = std::min(key.find_first_of(".,"), key.size());
  const std::string_view whole = std::string_view(key).substr(0, mark);
  const std::string_view sign = whole.substr(0, whole.starts_with('-') ? 1 : 0);
  std::string_view digits = whole.substr(sign.size());
  std::string_view fraction = std::string_view(key).substr(std::min(mark + 1, key.size()));
  if (!is_digits(digits) || (mark < key.size() && !is_digits(fraction))) return key;
  while (digits.size() > 1 && digits.starts_with('0')) digits.remove_prefix(1);
  // "1.10" may be a version and "1,000" a thousand, so only these are taken to add nothing.
  if (fraction == "0" || fraction == "00") fraction = "";
  return join_text(sign, digits, fraction.empty() ? "" : ".", fraction);
}

NameIndex::NameIndex(std::span<const std::string> names, Key key) : key_(key) {
  const auto add = [](TextMap<int64_t>& map, const std::string& text, int64_t position) {
    const auto [entry, is_new] = map.emplace(text, position);
    if (!is_new) entry->second = kAmbiguous;
  };
  for (int64_t position = 0; position < std::ssize(names); ++position) {
    add(by_name_, names[position], position);
    add(by_key_, key(names[position]), position);
  }
}

int64_t NameIndex::find(std::string_view name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
  const auto similar = by_key_.find(key_(name));
  return similar == by_key_.end() ? kAbsent : similar->second;
}

int32_t Vocabulary::add(std::string_view value) {
  if (const auto exact = by_name_.find(value); exact != by_name_.end()) return exact->second;
  const auto [entry, is_new] = by_key_.emplace(value_key(value), static_cast<int32_t>(size()));
  int32_t position = entry->second;
  bool is_distinct = is_new;
  if (!is_new) {
    // In a word, case is a matter of typing. In a letter or a code such as "Aa", it may be all.
    const std::string& key = entry->first;
    const bool has_case = !Readings(value).is_number() && !Readings(values_[position]).is_number();
    const bool is_short =
        key.empty() || first_character(key).bytes == key.size() || (key.size() == 2 && key != "no");
    is_distinct = has_case && keeps_case_.value_or(is_short);
    std::string& example = is_distinct ? first_doubt_ : first_merger_;
    if (example.empty() && !(is_distinct && keeps_case_))
      example = join_text(text::excerpt(values_[position]), " and ", text::excerpt(value));
  }
  if (is_distinct) {
    position = static_cast<int32_t>(size());
    values_.emplace_back(value);
  }
  by_name_.emplace(value, position);
  return position;
}

void sort_names(std::vector<std::string>& names) {
  const auto value = [](const std::string& name) {
    const std::optional<double> number = parse_number(name, '.');
    return number ? number : parse_number(name, ',');
  };
  std::ranges::sort(names);
  if (std::ranges::all_of(names, [&](const auto& name) { return value(name).has_value(); })) {
    std::ranges::stable_sort(names, {}, value);
  }
}

std::string listed(std::span<const std::string> names) {
  constexpr size_t kMost = 20;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), kMost))) {
    text += join_text(text.empty() ? "'" : ", '", text::shortened(name), "'");
  }
  if (names.size() > kMost) text += join_text(" and ", names.size() - kMost, " more");
  return text;
}

}  // namespace weft::internal
