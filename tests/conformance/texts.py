"""Seeded texts, small models from the Hugging Face hub, and the calls of text.cc."""

import random
from itertools import accumulate, pairwise

import numpy as np
from huggingface_hub import snapshot_download

SENTENCES = [
    "The quick brown fox isn't lazy; they've said IT'S fine, and I'd agree.",
    "Ärger über große Straßen, naïve café, İstanbul'da ılık, ŉ ǅ ﬁ ẞ.",  # noqa: RUF001
    "Съешь же ещё этих мягких булок. ΟΔΟΣ και ΣΊΣΥΦΟΣ.",
    "今天天气很好，我们去公园吧。東京タワーはｶﾀｶﾅで「たかい」。",  # noqa: RUF001
    "한국어 문장도 있습니다. Tiếng Việt có nhiều dấu. ภาษาไทยไม่มีช่องว่าง",
    "مَرْحَبًا بالعالم ١٢٣، שָׁלוֹם עולם, नमस्ते दुनिया १२३, வணக்கம், ሰላም, გამარჯობა",
    "👩‍👩‍👧‍👦 🇨🇭 👍🏽 ❤️ 🫠 🏳️‍🌈 #️⃣ ©®™ ½ ² Ⅷ ①",
    "def f(x):\n\treturn x**2  # 3.14159, 1,000,000 and 0x1F\r\n\r\n    pass",
    "https://example.org/a_b?c=d&e=%20 name@example.org $12.50 ... --- «quoted» “so”",
    "e\u0301 a\u0323\u0308 \u1100\u1161\u11a8 x\u200bx\u00adx\ufeff \x00\x07\x7f\ufffd \u2581a",
    "<s> </s> [CLS][SEP] [MASK] <mask> <unk> <|endoftext|> <|im_end|> <pad> ＜s＞ <tool>",  # noqa: RUF001
]
SPACES = ["", " ", " ", " ", "  ", "   \n ", "\t", "\n", "\r\n", *"\xa0\u3000\u2009\u180e\x85\x1c"]


def corpus(count, seed=0):
    """The sentences, and then their words shuffled among odd spaces."""
    chance = random.Random(seed)
    words = " ".join(SENTENCES).split(" ")
    mixed = (
        "".join(chance.choice(SPACES) + w for w in chance.choices(words, k=chance.randint(1, 12)))
        + chance.choice(SPACES)
        for _ in range(count)
    )
    return ["", " ", "a" * 300, " " * 70, *SENTENCES, *mixed]


def fetch(repository, *patterns):
    return snapshot_download(repository, allow_patterns=["*.json", "*.txt", *patterns])


def packed(name, rows, dtype):
    ends = np.array(list(accumulate(map(len, rows))), np.int64)
    return {name: np.array([x for row in rows for x in row], dtype), f"{name}_ends": ends}


def rows_of(results):
    bounds = pairwise([0, *results["rows_ends"]])
    return [results["rows"][start:end] for start, end in bounds]


def texts_of(results):
    return [row.astype(np.uint8).tobytes().decode() for row in rows_of(results)]


def as_bytes(texts):
    return packed("texts", [text.encode() for text in texts], np.uint8)


def encode(weft, source, texts, raw=True):
    return [row.tolist() for row in rows_of(weft("text", "encode", source, raw, **as_bytes(texts)))]


def decode(weft, source, rows, keep_special):
    return texts_of(weft("text", "decode", source, keep_special, **packed("ids", rows, np.int64)))


def render(weft, template, messages, ask):
    texts = [template, *(message[key] for message in messages for key in ("role", "content"))]
    return texts_of(weft("text", "render", ask, **as_bytes(texts)))[0]
