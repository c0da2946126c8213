#include "weft/serialization/data/text/encoding.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include <uchardet/uchardet.h>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

constexpr const char* kWestern = "Windows-1252";

// uchardet tells scripts apart, but on a table's few names it picks among the Latin code pages
// almost at random. So its answer counts as it is only for the first of these.
constexpr auto kTrustedGuesses =
    std::to_array<std::string_view>({"WINDOWS-1251", "KOI8-R", "SHIFT_JIS", "EUC-JP", "UHC"});
constexpr auto kWesternGuesses = std::to_array<std::string_view>(
    {"WINDOWS-1252", "ISO-8859-1", "ISO-8859-3", "ISO-8859-10", "ISO-8859-15", "IBM865"});

std::string ask_uchardet(std::string_view sample) {
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(),
                                                                       uchardet_delete);
  uchardet_handle_data(detector.get(), sample.data(), sample.size());
  uchardet_data_end(detector.get());
  return uchardet_get_charset(detector.get());
}

std::string decoded(std::string_view bytes, const std::string& encoding) {
  std::string text;
  Decoder(encoding).decode(bytes, text);
  return text;
}

}  // namespace

Decoder::Decoder(const std::string& encoding) : converter_(nullptr, iconv_close) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw InvalidArgument("the encoding '", encoding, "' is unknown; `iconv -l` lists them");
  converter_.reset(converter);
}

size_t Decoder::decode(std::string_view bytes, std::string& text) {
  constexpr size_t kMostGrowth = 4;
  const size_t kept = text.size();
  size_t in_left = bytes.size();
  size_t out_left = in_left * kMostGrowth;
  text.resize(kept + out_left);
  char* in = const_cast<char*>(std::to_address(bytes.begin()));
  char* out = text.data() + kept;
  iconv(converter_.get(), &in, &in_left, &out, &out_left);
  text.resize(text.size() - out_left);
  return bytes.size() - in_left;
}

std::string detect_encoding(std::string_view sample) {
  std::string guess = ask_uchardet(sample);
  if (guess.starts_with("UTF-16") || guess.starts_with("UTF-32")) return guess;
  if (sample.find('\0') != std::string_view::npos) {
    throw FormatError("expected a table of text, but the file holds binary data; if it is UTF-16 ",
                      "without a byte-order mark, set `.encoding` to utf-16le");
  }
  if (std::ranges::count(kTrustedGuesses, guess) > 0) return guess;
  if (std::ranges::count(kWesternGuesses, guess) > 0) return kWestern;
  // iconv may not know uchardet's name for a code page of the Macintosh.
  if (!guess.empty() && !guess.starts_with("MAC") &&
      decoded(sample, guess) == decoded(sample, kWestern)) {
    return kWestern;
  }
  throw FormatError(
      "the text is not UTF-8, and its code page is unclear; save it as UTF-8, or set ",
      "`.encoding`, such as to windows-1252 for Western or windows-1250 for Central ",
      "European languages");
}

}  // namespace weft::internal
