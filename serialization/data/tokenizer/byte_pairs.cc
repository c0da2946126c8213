// BPE starts from letters, and joins the neighbours whose merge comes first in its list.
#include <algorithm>
#include <array>

#include "weft/core/text/escaping.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {
namespace {

class BytePairs {
 public:
  BytePairs(const JsonFields& fields, const TokenTable& vocabulary)
      : vocabulary_(vocabulary),
        prefix_(fields.text("continuing_subword_prefix", "")),
        suffix_(fields.text("end_of_word_suffix", "")),
        unknown_(fields.has("unk_token") ? vocabulary.find(fields.text("unk_token")) : kNoToken),
        fuses_unknown_(fields.get("fuse_unk", false)),
        falls_to_bytes_(fields.get("byte_fallback", false)),
        prefers_words_(fields.get("ignore_merges", false)) {
    fields.require_usual("dropout", "0");
    for (int32_t code = 0; code < std::ssize(letters_); ++code) {
      std::string letter;
      append_character(letter, code);
      letters_[code] = vocabulary.find(letter);
    }
    const nlohmann::json& merges = fields.at("merges");
    if (!merges.is_array()) throw FormatError("'merges' must be a list");
    merges_.reserve(merges.size());
    for (int32_t rank = 0; const nlohmann::json& merge : merges) add_merge(merge, rank++);
  }

  void operator()(std::string_view word, bool raw, TokenIds& ids) const {
    if (const int32_t id = prefers_words_ ? vocabulary_.find(word) : kNoToken;
        vocabulary_.is_usable(id, raw))
      return ids.push_back(id);
    std::vector<Symbol> symbols = spell(word, raw);
    merge_all(symbols, raw);
    for (const Symbol& symbol : symbols) {
      if (symbol.id != kNoToken) ids.push_back(symbol.id);
    }
  }

 private:
  struct Merge {
    int32_t rank = 0;
    int32_t id = kNoToken;
  };
  /// One that was merged into its left neighbour has no id.
  struct Symbol {
    int32_t id;
    int32_t previous;
    int32_t next;
  };

  static uint64_t key_of(int32_t left, int32_t right) {
    return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
  }

  void add_merge(const nlohmann::json& merge, int32_t rank) {
    std::vector<std::string> pair;
    if (!merge.is_string()) {
      pair = json_as<std::vector<std::string>>(merge, "merges");
    } else if (const auto& line = merge.get_ref<const std::string&>();
               std::ranges::count(line, ' ') == 1) {
      pair = {line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1)};
    }
    if (pair.size() != 2 || pair[1].size() < prefix_.size())
      throw FormatError("the merge ", text::shortened(merge.dump()), " is not two tokens");
    const auto id_of = [&](std::string_view token) {
      return vocabulary_.require(token, "in a merge");
    };
    const int32_t joined = id_of(pair[0] + pair[1].substr(prefix_.size()));
    merges_[key_of(id_of(pair[0]), id_of(pair[1]))] = {rank, joined};
  }

  std::vector<Symbol> spell(std::string_view word, bool raw) const {
    std::vector<Symbol> symbols;
    symbols.reserve(word.size());
    const auto add = [&](int32_t id) {
      const auto count = static_cast<int32_t>(symbols.size());
      symbols.push_back({id, count - 1, count + 1});
    };
    bool was_unknown = false;
    for_each_character(word, [&](int32_t code, std::string_view letter) {
      std::string marked;
      if (!prefix_.empty() || !suffix_.empty())
        letter = marked = join_text(letter.data() == word.data() ? "" : prefix_, letter,
                                    letter.end() == word.end() ? suffix_ : "");
      const int32_t id =
          marked.empty() && code < std::ssize(letters_) ? letters_[code] : vocabulary_.find(letter);
      const bool follows_unknown = std::exchange(was_unknown, false);
      if (vocabulary_.is_usable(id, raw)) return add(id);
      if (falls_to_bytes_ && std::ranges::all_of(letter, [&](char byte) {
            return vocabulary_.find_byte(byte) != kNoToken;
          })) {
        for (const char byte : letter) add(vocabulary_.find_byte(byte));
        return;
      }
      was_unknown = true;
      if (unknown_ != kNoToken && !(fuses_unknown_ && follows_unknown)) add(unknown_);
    });
    return symbols;
  }

  void merge_all(std::vector<Symbol>& symbols, bool raw) const {
    const auto count = static_cast<int32_t>(symbols.size());
    const auto merge_at = [&](int32_t left) {
      if (left < 0 || symbols[left].next >= count) return Merge{};
      const auto found = merges_.find(key_of(symbols[left].id, symbols[symbols[left].next].id));
      return found != merges_.end() && vocabulary_.is_usable(found->second.id, raw) ? found->second
                                                                                    : Merge{};
    };
    // A heap of ranks with their places, the lowest and then the leftmost on top.
    std::vector<uint64_t> queue;
    queue.reserve(count);
    const auto offer = [&](int32_t left) {
      const Merge merge = merge_at(left);
      if (merge.id == kNoToken) return;
      queue.push_back(key_of(merge.rank, left));
      std::ranges::push_heap(queue, std::greater());
    };
    for (int32_t left = 0; left + 1 < count; ++left) offer(left);
    while (!queue.empty()) {
      std::ranges::pop_heap(queue, std::greater());
      const uint64_t best = queue.back();
      queue.pop_back();
      const auto left = static_cast<int32_t>(best);
      const Merge merge = merge_at(left);
      if (merge.id == kNoToken || key_of(merge.rank, left) != best) continue;
      Symbol& right = symbols[symbols[left].next];
      right.id = kNoToken;
      symbols[left].id = merge.id;
      symbols[left].next = right.next;
      if (right.next < count) symbols[right.next].previous = left;
      offer(symbols[left].previous);
      offer(left);
    }
  }

  const TokenTable& vocabulary_;
  std::string prefix_;
  std::string suffix_;
  int32_t unknown_;
  bool fuses_unknown_;
  bool falls_to_bytes_;
  bool prefers_words_;
  /// The ids of the first characters, which are all that a byte-level vocabulary has.
  std::array<int32_t, 0x150> letters_{};
  std::unordered_map<uint64_t, Merge> merges_;
};

}  // namespace

WordModel make_byte_pairs(const JsonFields& fields, TokenTable& vocabulary) {
  read_vocabulary(fields, vocabulary);
  return BytePairs(fields, vocabulary);
}

}  // namespace weft::internal
