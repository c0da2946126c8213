// Unigram takes the pieces whose scores have the highest sum.
#include <algorithm>
#include <ranges>

#include "weft/core/text/escaping.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {
namespace {

class Unigram {
 public:
  Unigram(const JsonFields& fields, TokenTable& vocabulary)
      : vocabulary_(vocabulary), falls_to_bytes_(fields.get("byte_fallback", false)) {
    if (!fields.at("vocab").is_array() || fields.at("vocab").empty())
      throw FormatError("'vocab' must be a list of tokens");
    for (const nlohmann::json& entry : fields.at("vocab")) {
      if (!entry.is_array() || entry.size() != 2)
        throw FormatError("'vocab' must hold pairs of a token and a score");
      vocabulary.add(json_as<std::string>(entry[0], "vocab"), std::ssize(scores_));
      scores_.push_back(json_as<double>(entry[1], "vocab"));
    }
    const auto unknown = fields.get<int64_t>("unk_id", kNoToken);
    if (unknown < kNoToken || unknown >= std::ssize(scores_))
      throw FormatError("'unk_id' is no token's id");
    unknown_ = static_cast<int32_t>(unknown);
    unknown_score_ = std::ranges::min(scores_) - 10;
    pieces_ = vocabulary.pieces();
  }

  void operator()(std::string_view word, bool raw, TokenIds& ids) const {
    const std::vector<Path> paths = best_paths(word, raw);
    const auto first = std::ssize(ids);
    for (size_t end = word.size(); end > 0;) {
      size_t start = paths[end].start;
      if (paths[end].id != unknown_) {
        ids.push_back(paths[end].id);
      } else {
        while (start > 0 && paths[start].id == unknown_) start = paths[start].start;
        add_unknown_backwards(word.substr(start, end - start), ids);
      }
      end = start;
    }
    std::reverse(ids.begin() + first, ids.end());
  }

 private:
  /// The best way to a position, by its last piece.
  struct Path {
    double score = 0;
    uint32_t start = UINT32_MAX;
    int32_t id = kNoToken;
  };

  std::vector<Path> best_paths(std::string_view word, bool raw) const {
    std::vector<Path> paths(word.size() + 1);
    for_each_character(word, [&](int32_t, std::string_view letter) {
      const auto start = static_cast<uint32_t>(letter.data() - word.data());
      const auto offer = [&](size_t length, int32_t id, double score) {
        Path& path = paths[start + length];
        score += paths[start].score;
        if (path.start == UINT32_MAX || score > path.score) path = {score, start, id};
      };
      bool is_known = false;
      pieces_.for_each_prefix(word.substr(start), [&](size_t length, int32_t id) {
        if (!vocabulary_.is_usable(id, raw)) return;
        offer(length, id, scores_[id]);
        is_known |= length == letter.size();
      });
      if (!is_known) offer(letter.size(), unknown_, unknown_score_);
    });
    return paths;
  }

  void add_unknown_backwards(std::string_view text, TokenIds& ids) const {
    if (falls_to_bytes_ && vocabulary_.find(text) == kNoToken &&
        std::ranges::all_of(text,
                            [&](char byte) { return vocabulary_.find_byte(byte) != kNoToken; })) {
      for (const char byte : text | std::views::reverse) ids.push_back(vocabulary_.find_byte(byte));
      return;
    }
    if (unknown_ == kNoToken)
      throw InvalidArgument("the tokenizer has no token for ", text::excerpt(text));
    ids.push_back(unknown_);
  }

  const TokenTable& vocabulary_;
  bool falls_to_bytes_;
  std::vector<double> scores_;
  int32_t unknown_ = kNoToken;
  double unknown_score_ = 0;
  Trie pieces_;
};

}  // namespace

WordModel make_unigram(const JsonFields& fields, TokenTable& vocabulary) {
  return Unigram(fields, vocabulary);
}

}  // namespace weft::internal
