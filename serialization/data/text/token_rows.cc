#include "weft/serialization/data/text/token_rows.h"

#include <algorithm>
#include <bit>

namespace weft::internal {
namespace {

/// A word holds an id below its type.
constexpr int kIdBits = 24;

}  // namespace

void TokenRows::append(const FramedTokens& tokens) {
  std::vector<uint32_t> words(tokens.ids.size());
  for (size_t i = 0; i < words.size(); ++i)
    words[i] = static_cast<uint32_t>(tokens.ids[i]) | static_cast<uint32_t>(tokens.types[i])
                                                          << kIdBits;
  words_.append({reinterpret_cast<const char*>(words.data()), words.size() * 4});
  starts_.push_back(starts_.back() + std::ssize(words));
}

std::vector<EncodedText> TokenRows::read(std::span<const int64_t> rows) const {
  std::vector<EncodedText> texts;
  for (const int64_t row : rows) {
    std::vector<uint32_t> words(length(row));
    if (!words.empty()) words_.read(starts_[row] * 4, std::ssize(words) * 4, words.data());
    EncodedText& text = texts.emplace_back();
    for (const uint32_t word : words) {
      text.ids.push_back(word & ((1 << kIdBits) - 1));
      text.types.push_back(word >> kIdBits);
    }
  }
  return texts;
}

int64_t TokenRows::padded_length(std::span<const int64_t> rows, int64_t unread) const {
  int64_t longest = 1;
  for (const int64_t row : rows) longest = std::max(longest, length(row) - unread);
  const int64_t step =
      std::max<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(longest)) / 8, 8);
  return (longest + step - 1) / step * step;
}

void EncodedExamples::add(int64_t example, const TextRecord& record) {
  try {
    const EncodedText text = encode_record(encoder_, record);
    cuts_ += text.was_cut ? 1 : 0;
    places_[example] = rows_.size();
    rows_.append(text);
  } catch (const InvalidArgument& error) {
    throw BadRow(record.place, ": ", error.what());
  }
}

NamedTensors EncodedExamples::inputs(std::span<const int64_t> examples) const {
  std::vector<int64_t> rows(examples.size());
  std::ranges::transform(examples, rows.begin(), [&](int64_t example) { return places_[example]; });
  return encoder_.inputs(rows_.read(rows), rows_.padded_length(rows));
}

}  // namespace weft::internal
