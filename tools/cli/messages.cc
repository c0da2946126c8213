#include "tools/cli/messages.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "weft/core/text/escaping.h"
#include "weft/core/text/progress.h"

namespace weft::cli {
namespace {

/// A test checks that every setting which the library names is here.
constexpr std::pair<std::string_view, std::string_view> kFlagsOfSettings[] = {
    {"`.height` and `.width`", "--size"},
    {"`.batch_size`", "--batch"},
    {"`.categorical`", "--categorical"},
    {"`.checkpoint`", "--checkpoint"},
    {"`.class_names`", "--classes"},
    {"`.crop`", "--random-crop"},
    {"`.data`", "--data"},
    {"`.decimal`", "--decimal"},
    {"`.deviation`", "--std"},
    {"`.encoding`", "--encoding"},
    {"`.features`", "--features"},
    {"`.fit`", "--fit"},
    {"`.flip`", "--flip"},
    {"`.head_only`", "--head-only"},
    {"`.header_line`", "--header-line"},
    {"`.id_column`", "--id"},
    {"`.ignored`", "--ignore"},
    {"`.ignore_training_mode`", "--ignore-training-mode"},
    {"`.input_sizes`", "--shape"},
    {"`.inputs`", "--input"},
    {"`.is_prepared`", "--prepared"},
    {"`.keep`", "--keep"},
    {"`.keeps_case`", "--case"},
    {"`.labels`", "--labels"},
    {"`.lora_alpha`", "--lora-alpha"},
    {"`.lora_patterns`", "--lora-on"},
    {"`.lora_rank`", "--lora"},
    {"`.loss`", "--loss"},
    {"`.max_memory`", "--max-memory"},
    {"`.max_rounds`", "--max-rounds"},
    {"`.max_tokens`", "--max-tokens"},
    {"`.mean`", "--mean"},
    {"`.missing`", "--na"},
    {"`.mistakes`", "--worst"},
    {"`.new_head`", "--new-head"},
    {"`.numeric`", "--numeric"},
    {"`.on_skip`", "--keep-going"},
    {"`.outputs`", "--output"},
    {"`.patience`", "--patience"},
    {"`.preset`", "--preprocess"},
    {"`.quantize`", "--quantize"},
    {"`.repetition_penalty`", "--repetition-penalty"},
    {"`.resume`", "--resume"},
    {"`.scale`", "--scale"},
    {"`.separator`", "--separator"},
    {"`.shapes`", "--shape"},
    {"`.sheet`", "--sheet"},
    {"`.shift`", "--shift"},
    {"`.shorter_side`", "--resize"},
    {"`.stop`", "--stop"},
    {"`.target`", "--target"},
    {"`.task`", "--task"},
    {"`.temperature`", "--temperature"},
    {"`.text`", "--text"},
    {"`.tolerance`", "--tolerance"},
    {"`.top`", "--top"},
    {"`.top_k`", "--top-k"},
    {"`.top_p`", "--top-p"},
    {"`.truncates`", "--truncate"},
    {"`.validation`", "--validation"},
    {"`.validation_share`", "--validation"},
    {"`.values_only`", "--values"},
    {"`.watch`", "--watch"},
    {"`.widths`", "--widths"},
    {"`inputs`", "INPUT"},
    {"`.summary()`", "`weft inspect`"},
    {"`load_adapter()`", "--adapter"},
    {"`merge_lora()`", "`weft convert --merge-lora`"},
    {"`make_network()`", "`weft new`"},
    {"`save_predictions()`", "-o FILE"},
};

/// It takes the place of a progress line, which is drawn again below it.
std::string line_of(std::string_view start, const std::string& message) {
  return join_text(text::can_redraw() ? "\r\x1b[K" : "", start, with_flags(message), '\n');
}

}  // namespace

std::string with_flags(std::string message) {
  for (const auto& [setting, flag] : kFlagsOfSettings) {
    for (size_t at = 0; (at = message.find(setting, at)) != std::string::npos; at += flag.size()) {
      message.replace(at, setting.size(), flag);
    }
  }
  return message;
}

void note(std::string_view message) {
  std::cerr << line_of("weft: ", text::printable_lines(message));
}

void note_all(const tasks::Notes& notes) {
  for (const std::string& message : notes) note(message);
}

void complain(std::string_view message) {
  const char* no_colour = std::getenv("NO_COLOR");
  const bool is_red = text::can_redraw() && (no_colour == nullptr || *no_colour == '\0');
  std::cerr << line_of(is_red ? "\x1b[31mweft:\x1b[0m " : "weft: ", text::printable_lines(message));
}

void print_log(LogLevel level, std::string_view message) {
  // Not through std::cerr, which is silent on all ranks but the first.
  std::fputs(line_of(join_text("weft: ", to_string(level), ": "), text::printable(message)).c_str(),
             stderr);
}

}  // namespace weft::cli
