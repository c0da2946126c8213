"""Published models, from text to text, as sentence-transformers, transformers and peft give it.

all-MiniLM-L6-v2 is by the Sentence Transformers project, SmolLM2 and DistilGPT-2 by Hugging Face,
all under the Apache 2.0 licence. They take 0.8 GB of the hub's cache.
"""

import csv
import json
import subprocess

import numpy as np
import peft
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoModelForCausalLM, AutoTokenizer

import texts
from conftest import PROGRAMS

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
LINES = [*texts.SENTENCES[:7], "", "Yes", "A short one.", "word " * 150, "Another short one."]
NAMES = ["Ada", "Bo", "Cyd", "Dee", "Eli", "Fay", "Gus", "Hal"]


def folder_of(repository):
    return texts.fetch(repository, "model.safetensors")


def embed(cli, tmp_path, model, lines=LINES, flags=""):
    (tmp_path / "texts.txt").write_text("".join(line + "\n" for line in lines))
    cli(f"run {model} texts.txt -o vectors.npy {flags}")
    return np.load(tmp_path / "vectors.npy")


def generate(tmp_path, model, prompt, *flags):
    command = [PROGRAMS / "weft", "generate", model, "--prompt", prompt, "--json", *flags]
    return json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)


def greedy(model, ids, count):
    made = model.generate(input_ids=torch.tensor([ids]), do_sample=False, max_new_tokens=count)
    return made[0, len(ids) :].tolist()


def chat_ids(folder, messages, ask=True):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return tokenizer.apply_chat_template(messages, add_generation_prompt=ask)["input_ids"]


def language_model(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def test_sentence_vectors_in_every_format(cli, tmp_path):
    folder = folder_of(MINILM)
    expected = SentenceTransformer(folder).encode(LINES)
    cli(f"convert {folder} m.weft")
    cli("convert m.weft m.onnx")
    for model in (folder, "m.weft", "m.onnx"):
        np.testing.assert_allclose(embed(cli, tmp_path, model), expected, atol=2e-6)
    beside = texts.fetch("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx") + "/onnx/model.onnx"
    means = embed(cli, tmp_path, beside)
    np.testing.assert_allclose(means / np.linalg.norm(means, axis=1)[:, None], expected, atol=2e-6)


@pytest.mark.parametrize("mode", ["cls", "max", "lasttoken"])
def test_other_modules_of_sentence_transformers(cli, tmp_path, mode):
    body = modules.Transformer(folder_of(MINILM))
    steps = [body, modules.Pooling(384, mode), modules.Dense(384, 20), modules.Normalize()]
    model = SentenceTransformer(modules=steps, prompts={"q": "query: "}, default_prompt_name="q")
    model.save(str(tmp_path / "model"))
    np.testing.assert_allclose(embed(cli, tmp_path, "model"), model.encode(LINES), atol=5e-6)


def test_a_long_text_is_cut_only_on_request(cli, tmp_path):
    folder = folder_of(MINILM)
    lines = ["short", "so many words " * 100]
    expected = SentenceTransformer(folder).encode(lines)
    np.testing.assert_allclose(
        embed(cli, tmp_path, folder, lines, "--truncate"), expected, atol=2e-6
    )
    message = cli(f"run {folder} texts.txt -o vectors.npy", refused=True)
    assert "line 2: the text has 302 tokens, but the model takes 256; --truncate" in message
    assert np.isnan(np.load(tmp_path / "vectors.npy")).any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("flags", ["", "--lora 4"])
def test_a_classifier_learns_from_a_table(cli, tmp_path, flags):
    things = {
        "food": ["soup", "bread", "cheese", "rice"],
        "vehicle": ["truck", "bus", "car", "tram"],
    }
    rows = [
        (f"{name} saw, at last, the {thing}.", kind)
        for kind in things
        for thing in things[kind]
        for name in NAMES
    ]
    with (tmp_path / "data.csv").open("w") as file:
        csv.writer(file).writerows([("review", "kind"), *rows])
    cli(
        f"train {folder_of(MINILM)} --data data.csv --text review --target kind"
        f" --epochs 4 -o m.weft {flags}"
    )
    (tmp_path / "new.csv").write_text("n,review\n1,A taxi stopped.\n2,We ate pasta all day long.\n")
    found = cli("run m.weft new.csv --format csv").splitlines()
    assert [line.split(",")[1] for line in found[1:]] == ["vehicle", "food"]
    assert json.loads(cli("eval m.weft --data data.csv --json"))["accuracy"] == 1


def test_greedy_tokens_of_a_chat(tmp_path):
    folder = folder_of(SMOLLM)
    prompt = "Write 'good morning' in Chinese and in Russian, with an emoji."
    ids = chat_ids(folder, [{"role": "user", "content": prompt}])
    made = generate(tmp_path, folder, prompt, "--max-tokens", "60")
    assert made["prompt_token_ids"] == ids
    assert made["token_ids"] == greedy(language_model(folder), ids, 60)
    assert made["text"] == AutoTokenizer.from_pretrained(folder).decode(made["token_ids"], True)


def test_greedy_tokens_after_a_prompt_of_several_pieces(tmp_path):
    folder = folder_of("distilbert/distilgpt2")
    prompt = " ".join(f"Day {i} was {NAMES[i % 7]}'s." for i in range(90))
    ids = AutoTokenizer.from_pretrained(folder)(prompt)["input_ids"]
    made = generate(tmp_path, folder, prompt, "--max-tokens", "20")
    assert made["prompt_token_ids"] == ids
    assert len(ids) > 512
    assert made["token_ids"] == greedy(language_model(folder), ids, 20)


def test_the_example_of_the_manual(tmp_path):
    for repository in (MINILM, SMOLLM):
        (tmp_path / repository.split("/")[1]).symlink_to(folder_of(repository))
    printed = subprocess.check_output([PROGRAMS / "text"], cwd=tmp_path, text=True)
    assert printed.startswith("f32[2,384]\n")
    assert "Paris" in printed


@pytest.fixture
def talks(tmp_path):
    chats = [
        [
            {"role": "user", "content": f"I am {name}."},
            {"role": "assistant", "content": f"Ahoy, captain {name}!"},
        ]
        for name in NAMES
    ]
    lines = (json.dumps({"messages": messages}) + "\n" for messages in chats)
    (tmp_path / "talks.jsonl").write_text("".join(lines))
    return chats


def test_only_the_replies_count(cli, tmp_path, talks):
    folder = folder_of(SMOLLM)
    chat = [*talks[0], *talks[1]]
    (tmp_path / "one.jsonl").write_text(json.dumps({"messages": chat}))
    ids = torch.tensor([chat_ids(folder, chat, ask=False)])
    labels = torch.full_like(ids, -100)
    for turn in (1, 3):  # A line break follows the token that ends a turn.
        reply = slice(
            len(chat_ids(folder, chat[:turn])), len(chat_ids(folder, chat[: turn + 1], False)) - 1
        )
        labels[0, reply] = ids[0, reply]
    expected = language_model(folder)(ids, labels=labels).loss.item()
    found = json.loads(cli(f"eval {folder} --data one.jsonl --json"))["loss"]
    assert found == pytest.approx(expected, rel=1e-4)


def test_adapters_go_to_peft_and_back(cli, tmp_path, talks):
    folder = folder_of(SMOLLM)
    cli(f"train {folder} --data talks.jsonl --lora 4 --epochs 4 -o tuned.weft --save-adapter ours")
    made = generate(tmp_path, "tuned.weft", "I am Ivy.")
    assert (made["text"], made["end"]) == ("Ahoy, captain Ivy!", "stop")
    theirs = peft.PeftModel.from_pretrained(language_model(folder), tmp_path / "ours")
    assert greedy(theirs, made["prompt_token_ids"], 20) == made["token_ids"]

    folder = folder_of("distilbert/distilgpt2")
    torch.manual_seed(0)
    config = peft.LoraConfig(
        r=4, lora_alpha=3, use_rslora=True, init_lora_weights=False, fan_in_fan_out=True
    )
    theirs = peft.get_peft_model(language_model(folder), config).eval()
    theirs.save_pretrained(tmp_path / "theirs")
    made = generate(tmp_path, folder, "The sea", "--adapter", "theirs", "--max-tokens", "20")
    assert made["token_ids"] == greedy(theirs, made["prompt_token_ids"], 20)
    assert made["token_ids"] != greedy(language_model(folder), made["prompt_token_ids"], 20)


def test_adapters_train_on_4_bits(cli, tmp_path, talks):
    cli(f"convert {folder_of(SMOLLM)} small.weft --quantize int4")
    cli("train small.weft --data talks.jsonl --lora 4 --epochs 4 -o tuned.weft")
    assert generate(tmp_path, "tuned.weft", "I am Ivy.")["text"] == "Ahoy, captain Ivy!"
    assert (tmp_path / "tuned.weft").stat().st_size < 110e6
