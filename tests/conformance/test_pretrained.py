"""One real model, from running it to exporting it fine-tuned. `tools/dev models` has many more.

It is all-MiniLM-L6-v2 by the Sentence Transformers project, under the Apache 2.0 licence, as Xenova
exported it. It is fetched from the Hugging Face hub, and takes 90 MB of the hub's cache.
"""

import json

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FOOD = ["soup", "bread", "cheese", "pasta", "a salad", "rice", "an omelette", "apple pie"]
VEHICLES = ["a truck", "the bus", "a tractor", "my car", "a tram", "the van", "a taxi", "a train"]


@pytest.fixture
def model(tmp_path):
    (tmp_path / "minilm.onnx").symlink_to(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    return tmp_path / "minilm.onnx"


def encode(sentences):
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(sentences)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {name: np.array([getattr(row, key) for row in rows]) for name, key in fields.items()}


def reference(path, inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)[0]


def test_it_runs_as_in_onnx_runtime_also_as_a_weft_file(cli, model, tmp_path):
    inputs = encode(["The cat sleeps.", "Interest rates rose for the third time this year.", "Yes"])
    np.savez(tmp_path / "in.npz", **inputs)
    expected = reference(model, inputs)
    cli("convert minilm.onnx minilm.weft")
    for name in ["minilm.onnx", "minilm.weft"]:
        cli(f"run {name} in.npz -o out.npy")
        np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=1e-4)


def test_fine_tuned_it_classifies_words_that_it_was_not_shown(cli, model, tmp_path):
    def save(name, part):
        words = FOOD[part] + VEHICLES[part]
        inputs = encode([f"Here comes {word}." for word in words])
        labels = np.array([word in VEHICLES for word in words], np.int64)
        np.savez(tmp_path / name, **inputs, labels=labels)
        return inputs, labels

    save("train.npz", slice(5))
    inputs, labels = save("test.npz", slice(5, None))
    cli(
        f"train {model.name} --data train.npz --target labels --features last_hidden_state"
        " --epochs 20 -o tuned.onnx"
    )
    found = json.loads(cli("eval tuned.onnx --data test.npz --target labels --json"))
    assert found["accuracy"] == 1
    np.testing.assert_array_equal(reference(tmp_path / "tuned.onnx", inputs).argmax(1), labels)
