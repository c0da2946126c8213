#include "weft/serialization/dl4j/setting.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include <nlohmann/json.hpp>

#include "weft/core/error.h"

namespace weft::internal::dl4j {

/// Builds the tree from the parser's events, because nlohmann's own trees either lose the order of
/// keys or take quadratic time to keep it.
class Setting::Parser final : public nlohmann::json::json_sax_t {
 public:
  Setting finish() { return std::move(root_); }

  bool null() override { return add(std::monostate()); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return add(static_cast<double>(value)); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t&) override { return false; }
  bool key(std::string& key) override {
    next_key_ = std::move(key);
    return true;
  }
  bool start_object(size_t) override { return open(); }
  bool start_array(size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    throw FormatError("it is not JSON: ", message.substr(message.find(' ') + 1, kLongestMessage));
  }

 private:
  static constexpr size_t kLongestMessage = 200;
  /// Items of a list repeat its key, for messages only.
  static constexpr size_t kLongestRepeatedKey = 40;

  template <typename T>
  bool add(T value) {
    if (++values_ > kMostValues)
      throw FormatError("it holds more than the limit of ", kMostValues, " values");
    last_ = path_.empty() ? &root_
                          : &std::get<std::vector<Setting>>(path_.back()->value_).emplace_back();
    if (next_key_) {
      last_->key_ = *std::exchange(next_key_, std::nullopt);
    } else if (!path_.empty()) {
      last_->key_ = path_.back()->key_.substr(0, kLongestRepeatedKey);
    }
    last_->value_ = std::move(value);
    return true;
  }

  bool open() {
    if (path_.size() == kMostDepth)
      throw FormatError("it nests deeper than the limit of ", kMostDepth, " levels");
    add(std::vector<Setting>());
    path_.push_back(last_);
    return true;
  }

  bool close() {
    path_.pop_back();
    return true;
  }

  Setting root_;
  /// The open objects and lists. Only the innermost grows, so the pointers stay valid.
  std::vector<Setting*> path_;
  Setting* last_ = nullptr;
  std::optional<std::string> next_key_;
  size_t values_ = 0;
};

Setting Setting::parse(std::string_view json) {
  Parser parser;
  nlohmann::json::sax_parse(json, &parser);
  return parser.finish();
}

template <typename T>
const T& Setting::as(std::string_view expected) const {
  const T* value = std::get_if<T>(&value_);
  if (value == nullptr) throw FormatError("'", key_, "' should be ", expected);
  return *value;
}

int64_t Setting::as_integer() const {
  const double number = as<double>("a whole number");
  if (number != std::floor(number) || std::abs(number) > std::numeric_limits<int32_t>::max())
    throw FormatError("'", key_, "' is ", number, ", but should be a whole number of 32 bits");
  return static_cast<int64_t>(number);
}

template <typename Convert>
auto Setting::list(std::string_view key, const Convert& convert) const {
  const Setting& found = at(key);
  if (!std::holds_alternative<std::vector<Setting>>(found.value_))
    return std::vector{convert(found)};
  std::vector<decltype(convert(found))> values(found.items().size());
  std::ranges::transform(found.items(), values.begin(), convert);
  return values;
}

const std::vector<Setting>& Setting::items() const {
  return as<std::vector<Setting>>("an object or a list");
}

const Setting* Setting::find(std::string_view key) const {
  // Of repeated keys, Java keeps the last.
  for (const Setting& item : items() | std::views::reverse) {
    if (item.key_ == key) return item.is_null() ? nullptr : &item;
  }
  return nullptr;
}

const Setting& Setting::at(std::string_view key) const {
  const Setting* found = find(key);
  if (found == nullptr) throw FormatError("'", key, "' is missing");
  return *found;
}

bool Setting::flag(std::string_view key, bool fallback) const {
  return find(key) == nullptr ? fallback : at(key).as<bool>("true or false");
}

std::string Setting::text(std::string_view key, std::optional<std::string_view> fallback) const {
  return fallback && find(key) == nullptr ? std::string(*fallback)
                                          : at(key).as<std::string>("text");
}

double Setting::real(std::string_view key, std::optional<double> fallback) const {
  return fallback && find(key) == nullptr ? *fallback : at(key).as<double>("a number");
}

int64_t Setting::integer(std::string_view key, std::optional<int64_t> fallback) const {
  return fallback && find(key) == nullptr ? *fallback : at(key).as_integer();
}

int64_t Setting::count(std::string_view key) const {
  const int64_t number = integer(key);
  if (number < 1) throw FormatError("'", key, "' is ", number, ", but should be at least 1");
  return number;
}

std::vector<std::string> Setting::texts(std::string_view key) const {
  return list(key, [](const Setting& item) { return item.as<std::string>("text"); });
}

std::vector<double> Setting::reals(std::string_view key) const {
  return list(key, [](const Setting& item) { return item.as<double>("a number"); });
}

std::vector<int64_t> Setting::integers(std::string_view key) const {
  return list(key, [](const Setting& item) { return item.as_integer(); });
}

namespace {

const Setting& only_member(const Setting& setting) {
  if (setting.items().size() != 1) throw FormatError("'", setting.key(), "' names no Java class");
  return setting.items()[0];
}

std::string short_name(const std::string& full) {
  for (const char* package :
       {"org.deeplearning4j.nn.", "org.deeplearning4j.preprocessors.", "org.nd4j.linalg."}) {
    if (full.starts_with(package)) return full.substr(full.rfind('.') + 1);
  }
  return full.find('.') == std::string::npos ? "(default package) " + full : full;
}

}  // namespace

Instance::Instance(const Setting& setting)
    : is_wrapped(setting.find("@class") == nullptr),
      type(is_wrapped ? only_member(setting).key() : short_name(setting.text("@class"))),
      fields(is_wrapped ? only_member(setting) : setting) {}

std::string bare_name(std::string_view type, std::string_view prefix) {
  std::string name(type.substr(type.starts_with(prefix) ? prefix.size() : 0));
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return name;
}

}  // namespace weft::internal::dl4j
