#include "weft/serialization/io/json_survey.h"

#include <set>

#include <nlohmann/json.hpp>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

// nlohmann's parser with a callback could do this in one pass, but takes quadratic time.
class Survey final : public nlohmann::json::json_sax_t {
 public:
  explicit Survey(size_t most_depth) : most_depth_(most_depth) {}

  std::vector<std::string> finish() { return std::move(outermost_keys_); }

  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(int64_t) override { return count(); }
  bool number_unsigned(uint64_t) override { return count(); }
  bool number_float(double, const std::string&) override { return count(); }
  bool string(std::string&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool start_object(size_t) override { return open(); }
  bool start_array(size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& key) override {
    if (!open_keys_.back().insert(key).second) throw FormatError("it has '", key, "' twice");
    if (open_keys_.size() == 1) outermost_keys_.push_back(key);
    return true;
  }

  bool parse_error(size_t byte, const std::string&, const nlohmann::json::exception&) override {
    throw FormatError("it is not valid JSON at byte ", byte);
  }

 private:
  bool count() {
    if (++values_ > kMostJsonValues)
      throw FormatError("it holds more than the limit of ", kMostJsonValues, " values");
    return true;
  }

  bool open() {
    if (open_keys_.size() == most_depth_)
      throw FormatError("it is nested deeper than the limit of ", most_depth_, " levels");
    open_keys_.emplace_back();
    return count();
  }

  bool close() {
    open_keys_.pop_back();
    return true;
  }

  size_t most_depth_;
  size_t values_ = 0;
  /// Those seen so far in each open object or list.
  std::vector<std::set<std::string>> open_keys_;
  std::vector<std::string> outermost_keys_;
};

}  // namespace

std::vector<std::string> survey_json(std::string_view text, size_t most_depth) {
  Survey survey(most_depth);
  nlohmann::json::sax_parse(text, &survey);
  return survey.finish();
}

}  // namespace weft::internal
