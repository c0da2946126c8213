"""NdArray gives NumPy's values, shapes and element types."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

FLOATS = ["f2", "f4", "f8"]
TYPES = ["u1", "i4", *FLOATS]
SPECIAL = [0, -0.0, 1, -1, 0.5, 2.5, np.inf, -np.inf, np.nan]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def draw(seed, shape, dtype):
    """Integers span their whole type, so that they overflow. Floats include the special values."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    ordinary = random.standard_normal(shape) * 10 ** random.uniform(-2, 1.5, shape)
    return np.where(random.random(shape) < 0.1, random.choice(SPECIAL, shape), ordinary).astype(
        dtype
    )


def assert_within_ulps(found, expected, ulps, name):
    if expected.dtype.kind != "f":
        assert_array_equal(found, expected, err_msg=name, strict=True)
        return
    limits = np.finfo(expected.dtype)
    tolerance = {"rtol": ulps * limits.eps, "atol": limits.smallest_subnormal}
    assert_allclose(found, expected, **tolerance, err_msg=name, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((), ()),
        ((131,), (131,)),
        ((70, 3), (3,)),
        ((9, 1), (41,)),
        ((2, 1, 19), (5, 1)),
        ((0, 2), (2,)),
        ((300, 301), ()),
    ],
)
def test_operators_broadcast(weft, dtype, left, right):
    a, b = draw(1, left, dtype), draw(2, right, dtype)
    results = weft("numpy_arrays", "operators", a=a, b=b)
    assert_array_equal(results.pop("where"), np.where(a < b, a, b), strict=True)
    assert len(results) == 11
    for name, found in results.items():
        assert_array_equal(found, getattr(np, name)(a, b), err_msg=name, strict=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_by_name(weft, dtype):
    a, b = draw(3, (5000,), dtype), draw(4, (5000,), dtype)
    x, y = a.astype(np.longdouble), b.astype(np.longdouble)
    names = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp expm1 log log1p"
    names += " sqrt abs sign square floor ceil round"
    expected = {f"{name}(a)": getattr(np, name)(x) for name in names.split()} | {
        "sigmoid(a)": 1 / (1 + np.exp(-x)),
        "softplus(a)": np.logaddexp(x, 0),
        "relu(a)": np.maximum(x, 0),
        "a / b": x / y,
        "a ^ b": x**y,
        "-a ^ 3 / 2": -(a**3) / 2,
    }
    results = weft("numpy_arrays", "formulas", *expected, a=a, b=b)
    for found, (formula, exact) in zip(results.values(), expected.items(), strict=True):
        assert_within_ulps(found, exact.astype(dtype), 4, formula)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("axes", [(0,), (1,), (-1,), (2, 0), (0, 1, 2)])
@pytest.mark.parametrize("keep", [False, True])
def test_reductions(weft, dtype, axes, keep):
    a = (
        np.random.default_rng(5)
        .uniform(0, 3 if dtype in FLOATS else 250, (11, 37, 70))
        .astype(dtype)
    )
    if dtype in FLOATS and keep:
        a[3, 5, 7] = np.nan
    results = weft("numpy_arrays", "reduce", " ".join(map(str, axes)), keep, a=a)
    assert len(results) == 9
    for name, found in results.items():
        options = {"axis": axes[0] if name.startswith("arg") else axes, "keepdims": keep}
        # NumPy's own sums over outer axes lose digits, so the values come from a wider type.
        exact = getattr(np, name)(a.astype(np.longdouble), **options)
        assert_within_ulps(found, exact.astype(getattr(np, name)(a, **options).dtype), 4, name)


@pytest.mark.parametrize("source", ["?", "i1", "u2", "i4", "i8", "u8", *FLOATS])
def test_casts(weft, source):
    targets = {"bool": "?", "f16": "f2", "f32": "f4", "f64": "f8"}
    targets |= {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}
    a = draw(6, (999,), "i1") > 0 if source == "?" else draw(6, (999,), source)
    for name, found in weft("numpy_arrays", "cast", *targets, a=a).items():
        expected = a.astype(targets[name])
        # NumPy leaves a float that the integer type cannot hold undefined.
        defined = np.abs(a - expected) < 1 if source in FLOATS and name[0] in "iu" else ...
        assert_array_equal(found[defined], expected[defined], err_msg=name, strict=True)


def draw_index(random, size, may_list):
    """The driver's words for an index, and NumPy's index."""
    first, second = (int(bound) for bound in random.integers(-size, size, 2))
    step = int(random.choice([-3, -1, 1, 2]))
    positions = random.integers(0, size, 3).tolist()
    choices = [
        (f"slice {first} {second} {step}", slice(first, second, step)),
        (f"from {first} {step}", slice(first, None, step)),
        (f"to {second} {step}", slice(None, second, step)),
        (f"step {step}", slice(None, None, step)),
        ("new_axis", None),
        (f"seq {' '.join(map(str, positions))}", positions) if may_list else (f"at {first}", first),
    ]
    return choices[random.integers(len(choices))]


@pytest.mark.parametrize("seed", range(60))
def test_indices_read_and_write(weft, seed):
    random = np.random.default_rng(seed)
    a = np.arange(1.0, 5**4 + 1).reshape(5, 5, 5, 5)
    # NumPy pairs several lists up, and moves their axes if integers come with them.
    picks = (
        [draw_index(random, 5, may_list=True)]
        if seed % 3 == 0
        else [draw_index(random, 5, may_list=False) for _ in range(3)]
    )
    picks.insert(random.integers(len(picks) + 1), ("ellipsis", ...))
    words, index = zip(*picks, strict=True)
    results = weft("numpy_arrays", "index", *words, a=a)
    assert_array_equal(results["read"], a[index], strict=True)
    a[index] *= -1
    assert_array_equal(results["written"], a)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_joining(weft, axis):
    a, b = draw(7, (2, 3, 4), "i4"), draw(8, (2, 3, 4), "i4")
    results = weft("numpy_arrays", "join", axis, a=a, b=b)
    assert_array_equal(results["concatenate"], np.concatenate([a, b], axis), strict=True)
    assert_array_equal(results["stack"], np.stack([a, b], axis), strict=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((9,), (9,)),
        ((70, 33), (33, 50)),
        ((33,), (2, 33, 5)),
        ((4, 1, 6, 7), (3, 7, 1)),
        ((2, 6, 7), (7,)),
    ],
)
def test_matmul(weft, dtype, left, right):
    # Whole numbers, so that the order of summing does not matter.
    random = np.random.default_rng(9)
    a, b = (random.integers(-7, 8, shape).astype(dtype) for shape in (left, right))
    assert_array_equal(weft("numpy_arrays", "matmul", a=a, b=b)["product"], a @ b, strict=True)


def test_shapes_that_numpy_refuses_are_refused(weft):
    with pytest.raises(ValueError, match=r"\[2,3\] and \[2\] do not broadcast"):
        weft("numpy_arrays", "operators", a=np.zeros((2, 3)), b=np.zeros(2))
