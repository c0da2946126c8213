// Setting: a value of configuration.json, with its members in the file's order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace weft::internal::dl4j {

/// A member that is null counts as absent. Every getter throws FormatError, naming the key, for a
/// value of another kind, and for an absent one unless it is given a fallback.
class Setting {
 public:
  static constexpr size_t kMostDepth = 64;
  static constexpr size_t kMostValues = 1'000'000;

  /// Throws FormatError for text that is not JSON or passes those limits.
  static Setting parse(std::string_view json);

  const std::string& key() const { return key_; }
  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_text() const { return std::holds_alternative<std::string>(value_); }
  /// The members of an object, or the items of a list.
  const std::vector<Setting>& items() const;

  /// Null if absent.
  const Setting* find(std::string_view key) const;
  const Setting& at(std::string_view key) const;

  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key, std::optional<std::string_view> fallback = {}) const;
  double real(std::string_view key, std::optional<double> fallback = {}) const;
  /// It fits in 32 bits, so a few sums and one product cannot overflow.
  int64_t integer(std::string_view key, std::optional<int64_t> fallback = {}) const;
  /// A positive integer.
  int64_t count(std::string_view key) const;

  // A single value counts as a list of one.
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<double> reals(std::string_view key) const;
  std::vector<int64_t> integers(std::string_view key) const;

 private:
  class Parser;

  template <typename T>
  const T& as(std::string_view expected) const;
  int64_t as_integer() const;
  template <typename Convert>
  auto list(std::string_view key, const Convert& convert) const;

  /// An item of a list has the list's.
  std::string key_;
  std::variant<std::monostate, bool, double, std::string, std::vector<Setting>> value_;
};

/// An object of some Java class. Releases up to 1.0.0-alpha wrap its fields in an object whose one
/// key names the class; later ones give the full name under "@class".
struct Instance {
  explicit Instance(const Setting& setting);

  bool is_wrapped;
  /// Without the package for Deeplearning4j's own classes, so a user's cannot pass for one.
  std::string type;
  const Setting& fields;
};

/// A class's name in lower case and without `prefix`, which is how the releases agree on it.
std::string bare_name(std::string_view type, std::string_view prefix);

}  // namespace weft::internal::dl4j
