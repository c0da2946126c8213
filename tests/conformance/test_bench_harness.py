"""The benchmarks time nothing whose results differ, give all the same turns, and show losses."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import torch_models
from harness import chart
from harness.comparison import against_the_best, disagreement, take_turns
from harness.table import Row, Table, load_tables, markdown, save_table
from networks import vision
from networks.primitives import primitives

PEER = {"y": np.array([1.0, 100.0])}


def test_rounding_is_not_a_disagreement():
    assert disagreement({"y": np.array([1.0005, 100.0])}, PEER, 1e-5) is None


@pytest.mark.parametrize(
    "ours",
    [{"y": [1.002, 100.0]}, {"y": [np.nan, 100.0]}, {"y": [[1.0, 100.0]]}, {"z": [1.0, 100.0]}, {}],
)
def test_other_values_shapes_and_names_are(ours):
    assert disagreement({name: np.array(values) for name, values in ours.items()}, PEER, 1e-5)


def test_the_sides_take_turns_at_going_first():
    turns = []

    def timer(name, seconds_per_call):
        def seconds_for(calls):
            if calls * seconds_per_call == 64:
                turns.append(name)
            return calls * seconds_per_call

        return seconds_for

    assert take_turns([timer("a", 1), timer("b", 2)], 3, 64, []) == [[1, 1, 1], [2, 2, 2]]
    assert "".join(turns) == "abbaab"


def test_slow_work_gets_three_rounds_and_no_spare_call():
    calls_made = []

    def timer(calls):
        calls_made.append(calls)
        return 5.0 * calls

    assert take_turns([timer], 9, 0.2, []) == [[5.0, 5.0, 5.0]]
    assert calls_made == [1, 1, 1]


def test_weft_is_held_against_the_best_set_up_of_the_best_peer():
    theirs = {"a: x": [9.0, 9.0], "a: y": [6.0, 8.0], "b: x": [2.0, 8.0], "b: y": [7.0, 7.0]}
    row = against_the_best("work", [2.0, 4.0], theirs)
    assert row.figures == {"weft": 3, "a": 7, "b": 5}
    assert row.ratios == [1, 2]
    assert row.notes == {"best set-up": "b: x"}


def test_a_recorded_table_shows_wins_and_losses(tmp_path):
    rows = [Row("fast", {"weft": 0.5}, [2.0]), Row("slow", {"weft": 2.0}, [0.5])]
    save_table(tmp_path / "figures.json", "first", Table("T", "", rows=rows))
    save_table(tmp_path / "figures.json", "second", Table("U", "", shows_mean=False, rows=rows))
    tables = load_tables(tmp_path / "figures.json")
    text = markdown(tables["first"])
    assert re.search(r"fast +\| 500 ms +\| 2.00 +\|\n", text)
    assert re.search(r"slow +\| 2.00 s +\| 0.50 +\|\n", text)
    assert text.endswith("Geometric mean: 1.00\n")
    assert "Geometric mean" not in markdown(tables["second"])


def test_the_chart_draws_a_loss_as_long_as_a_like_win():
    svg = chart.draw({"A < B": [Row("up", {}, [2.0]), Row("down & out", {}, [0.5])]}, [])
    bars = {shape.get("class"): shape.get("width") for shape in ElementTree.fromstring(svg)}
    assert float(bars["win"]) == float(bars["loss"]) > 100


def test_the_floor_of_a_step_has_the_work_that_pytorch_counts():
    for make_model, shape in (torch_models.lenet, (2, 1, 28, 28)), (torch_models.mlp, (3, 784)):
        with FlopCounterMode(display=False) as counter:
            make_model()(torch.zeros(shape)).sum().backward()
        listing = primitives(make_model, shape, training=True)
        sums = listing["products"].prod(axis=1).sum()
        for _, batch, channels, height, width, outputs, kernel, *_ in listing["convolutions"]:
            windows = (height - kernel + 1) * (width - kernel + 1)  # LeNet does not pad or stride.
            sums += batch * channels * outputs * kernel**2 * windows
        assert 2 * sums == counter.get_total_flops()


@pytest.mark.parametrize(
    ("make_model", "published"),
    [(vision.resnet50, 25_557_032), (vision.mobilenet_v2, 3_504_872), (vision.vit_b16, 86_567_656)],
)
def test_networks_have_as_many_parameters_as_torchvision_gives_for_them(make_model, published):
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in make_model().parameters()) == published
