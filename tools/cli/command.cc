#include "tools/cli/command.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tools/cli/messages.h"
#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"

namespace weft::cli {
namespace {

int64_t parse_bytes(std::string_view text) {
  double number = 0;
  const std::string_view unit(std::from_chars(text.begin(), text.end(), number).ptr, text.end());
  const size_t power = unit.empty() ? 0 : std::string_view("BKMGTbkmgt").find(unit[0]);
  const std::string_view rest = unit.substr(unit.empty() ? 0 : 1);
  const double bytes = number * std::pow(1024, power % 5);
  if (power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "iB") ||
      !(bytes >= 1 && bytes < 1e18))
    throw UsageError("--max-memory takes a size such as 512M or 4G, not '", text, "'");
  return static_cast<int64_t>(bytes);
}

}  // namespace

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
  command.options.push_back(
      {"--kernels", "auto|onednn|own", &kernels, "Whose kernels compute (default: the faster)"});
  command.options.push_back(
      {"--max-memory", "512M|4G", &max_memory, "Refuse a call that needs more, weights aside"});
  command.options.push_back({"--max-rounds", "N", &max_rounds,
                             "Stop a call whose loops go round more often (default: 1000000)"});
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
  using enum Kernels;
  return {.kernels = choose<Kernels>("--kernels", kernels,
                                     {{"auto", Auto}, {"onednn", OneDnn}, {"own", Own}})
                         .value_or(Auto),
          .precision = precision == "bf16" ? Precision::BF16 : Precision::F32,
          .max_memory = max_memory.empty() ? 0 : parse_bytes(max_memory),
          .max_rounds = max_rounds};
}

}  // namespace weft::cli
