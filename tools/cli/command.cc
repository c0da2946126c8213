#include "tools/cli/command.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tools/cli/messages.h"
#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"

namespace weft::cli {

Option model_argument(std::string* path) {
  return {"MODEL", "", path, "A .weft, ONNX or Deeplearning4j file", kRequired};
}

void Command::add_group(const std::string& heading, std::vector<Option> group) {
  for (Option& option : group) option.group = heading;
  options.insert(options.end(), group.begin(), group.end());
}

void require_choice(std::string_view option, std::string_view value,
                    const std::vector<std::string_view>& choices) {
  if (value.empty() || std::ranges::count(choices, value) > 0) return;
  throw UsageError(option, " is one of ", text::list_of({choices.begin(), choices.end()}),
                   ", not '", value, "'");
}

template <typename Number>
std::vector<Number> parse_numbers(std::string_view option, std::string_view text,
                                  std::string_view example) {
  std::vector<Number> numbers;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const std::string_view part = text::trimmed(text.substr(start, end - start));
    Number& number = numbers.emplace_back();
    const auto [last, error] = std::from_chars(part.begin(), part.end(), number);
    if (error != std::errc() || last != part.end() || !std::isfinite(number)) {
      throw UsageError(option, " takes numbers such as ", example, ", not '", text, "'");
    }
    start = end + 1;
  }
  return numbers;
}

template std::vector<int64_t> parse_numbers(std::string_view, std::string_view, std::string_view);
template std::vector<double> parse_numbers(std::string_view, std::string_view, std::string_view);

void ComputeSettings::attach(Command& command) {
  command.options.push_back({"--threads", "N", &threads, "Threads to use (default: one per core)"});
  command.options.push_back({"--precision", "f32|bf16", &precision, "Arithmetic (default: f32)"});
  command.run = [this, run = std::move(command.run)] {
    constexpr int64_t kMaxThreads = 1024;
    if (threads > kMaxThreads) throw UsageError("--threads is at most ", kMaxThreads);
    require_choice("--precision", precision, {"f32", "bf16"});
    if (precision == "bf16" && !has_native_bf16()) {
      note("this CPU has no bf16 instructions, so weft computes in f32");
      precision = "f32";
    }
    set_num_threads(static_cast<int>(threads));
    run();
  };
}

CompileOptions ComputeSettings::options() const {
  return {.precision = precision == "bf16" ? Precision::BF16 : Precision::F32};
}

}  // namespace weft::cli
