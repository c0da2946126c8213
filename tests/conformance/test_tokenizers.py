"""The ids and texts of the `tokenizers` package, for published files and for each kind of step."""

import random
from pathlib import Path

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

import texts

PUBLISHED = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-multilingual-cased",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilgpt2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
QWEN = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
QWEN += r"|\s*[\r\n]+|\s+(?!\S)|\s+"
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


def published(repository):
    path = Path(texts.fetch(repository)) / "tokenizer.json"
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return path, tokenizer


def assert_same_ids(weft, path, tokenizer, corpus):
    expected = [encoding.ids for encoding in tokenizer.encode_batch_fast(corpus)]
    found = texts.encode(weft, path, corpus)
    assert [text for text, a, b in zip(corpus, found, expected, strict=True) if a != b][:5] == []
    return expected


def assert_agrees(weft, path, tokenizer):
    rows = assert_same_ids(weft, path, tokenizer, texts.corpus(500))
    chance = random.Random(1)
    rows += [chance.choices(range(tokenizer.get_vocab_size()), k=6) for _ in range(500)]
    for keep in (False, True):
        assert texts.decode(weft, path, rows, keep) == tokenizer.decode_batch(rows, not keep)


@pytest.mark.parametrize("repository", PUBLISHED)
def test_a_published_tokenizer(weft, repository):
    assert_agrees(weft, *published(repository))


@pytest.mark.parametrize("repository", PUBLISHED)
def test_a_spelled_special_token_stays_text(weft, repository):
    path, tokenizer = published(repository)
    added = tokenizer.get_added_tokens_decoder().items()
    special = {i: t.content for i, t in added if t.special and "unk" not in t.content.lower()}
    frame = tokenizer.encode("").ids
    for ids in texts.encode(weft, path, [f"a {t} b{t}" for t in special.values()], raw=False):
        assert [i for i in ids if i in special] == frame


def trained(kind):
    """A small model of that kind, with no step around it but a split at spaces."""
    corpus = texts.corpus(200, seed=2)
    if kind == "unigram":
        tokenizer = Tokenizer(models.Unigram())
        trainer = trainers.UnigramTrainer(vocab_size=700, unk_token="?", special_tokens=["?"])
    elif kind == "suffix":
        tokenizer = Tokenizer(models.BPE(unk_token="?", fuse_unk=True))
        marks = {"end_of_word_suffix": "</w>", "continuing_subword_prefix": "##"}
        trainer = trainers.BpeTrainer(
            vocab_size=900, limit_alphabet=150, special_tokens=["?"], **marks
        )
    else:
        tokenizer = Tokenizer(models.BPE(byte_fallback=True, ignore_merges=kind == "words"))
        trainer = trainers.BpeTrainer(vocab_size=900, limit_alphabet=150, special_tokens=BYTES)
    tokenizer.pre_tokenizer = pre.Metaspace()
    tokenizer.train_from_iterator(corpus, trainer)
    # The bytes are pieces of words, as in Llama's file.
    plain = Tokenizer(tokenizer.model)
    plain.add_special_tokens([AddedToken("<mask>", lstrip=True), AddedToken("<s>", rstrip=True)])
    plain.add_tokens([AddedToken("fox", single_word=True), "<tool>", "Straßen"])
    return plain


LLAMA_DECODER = decoders.Sequence(
    [
        decoders.Replace("▁", " "),
        decoders.ByteFallback(),
        decoders.Fuse(),
        decoders.Strip(" ", 1, 0),
    ]
)
STEPS = {
    "llama 2": {
        "normalizer": norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")]),
        "decoder": LLAMA_DECODER,
    },
    "mistral": {
        "pre_tokenizer": pre.Metaspace(prepend_scheme="first", split=False),
        "decoder": decoders.Metaspace(),
    },
    "qwen": {
        "normalizer": norm.NFC(),
        "pre_tokenizer": pre.Sequence(
            [pre.Split(Regex(QWEN), "isolated"), pre.ByteLevel(False, use_regex=False)]
        ),
        "post_processor": processors.Sequence(
            [processors.ByteLevel(), processors.BertProcessing(("</s>", 2), ("<s>", 1))]
        ),
    },
    "albert": {
        "normalizer": norm.Sequence(
            [norm.NFKD(), norm.StripAccents(), norm.Lowercase(), norm.Replace(Regex(" {2,}"), " ")]
        ),
        "pre_tokenizer": pre.Whitespace(),
        "decoder": decoders.BPEDecoder(),
    },
    "others": {
        "normalizer": norm.Sequence([norm.Nmt(), norm.NFKC(), norm.Strip()]),
        "pre_tokenizer": pre.Sequence([pre.Digits(), pre.CharDelimiterSplit("e"), pre.ByteLevel()]),
    },
    **{name: {"pre_tokenizer": pre.Punctuation(name)} for name in BEHAVIORS},
    "inverted": {"pre_tokenizer": pre.Split(Regex(r"\p{L}+"), "removed", invert=True)},
}


@pytest.mark.parametrize("kind", ["bytes", "words", "suffix", "unigram"])
def test_each_kind_of_step(weft, tmp_path, kind):
    model = trained(kind).to_str()
    for steps in STEPS.values():
        tokenizer = Tokenizer.from_str(model)
        for part, step in steps.items():
            setattr(tokenizer, part, step)
        tokenizer.save(str(tmp_path / "tokenizer.json"))
        saved = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        assert_agrees(weft, tmp_path / "tokenizer.json", saved)


@pytest.mark.parametrize(
    "steps",
    [
        {"normalizer": norm.BertNormalizer(), "pre_tokenizer": pre.BertPreTokenizer()},
        {"normalizer": norm.Sequence([norm.NFKC(), norm.StripAccents()])},
    ],
    ids=["bert", "marks"],
)
def test_every_character_is_sorted_alike(weft, tmp_path, steps):
    """Each byte has an id, and a word's first has another, so every difference shows."""
    vocabulary = {token: i for i, token in enumerate([*BYTES, "##"])}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True, end_of_word_suffix="|"))
    for part, step in steps.items():
        setattr(tokenizer, part, step)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    codes = [
        *range(0xD800),
        *range(0xE000, 0x20000),
        *range(0x2F800, 0x2FB00),
        *range(0xE0000, 0xE0200),
    ]
    assert_same_ids(weft, tmp_path / "tokenizer.json", tokenizer, [f"a{chr(c)}b" for c in codes])
