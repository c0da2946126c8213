#include "weft/serialization/data/tokenizer.h"

#include "tests/fuzz/support/target.h"

void weft::fuzz::feed(std::string_view bytes) {
  const Tokenizer tokenizer = Tokenizer::from_json(bytes);
  for (const bool raw : {false, true}) {
    const std::vector<int64_t> ids =
        tokenizer.encode("  Abb ab's <end>＜s＞ é\u0301 12.5\r\n字 😀<0x0A>", {.raw = raw});
    tokenizer.decode(ids, raw);
    attempt([&] { tokenizer.frame(ids, ids); });
  }
  tokenizer.decode(std::vector<int64_t>{-1, 0, 1, 2, 200, tokenizer.size() - 1, tokenizer.size()});
}
