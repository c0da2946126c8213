"""Real models whose sizes or paths follow from their data. Exports are kept under build/zoo."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download, snapshot_download
from onnx import helper
from torch import nn

import zoo

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def kept(label, write):
    """`write` takes the path of the model, in a folder that appears in one rename."""
    path = zoo.FOLDER / label / "model.onnx"
    if not path.exists():
        partial = zoo.FOLDER / f"{label}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        write(partial / path.name)
        partial.rename(path.parent)
    return path


def piper():
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return Path(hf_hub_download("rhasspy/piper-voices", name))


def piper_samples():
    """Without noise, so that two runtimes can agree."""
    random = np.random.default_rng(0)
    return [
        {
            "input": random.integers(14, 60, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.array([0, 1, 0], "f4"),
        }
        for length in (61, 17)
    ]


def kokoro():
    """The published file, with a constant in place of any random numbers."""

    def write(path):
        model = onnx.load(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
        for node in model.graph.node:
            if node.op_type.startswith("Random"):
                setting = "scale" if "Normal" in node.op_type else "high"
                others = [each for each in node.attribute if each.name != setting]
                del node.attribute[:]
                node.attribute.extend([*others, helper.make_attribute(setting, 1e-30)])
        onnx.save(model, path)

    return kept("kokoro", write)


def kokoro_samples():
    random = np.random.default_rng(0)
    return [
        {
            "input_ids": np.pad(random.integers(43, 68, (1, length)), [(0, 0), (1, 1)]),
            "style": random.normal(0, 0.1, (1, 256)).astype("f4"),
            "speed": np.ones(1, "f4"),
        }
        for length in (12, 5)
    ]


def silero():
    return Path(importlib.util.find_spec("silero_vad").origin).parent / "data" / "silero_vad.onnx"


def silero_samples():
    random = np.random.default_rng(0)
    return [
        {
            "input": random.normal(0, 0.1, (batch, length)).astype("f4"),
            "state": random.normal(0, 0.1, (2, batch, 128)).astype("f4"),
            "sr": np.array(rate),
        }
        for batch, length, rate in [(1, 576, 16000), (3, 288, 8000)]
    ]


def detector(name, **options):
    """Its weights are random, but scaled so that each picture gives other boxes."""

    def write(path):
        import torchvision

        torch.manual_seed(0)
        model = torchvision.models.get_model(name, weights_backbone=None, **options)
        for norm in model.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.momentum = 1.0
        pictures = torch.rand(4, 3, 320, 320) * torch.linspace(0.3, 1, 4).view(4, 1, 1, 1)
        with torch.no_grad():
            features = model.backbone.train()(model.transform(list(pictures))[0].tensors)
            if hasattr(model, "head"):
                model.head.train()(list(features.values()))
        torch.onnx.export(
            model.eval(),
            ([pictures[2]],),
            path,
            input_names=["image"],
            output_names=["boxes", "first", "second"],
            dynamo=False,
            opset_version=17,
        )

    return kept(name, write)


def ssdlite():
    return detector("ssdlite320_mobilenet_v3_large", score_thresh=0.05)


def faster_rcnn():
    return detector("fasterrcnn_mobilenet_v3_large_320_fpn", box_score_thresh=0.013)


def picture_samples():
    random = np.random.default_rng(0)
    return [{"image": random.random((3, 320, 320), "f4") * level} for level in (0.7, 0.9)]


def optimised_bert():
    def write(path):
        from onnxruntime.transformers.optimizer import optimize_model

        model = optimize_model(str(zoo.published_minilm()), "bert", num_heads=12, hidden_size=384)
        model.save_model_to_file(str(path))

    return kept("optimised_bert", write)


def built_decoder():
    def write(path):
        source = snapshot_download(SMOLLM, allow_patterns=["*.json", "*.safetensors", "*.txt"])
        # NumPy comes first, since it brings the newer C++ runtime that the builder needs.
        module = "onnxruntime_genai.models.builder"
        start = f"import numpy, runpy; runpy.run_module('{module}', run_name='__main__')"
        builder = [sys.executable, "-c", start]
        places = ["-i", source, "-o", path.parent, "-c", path.parent / "cache"]
        subprocess.run([*builder, *places, "-p", "fp32", "-e", "cpu"], check=True)

    return kept("built_decoder", write)
