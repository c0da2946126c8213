"""Each vertex's result, gradients and running statistics against PyTorch's, on the same weights."""

import numpy as np
import pytest
import torch

from twins import TWINS, Weights

# These draw their own random numbers in training, so only their inference can be compared.
RANDOM = {"dropout", "RandomizedRelu"}


def group(results, kind):
    prefix = f"{kind} "
    return {
        name.removeprefix(prefix).removeprefix("v."): torch.from_numpy(array.copy())
        for name, array in results.items()
        if name.startswith(prefix)
    }


def assert_close(actual, expected, what):
    np.testing.assert_allclose(actual, expected.detach(), rtol=1e-4, atol=1e-4, err_msg=what)


def pieces(name, weights, inputs):
    """Pairs of the twin's result and the index of the part of weft's that it stands for."""
    tensors = [tensor for key, tensor in inputs.items() if key != "mask"]
    mask = inputs.get("mask")
    if mask is None:
        return [(TWINS[name](weights, *tensors), ...)]
    if name == "batch_norm_masked":  # Its statistics span the examples.
        return [(TWINS[name](weights, tensors[0][mask]), mask)]
    found = []
    for row, present in enumerate(mask):
        result = TWINS[name](weights, *(x[row, present][None] for x in tensors))[0]
        found.append((result, row if result.ndim == 1 else (row, slice(len(result)))))
    return found


def test_every_case_has_a_twin(weft):
    assert sorted(weft("layers")) == sorted(TWINS)


@pytest.mark.parametrize("name", TWINS)
def test_vertex_agrees_with_pytorch(weft, name):
    results = weft("layers", name)
    inputs, weights = group(results, "input"), Weights(group(results, "weight"))
    for expected, part in pieces(name, weights, inputs):
        assert_close(group(results, "output")["v"][part], expected, "the result")
    if name in RANDOM:
        return

    gradients = group(results, "gradient")
    sources = {key: (inputs | weights)[key].requires_grad_() for key in gradients}
    weights.training = True
    upstream = group(results, "upstream")["v"]
    loss = sum((result * upstream[part]).sum() for result, part in pieces(name, weights, inputs))
    loss.backward()
    assert_close(results["loss"], loss, "the loss")
    for key, source in sources.items():
        expected = torch.zeros_like(source) if source.grad is None else source.grad
        assert_close(gradients[key], expected, f"the gradient of {key}")
    for key, stepped in group(results, "stepped").items():
        assert_close(stepped, weights[key], f"{key} after a step")
