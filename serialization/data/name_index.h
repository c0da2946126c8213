// Finding a column, a category or a class by a name that people may have typed differently.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace weft::internal {

/// Equal for "Sepal Length", "sepal_length" and "SepalLength".
std::string column_key(std::string_view name);
/// Equal for "New York" and "new  york", and for "1", "01", "1.0" and "true".
std::string value_key(std::string_view value);

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
template <typename T>
using TextMap = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

/// The positions of names. One that is spelled exactly wins over those with the same key.
class NameIndex {
 public:
  static constexpr int64_t kAbsent = -1;
  static constexpr int64_t kAmbiguous = -2;
  using Key = std::string (*)(std::string_view);

  NameIndex(std::span<const std::string> names, Key key);

  int64_t find(std::string_view name) const;

 private:
  Key key_;
  TextMap<int64_t> by_name_;
  TextMap<int64_t> by_key_;
};

/// The distinct values of a column, by `value_key`, each under its first spelling.
class Vocabulary {
 public:
  /// As TableFormat::keeps_case.
  explicit Vocabulary(std::optional<bool> keeps_case = {}) : keeps_case_(keeps_case) {}

  /// Returns the value's position.
  int32_t add(std::string_view value);
  const std::vector<std::string>& values() const { return values_; }
  int64_t size() const { return std::ssize(values_); }
  /// Such as `"Red" and "red"`, or empty if each value had one spelling.
  const std::string& first_merger() const { return first_merger_; }
  /// Likewise for two short values that were kept apart, though they differ only in letter case.
  const std::string& first_doubt() const { return first_doubt_; }

 private:
  std::optional<bool> keeps_case_;
  std::string first_doubt_;
  std::vector<std::string> values_;
  TextMap<int32_t> by_name_;
  TextMap<int32_t> by_key_;
  std::string first_merger_;
};

/// By value if all are numbers, and otherwise by their bytes.
void sort_names(std::vector<std::string>& names);

/// Such as "'a', 'b', 'c' and 40 more", for a message.
std::string listed(std::span<const std::string> names);

}  // namespace weft::internal
