// WordPiece takes the longest piece that fits, again and again.
#include <algorithm>

#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {

WordModel make_word_piece(const JsonFields& fields, TokenTable& vocabulary) {
  read_vocabulary(fields, vocabulary);
  return [&vocabulary, unknown = vocabulary.require(fields.text("unk_token"), "its 'unk_token'"),
          most_letters = fields.get<int64_t>("max_input_chars_per_word", 100),
          starts = vocabulary.pieces(),
          sequels = vocabulary.pieces(fields.text("continuing_subword_prefix", "##"))](
             std::string_view word, bool raw, TokenIds& ids) {
    const size_t first = ids.size();
    const bool is_long =
        std::ranges::count_if(word, [](char byte) { return (byte & 0xC0) != 0x80; }) > most_letters;
    while (!is_long && !word.empty()) {
      std::pair<size_t, int32_t> best;
      (ids.size() == first ? starts : sequels)
          .for_each_prefix(word, [&](size_t length, int32_t id) {
            if (vocabulary.is_usable(id, raw)) best = {length, id};
          });
      if (best.first == 0) break;
      ids.push_back(best.second);
      word.remove_prefix(best.first);
    }
    if (word.empty()) return;
    ids.resize(first);
    ids.push_back(unknown);
  };
}

}  // namespace weft::internal
