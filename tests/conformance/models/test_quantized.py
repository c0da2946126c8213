"""What quantising costs real models. docs/quantization.md has the figures."""

import json
import os
import subprocess
from pydoc_data.topics import topics

import gguf
import numpy as np
import onnx
import pytest
import torch
from huggingface_hub import hf_hub_download
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer

import changing_zoo
import zoo
from exports import session_of

PROGRAMS = zoo.FOLDER.parent / "release" / "bin"
#: English prose that comes with Python.
PARAGRAPHS = [
    " ".join(paragraph.split())
    for name in sorted(topics)
    for paragraph in topics[name].split("\n\n")
    if len(paragraph) > 200 and not paragraph.startswith(" ")
]


def check_accuracy(cli, record, model, calibration, test):
    def accuracy(name):
        return json.loads(cli(f"eval {name} --data {test} --json"))["accuracy"]

    original = accuracy(model)
    record("f32", original)
    for label, flags in [("calibrated", f"--data {calibration}"), ("without data", "")]:
        report = cli(f"convert {model} int8.weft --quantize int8 {flags}")
        found = accuracy("int8.weft")
        record(label, f"{found} ({' '.join(report.split())})")
        assert found >= original - 0.005


def test_the_demo_loses_at_most_half_a_point(cli, tmp_path, record_property):
    data = os.environ["WEFT_FASHION_MNIST"]
    subprocess.run([PROGRAMS / "fashion_mnist", data, tmp_path], check=True, capture_output=True)
    training, test = (f"{data}/{part}-images-idx3-ubyte.gz" for part in ("train", "t10k"))
    check_accuracy(cli, record_property, "fashion.weft", training, test)


def test_a_fine_tuned_resnet18_loses_at_most_half_a_point(cli, tmp_path, record_property):
    data = os.environ["WEFT_FASHION_MNIST"]
    pretrained = zoo.exported("timm_resnet18", "torchscript", folded=False)
    command = [PROGRAMS / "onnx_fine_tuning", pretrained, data, tmp_path / "tuned.onnx"]
    subprocess.run(command, check=True, capture_output=True)
    pictures, labels = zoo.fashion_test_set(data, 10000)
    np.savez(tmp_path / "calibration.npz", picture=pictures[:512])
    np.savez(tmp_path / "test.npz", picture=pictures[512:], labels=labels[512:].astype("i8"))
    check_accuracy(cli, record_property, "tuned.onnx", "calibration.npz", "test.npz")


def embeddings(hidden, inputs):
    pooled = (hidden * inputs["attention_mask"][..., None]).sum(1)
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("flags", "least"), [("int8", 0.99), ("int8 --data texts.npz", 0.99), ("int4", 0.95)]
)
def test_minilm_keeps_its_embeddings(cli, tmp_path, record_property, flags, least):
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    for name, texts in [("texts", PARAGRAPHS[1:128:2]), ("test", PARAGRAPHS[:128:2])]:
        inputs = dict(
            tokenizer(texts, padding=True, truncation=True, max_length=128, return_tensors="np")
        )
        np.savez(tmp_path / f"{name}.npz", **inputs)
    report = cli(f"convert {zoo.published_minilm()} small.weft --quantize {flags}")
    cli("run small.weft test.npz -o hidden.npy")
    expected = session_of(zoo.published_minilm()).run(None, inputs)[0]
    cosines = (
        embeddings(np.load(tmp_path / "hidden.npy"), inputs) * embeddings(expected, inputs)
    ).sum(1)
    record_property(
        "cosine", f"{cosines.mean():.4f}, at least {cosines.min():.4f} ({' '.join(report.split())})"
    )
    assert cosines.min() >= least


class Scores(nn.Module):
    def __init__(self):
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(changing_zoo.SMOLLM, dtype=torch.float32)

    def forward(self, tokens):
        return self.model(tokens, use_cache=False).logits


def perplexity(scores_of, windows):
    losses = [
        nn.functional.cross_entropy(scores_of(tokens)[0, :-1], tokens[0, 1:]) for tokens in windows
    ]
    return float(torch.stack(losses).mean().exp())


@torch.no_grad()
def test_smollm2_in_4_bits_is_no_worse_than_with_q4_0(cli, tmp_path, record_property):
    """The peer has llama.cpp's own weights, and is spared its rounding of activations."""
    tokens = AutoTokenizer.from_pretrained(changing_zoo.SMOLLM)("\n\n".join(PARAGRAPHS)).input_ids
    windows = torch.tensor(tokens[: 16 * 512]).view(16, 1, 512)
    module = Scores().eval()
    names = {"input_names": ["tokens"], "output_names": ["scores"]}
    path = changing_zoo.kept(
        "smollm2_scores", lambda path: torch.onnx.export(module, (windows[0],), path, **names)
    )

    def run(window):
        np.save(tmp_path / "tokens.npy", window.numpy())
        cli("run small.weft tokens.npy -o scores.npy")
        return torch.from_numpy(np.load(tmp_path / "scores.npy"))

    found = {"f32": perplexity(module, windows)}
    for form in ("int8", "int4"):
        record_property(
            f"{form} report", " ".join(cli(f"convert {path} small.weft --quantize {form}").split())
        )
        found[form] = perplexity(run, windows)
    for name, weight in module.named_parameters():
        if weight.ndim == 2:
            # llama-quantize gives a table that is also the last layer 8 bits.
            kind = gguf.GGMLQuantizationType["Q8_0" if "embed_tokens" in name else "Q4_0"]
            weight.copy_(
                torch.from_numpy(gguf.dequantize(gguf.quantize(weight.numpy(), kind), kind))
            )
    found["Q4_0"] = perplexity(module, windows)
    record_property("perplexities", {name: round(value, 2) for name, value in found.items()})
    assert found["int4"] <= found["Q4_0"]
    assert found["int8"] <= 1.02 * found["f32"]


def test_kokoro_in_int8_is_as_close_to_its_original_as_in_onnx_runtime(
    cli, tmp_path, record_property
):
    """One step that rounds the other way changes how long a sound lasts. So this compares the last
    tensor before the durations, which has passed twelve transformer layers and four LSTMs."""
    path = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx")
    sample, name = changing_zoo.kokoro_samples()[0], "/encoder/predictor/lstm/LSTM_output_0"

    def in_runtime(file):
        model = onnx.load(file)
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(name))
        return session_of(model.SerializeToString()).run([name], sample)[0]

    np.savez(tmp_path / "in.npz", **sample)
    cli(f"run {path} in.npz --output {name} --output waveform -o out.npz")
    found, original = np.load(tmp_path / "out.npz"), in_runtime(changing_zoo.kokoro())
    errors = [
        np.linalg.norm(x - original) / np.linalg.norm(original)
        for x in (found[name], in_runtime(path))
    ]
    record_property("errors of weft and ONNX Runtime", [f"{error:.3f}" for error in errors])
    assert errors[0] <= 1.2 * errors[1]
    assert np.isfinite(found["waveform"]).all()
