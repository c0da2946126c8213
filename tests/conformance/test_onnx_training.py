"""PyTorch modules, exported by both of its exporters, train in weft as they do in PyTorch.

Exporters rename, transpose and join parameters. So every element of every parameter is given a
value of its own, by which it is then found.
"""

import os
from itertools import product

import numpy as np
import onnx
import pytest
import torch

from exports import group
from torch_modules import MODULES

pytestmark = pytest.mark.filterwarnings("ignore")


def make(name, is_trained=True):
    torch.manual_seed(0)
    module = MODULES[name][0]().eval()
    if is_trained:
        count = sum(p.numel() for p in module.parameters())
        values = (torch.randperm(count) + 0.3) / count * 1.4 - 0.7
        torch.nn.utils.vector_to_parameters(values, module.parameters())
        for statistic in statistics(module):
            statistic.uniform_(0.5, 1.5)
    return module


def statistics(module):
    return [x for name, x in module.named_buffers() if "running_" in name]


def export(module, name, path, exporter, is_baked=False, folds=True, **settings):
    if exporter == "dynamo":
        settings.update(optimize=folds, dynamic_shapes=None if is_baked else ({0: "batch"},))
    else:
        settings.update(
            do_constant_folding=folds, dynamic_axes=None if is_baked else {"x": {0: "batch"}}
        )
    example = MODULES[name][1](1 if is_baked else 2)
    torch.onnx.export(
        module,
        (example,),
        path,
        input_names=["x"],
        output_names=["y"],
        dynamo=exporter == "dynamo",
        verbose=False,
        **settings,
    )
    return path


def flat(arrays):
    return np.concatenate([np.zeros(0, np.float32), *(np.ravel(x) for x in arrays)])


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max(initial=0))


def check_training(weft, module, name, path, *words):
    x = MODULES[name][1](4)
    expected = module(x).detach()
    upstream = torch.randn_like(expected)
    results = weft("onnx_import", "train", path, *words, x=x, upstream=upstream)
    assert_close(*group(results, "output").values(), expected.numpy())

    module.train()(x).backward(upstream)
    parameters, gradients = group(results, "parameter"), group(results, "gradient")
    values = flat(p.detach() for p in module.parameters())
    assert [name for name, found in parameters.items() if not np.isin(found, values).all()] == []
    found = flat(parameters.values())
    assert [
        name for name, p in module.named_parameters() if not np.isin(p.detach(), found).all()
    ] == []
    assert found.size == values.size
    assert_close(
        flat(gradients[name] for name in parameters)[found.argsort()],
        flat(p.grad for p in module.parameters())[values.argsort()],
    )
    assert_close(np.sort(flat(group(results, "state").values())), np.sort(flat(statistics(module))))


def forms():
    """The newer exporter takes seconds, so it writes only some forms unless all are asked for."""
    for name, exporter, is_baked, folds in product(
        MODULES, ("torchscript", "dynamo"), (False, True), (True, False)
    ):
        # Folding multiplies a weight norm out, and copies a tied table or an unrolled RNN's bias.
        if folds and (
            name in ("waveform", "decoder_tied") or (name, exporter) == ("rnn", "dynamo")
        ):
            continue
        is_usual = exporter == "torchscript" or (
            (folds or name == "waveform") and (is_baked or name in ("classifier", "vit", "decoder"))
        )
        if is_usual or "WEFT_WIDE_SWEEP" in os.environ:
            label = [
                name,
                exporter,
                "baked" if is_baked else "open",
                "folded" if folds else "unfolded",
            ]
            yield pytest.param(name, exporter, is_baked, folds, id="-".join(label))


@pytest.mark.parametrize(("name", "exporter", "is_baked", "folds"), list(forms()))
def test_an_exported_module_trains_as_in_pytorch(weft, tmp_path, name, exporter, is_baked, folds):
    module = make(name)
    path = export(module, name, tmp_path / "m.onnx", exporter, is_baked, folds)
    check_training(weft, module, name, path, *(["lift"] if is_baked else []))


@pytest.mark.parametrize(
    ("name", "opset"),
    [
        ("classifier", 9),
        ("generator", 11),
        ("lstm", 9),
        ("gru", 14),
        ("vit", 13),
        ("decoder_with_tables", 11),
    ],
)
def test_old_opsets_train_alike(weft, tmp_path, name, opset):
    module = make(name)
    path = export(module, name, tmp_path / "m.onnx", "torchscript", opset_version=opset)
    check_training(weft, module, name, path)


@pytest.mark.parametrize("name", ["classifier", "vit"])
def test_modules_that_are_local_functions_train_alike(weft, tmp_path, name):
    module = make(name)
    path = export(
        module, name, tmp_path / "m.onnx", "torchscript", export_modules_as_functions=True
    )
    assert onnx.load(path).functions
    check_training(weft, module, name, path)


def test_a_squeeze_that_became_an_if_trains(weft, tmp_path):
    module = make("waveform")
    path = export(
        module, "waveform", tmp_path / "m.onnx", "torchscript", folds=False, opset_version=13
    )
    assert "If" in {node.op_type for node in onnx.load(path).graph.node}
    check_training(weft, module, "waveform", path)


@pytest.mark.parametrize("opset", [12, 17])
def test_a_module_exported_in_training_mode_trains_and_infers(weft, tmp_path, opset):
    module = make("classifier")
    settings = {"training": torch.onnx.TrainingMode.TRAINING, "opset_version": opset}
    path = export(module, "classifier", tmp_path / "m.onnx", "torchscript", folds=False, **settings)
    # Tracing has moved the statistics.
    stored = {x.name: onnx.numpy_helper.to_array(x) for x in onnx.load(path).graph.initializer}
    module.load_state_dict({name: torch.tensor(x) for name, x in stored.items()}, strict=False)
    check_training(weft, module, "classifier", path, "training_mode")


@pytest.mark.parametrize(
    ("name", "exporter"),
    [
        *product(["classifier", "generator", "encoder", "vit"], ["torchscript"]),
        ("classifier", "dynamo"),
    ],
)
def test_layers_that_start_out_equal_get_their_own_weights(weft, tmp_path, name, exporter):
    module, x = make(name, is_trained=False), MODULES[name][1](4)
    path = export(module, name, tmp_path / "m.onnx", exporter, folds=exporter == "dynamo")
    results = weft("onnx_import", "train", path, x=x, upstream=module(x).detach())
    assert flat(group(results, "parameter").values()).size == sum(
        p.numel() for p in module.parameters()
    )
    assert len(group(results, "state")) == len(statistics(module))
