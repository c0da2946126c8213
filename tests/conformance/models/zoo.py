"""Real models as ONNX files, which are exported once and kept under build/zoo."""

import functools
import gzip
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from torch import nn

FOLDER = Path(__file__).resolve().parents[3] / "build" / "zoo"
EXPORTERS = ("torchscript", "dynamo")


@dataclass(frozen=True)
class Pictures:
    """Inputs of three shapes, whose sides vary if the model allows it."""

    side: int = 224
    any_side: bool = True

    def open_axes(self):
        sides = {2: "height", 3: "width"} if self.any_side else {}
        return {"image": {0: "batch", **sides}}

    def samples(self):
        side, more = self.side, 32 * self.any_side
        shapes = [(2, side, side), (1, side + more, side), (3, side - more, side + more // 3)]
        random = np.random.default_rng(0)
        return [{"image": random.standard_normal((n, 3, h, w), np.float32)} for n, h, w in shapes]


@dataclass(frozen=True)
class Tokens:
    """Inputs of three shapes, in which the last row of a batch ends in padding."""

    names: tuple[str, ...] = ("input_ids", "attention_mask")

    def open_axes(self):
        return {name: {0: "batch", 1: "time"} for name in self.names}

    def samples(self):
        random = np.random.default_rng(0)
        samples = []
        for shape in [(2, 16), (1, 5), (3, 70)]:
            arrays = {
                "input_ids": random.integers(1000, 20000, shape),
                "attention_mask": np.ones(shape, np.int64),
                "token_type_ids": random.integers(0, 2, shape),
            }
            arrays["attention_mask"][-1, -2:] = 0
            samples.append({name: arrays[name] for name in self.names})
        return samples


@dataclass(frozen=True)
class Source:
    build: Callable[[], nn.Module]
    inputs: Pictures | Tokens = Pictures()


class Picked(nn.Module):
    """A model of pictures that returns a dictionary, reduced to one of its entries."""

    def __init__(self, model, key):
        super().__init__()
        self.model, self.key = model, key

    def forward(self, image):
        return self.model(image)[self.key]


class NextToken(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids, attention_mask=attention_mask, use_cache=False).logits


def from_timm(name):
    import timm

    return timm.create_model(name, pretrained=True)


def vit():
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Picked(model, "logits")


def distilgpt2():
    from transformers import AutoModelForCausalLM

    return NextToken(AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2"))


def responsive(model, side):
    """As initialised, many of these models all but ignore their input: a head is zero, a branch is
    scaled by 1e-6, or the signal fades through batch norms that have seen no data."""
    for name, parameter in model.named_parameters():
        if name.endswith("layer_scale"):
            nn.init.constant_(parameter, 0.3)
        elif not parameter.any():
            nn.init.normal_(parameter, std=0.02)
    model.eval()
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for module in model.modules():
        if isinstance(module, nn.Conv2d) and not norms:
            nn.init.kaiming_normal_(module.weight)
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    with torch.no_grad():
        model(torch.randn(4, 3, side, side) * torch.linspace(0.5, 1.5, 4).view(4, 1, 1, 1))
    # A channel that hardly varied over so few pictures would magnify rounding errors.
    for norm in norms:
        norm.running_var += 0.2 * norm.running_var.mean()
    return model


def from_torchvision(name, inputs, key=None, **options):
    def build():
        import torchvision

        torch.manual_seed(0)
        model = responsive(torchvision.models.get_model(name, **options), inputs.side)
        return Picked(model, key) if key else model

    return Source(build, inputs)


PRETRAINED = {
    "timm_resnet18": Source(functools.partial(from_timm, "resnet18.a1_in1k")),
    "distilgpt2": Source(distilgpt2, Tokens()),
    "vit_base": Source(vit, Pictures(any_side=False)),
    "timm_resnet50": Source(functools.partial(from_timm, "resnet50.a1_in1k")),
}

# The smallest member of each of torchvision's families. Some fix their sides, and an adaptive
# pooling to more than one element can be exported only for fixed ones.
ANY_SIDE = """convnext_tiny densenet121 efficientnet_b0 efficientnet_v2_s mnasnet0_5 mobilenet_v2
    mobilenet_v3_small regnet_x_400mf regnet_y_400mf resnet18 resnext50_32x4d shufflenet_v2_x0_5
    squeezenet1_1 wide_resnet50_2""".split()  # noqa: SIM905
ONE_SIDE = ["alexnet", "maxvit_t", "swin_t", "swin_v2_t", "vgg11", "vit_b_32"]
SEGMENTERS = ["deeplabv3_mobilenet_v3_large", "fcn_resnet50", "lraspp_mobilenet_v3_large"]
RANDOM = {
    **{name: from_torchvision(name, Pictures(128)) for name in ANY_SIDE},
    **{name: from_torchvision(name, Pictures(any_side=False)) for name in ONE_SIDE},
    **{
        name: from_torchvision(name, Pictures(160), aux_logits=False, init_weights=False)
        for name in ["googlenet", "inception_v3"]
    },
    **{
        name: from_torchvision(name, Pictures(128), key="out", weights_backbone=None)
        for name in SEGMENTERS
    },
}
SOURCES = PRETRAINED | RANDOM

MINILM_INPUTS = Tokens(("input_ids", "attention_mask", "token_type_ids"))


def published_minilm():
    """The file in the Hugging Face cache, where it is a link."""
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def exported(name, exporter, *, baked=False, folded=True):
    """The file of a model. `baked` fixes all sizes, at a batch of 1. Exporters fold batch norms
    into the convolutions before them unless `folded` is false."""
    label = "-".join([name, exporter] + ["baked"] * baked + ["unfolded"] * (not folded))
    path = FOLDER / label / "model.onnx"
    if path.exists():
        return path
    source = SOURCES[name]
    sample = source.inputs.samples()[0]
    arguments = tuple(torch.from_numpy(array[:1] if baked else array) for array in sample.values())
    axes = None if baked else source.inputs.open_axes()
    if exporter == "dynamo":
        shapes = axes and tuple(axes.values())
        options = {"dynamo": True, "dynamic_shapes": shapes, "optimize": folded, "verbose": False}
    else:
        options = {"dynamo": False, "dynamic_axes": axes, "do_constant_folding": folded}
    # The folder appears in one rename, so an interrupted export is never taken for a finished one.
    partial = FOLDER / f"{label}.partial"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    torch.onnx.export(
        source.build().eval(),
        arguments,
        partial / path.name,
        input_names=list(sample),
        output_names=["output"],
        **options,
    )
    partial.rename(path.parent)
    return path


def fashion_test_set(folder, count):
    """The first pictures, in 0..1, and their classes."""

    def read(name, header_bytes):
        path = Path(folder) / name
        with path.open("rb") if path.exists() else gzip.open(f"{path}.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=header_bytes)

    pictures = read("t10k-images-idx3-ubyte", 16).reshape(-1, 1, 28, 28)[:count]
    return pictures.astype(np.float32) / 255, read("t10k-labels-idx1-ubyte", 8)[:count]
