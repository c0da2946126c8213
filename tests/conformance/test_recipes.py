"""The first steps of each recipe in docs/examples, against its twin. recorder.h takes them down."""

import math
import subprocess

import numpy as np
import pytest
import torch

import recipes
from conftest import PROGRAMS

#: Each with the number of the trainer that the recipe is about.
RECIPES = {
    "custom_op": (recipes.CustomOp, 0),
    "distillation": (recipes.Distillation, 1),
    "gan": (recipes.Gan, 0),
    "lora": (recipes.Lora, 1),
    "policy_gradient": (recipes.PolicyGradient, 0),
    "seq2seq": (recipes.Seq2seq, 0),
    "vae": (recipes.Vae, 0),
}


class Draws:
    """The random numbers that weft drew in one step."""

    def __init__(self, arrays):
        self.arrays = arrays

    def uniform(self, label, *sizes):
        return self.arrays[label][: math.prod(sizes)].reshape(sizes)

    def normal(self, vertex, *sizes):
        first, second = (self.uniform(f"{vertex}.{draw}", *sizes) for draw in (0, 1))
        return (-2 * (1 - first).log()).sqrt() * (2 * math.pi * second).cos()


@pytest.mark.parametrize("name", RECIPES)
def test_the_first_steps_are_those_of_the_twin(name, tmp_path):
    make_twin, trainer = RECIPES[name]
    subprocess.run([PROGRAMS / f"recorded_{name}"], cwd=tmp_path, check=True, timeout=300)
    recorded = dict(np.load(tmp_path / f"trainer{trainer}.npz"))

    def under(prefix):
        return {
            key.removeprefix(prefix).replace("weight.lora", "lora"): torch.from_numpy(array)
            for key, array in recorded.items()
            if key.startswith(prefix)
        }

    twin = make_twin()
    twin.load_state_dict(under("before/"))
    for step, loss in enumerate(recorded["losses"]):
        draws = Draws(under(f"{step}/draws/"))
        expected = twin.step(under(f"{step}/inputs/"), under(f"{step}/labels/"), draws)
        assert loss == pytest.approx(expected, rel=1e-4, abs=1e-5), f"step {step}"
    torch.testing.assert_close(under("after/"), dict(twin.state_dict()), rtol=1e-4, atol=1e-4)
