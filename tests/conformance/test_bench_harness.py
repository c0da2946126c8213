"""The benchmarks time nothing whose results differ, and give both sides the same turns."""

import numpy as np
import pytest

from harness.comparison import disagreement, take_turns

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
