"""Makes models of one ONNX node, in the forms that files have, and finds what they should give."""

import random
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from exports import session_of

DTYPES = {
    f"tensor({name})": np.dtype({"float": "f4"}.get(name, name))
    for name in (
        "float",
        "double",
        "float16",
        "bool",
        *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
    )
}
# A trial is run twice, and these sizes differ between the runs.
SIZES = {"n": (2, 3), "h": (7, 10), "w": (8, 5), "t": (4, 1)}


CASES = {}


def case(names):
    """Registers a function that takes a Draw and gives a Node, for each of these operators."""

    def register(function):
        CASES.update(dict.fromkeys(names.split(), function))
        return function

    return register


@dataclass
class Data:
    """An input of the model: its elements in each of the two runs."""

    shape: tuple
    runs: list


class Node:
    """Operands by position or by name. A name may be that of an attribute in one opset and of an
    input in another; one that the opset lacks is left out, as is None."""

    def __init__(self, *operands, outputs=1, by_reference=False, runtime_opset=99, **named):
        self.operands, self.named, self.outputs, self.by_reference = (
            operands,
            named,
            outputs,
            by_reference,
        )
        # The last opset at which ONNX Runtime has the operator, if it has meant the same since.
        self.runtime_opset = runtime_opset


@dataclass
class Draw:
    """The random choices of one trial. `dtype` is that of the data, and `held` is what holds it."""

    schema: onnx.defs.OpSchema
    seed: int
    dtype: np.dtype
    held: np.dtype

    def __post_init__(self):
        self.random, self.numbers = random.Random(self.seed), np.random.default_rng(self.seed)
        self.version, self.is_float = self.schema.since_version, self.dtype.kind == "f"

    def pick(self, *options):
        return self.random.choice(options)

    def maybe(self, *options):
        return self.pick(None, *options)

    def some(self, count, *options):
        return [self.pick(*options) for _ in range(count)]

    def axis(self, rank):
        return self.random.randrange(-rank if self.version >= 11 else 0, rank)

    def axes(self, rank, count=None):
        chosen = self.random.sample(range(rank), count or self.random.randint(1, rank))
        return [axis - self.pick(0, rank * (self.version >= 11)) for axis in chosen]

    def shape(self, least=0, may_be_empty=True):
        shapes = [(), ("h",), ("n", 1), ("n", "w"), (3, "n", 4), ("n", 3, "t", "w"), ("n", 17, 2)]
        shapes += [("n", 0, 3)] * may_be_empty
        return self.pick(*(shape for shape in shapes if len(shape) >= least))

    def array(self, *shape, low=-3, high=3, dtype=None):
        kind = np.dtype(dtype or self.dtype)
        if kind.kind == "b":
            values = self.numbers.integers(0, 2, shape)
        elif kind.kind == "f":
            values = self.numbers.uniform(low, high, shape)
        else:
            values = self.numbers.integers(
                np.ceil(max(low, 0) if kind.kind == "u" else low), high, shape, endpoint=True
            )
        return np.asarray(values).astype(kind).astype(dtype or self.held)

    def data(self, *shape, **bounds):
        sizes = ([SIZES[size][run] if size in SIZES else size for size in shape] for run in (0, 1))
        return Data(shape, [self.array(*each, **bounds) for each in sizes])

    def of(self, values):
        return np.array(values).astype(self.dtype).astype(self.held)


def definitions(name):
    """Each version of the operator that is in force at some opset from 7 on."""
    found = {}
    for opset in range(7, onnx.defs.onnx_opset_version() + 1):
        if onnx.defs.has(name, opset):
            schema = onnx.defs.get_schema(name, opset)
            found.setdefault(schema.since_version, schema)
    # Upsample and Scatter end with a definition that only says that they are gone.
    return [each for each in found.values() if not each.deprecated or name == "GroupNormalization"]


def typed_formal(schema):
    place = {"Where": 1, "OneHot": 2}.get(schema.name, 0)
    return schema.inputs[place]


def dtypes_of(schema):
    allowed = [dtype for name, dtype in DTYPES.items() if name in typed_formal(schema).types]
    # ONNX allows these operators more types than it gives them a meaning on.
    kinds = {
        "GridSample": "f",
        "ReduceLogSum": "f",
        "ReduceLogSumExp": "f",
        "QuantizeLinear": "f",
        "Col2Im": "fiu",
    }.get(schema.name, "fiub")
    return [dtype for dtype in allowed if dtype.kind in kinds]


def split_operands(node, schema):
    operands = list(node.operands) + [None] * (len(schema.inputs) - len(node.operands))
    attributes = {}
    for name, value in node.named.items():
        places = [i for i, formal in enumerate(schema.inputs) if formal.name == name]
        if value is not None and name in schema.attributes:
            attributes[name] = value.tolist() if isinstance(value, np.ndarray) else value
        elif value is not None and places:
            operands[places[0]] = (
                value if isinstance(value, Data | np.ndarray) else np.array(value, np.int64)
            )
    while operands and operands[-1] is None:
        operands.pop()
    return operands, attributes


class Trial:
    def __init__(self, case, draw):
        self.case, self.draw, self.node = case, draw, case(draw)
        schema = draw.schema
        self.operands, self.attributes = split_operands(self.node, schema)
        self.is_open = draw.pick(True, True, False)
        self.form = draw.pick("initializer", "initializer", "constant", "input")
        self.feeds = [{}, {}]
        self.graph = helper.make_graph([], "trial", [], [])
        names = [
            "" if x is None else self.add_operand(f"x{i}", x) for i, x in enumerate(self.operands)
        ]
        self.outputs = [f"y{i}" for i in range(self.node.outputs)]
        self.graph.node.append(
            helper.make_node(schema.name, names, self.outputs, **self.attributes)
        )
        self.graph.output.extend(map(helper.make_empty_tensor_value_info, self.outputs))
        opsets = [helper.make_opsetid("", max(schema.since_version, 7))]
        self.model = helper.make_model(self.graph, opset_imports=opsets, ir_version=10)

    def add_operand(self, name, operand):
        if not isinstance(operand, Data) and self.form == "input":
            operand = Data(operand.shape, [operand, operand])
        if isinstance(operand, Data):
            first = operand.runs[0]
            self.feeds[0][name], self.feeds[1][name] = first, operand.runs[self.is_open]
            element = helper.np_dtype_to_tensor_dtype(first.dtype)
            self.graph.input.append(
                helper.make_tensor_value_info(
                    name, element, operand.shape if self.is_open else first.shape
                )
            )
        # Before opset 9, a Constant holds only floats.
        elif self.form == "constant" and self.draw.version >= 9:
            self.graph.node.append(
                helper.make_node("Constant", [], [name], value=numpy_helper.from_array(operand))
            )
        else:
            self.graph.initializer.append(numpy_helper.from_array(operand, name))
        return name

    def run_in_runtime(self):
        model, feeds = onnx.ModelProto(), self.feeds
        model.CopyFrom(self.model)
        model.opset_import[0].version = min(model.opset_import[0].version, self.node.runtime_opset)
        # It lacks the batch-first layout of recurrences.
        layouts = [each for each in model.graph.node[-1].attribute if each.name == "layout"]
        if layouts:
            layouts[0].i = 0
            for port in model.graph.input:
                port.type.tensor_type.ClearField("shape")
            feeds = [
                {
                    name: x.swapaxes(0, 1) if name in ("x0", "x5", "x6") else x
                    for name, x in feed.items()
                }
                for feed in feeds
            ]
        # A session each, since it writes a batch norm's new statistics over the old.
        runs = [session_of(model.SerializeToString()).run(None, deepcopy(feed)) for feed in feeds]
        return [[np.moveaxis(y, -2, 0) for y in run] for run in runs] if layouts else runs

    def expected(self):
        """ONNX Runtime's results. For a type that it has no kernel for, those for the same numbers
        in another type; failing that, those of ONNX's reference."""
        draw, variable = self.draw, typed_formal(self.draw.schema).type_str
        others = [np.dtype(each) for each in (["f4"] if draw.is_float else ["i8", "i4", "f4"])]
        for held in [] if self.node.by_reference else [draw.dtype, *others]:
            if held not in dtypes_of(draw.schema):
                continue
            twin = self if held == draw.dtype else Trial(self.case, replace(draw, held=held))
            try:
                runs = twin.run_in_runtime()
            except Exception:
                if held == np.float32:
                    break
                continue
            formals = [*draw.schema.outputs, *[draw.schema.outputs[-1]] * len(self.outputs)]
            return [
                [
                    narrow(y, draw.dtype) if formal.type_str == variable else y
                    for y, formal in zip(run, formals, strict=False)
                ]
                for run in runs
            ]
        return [ReferenceEvaluator(self.model).run(None, feed) for feed in self.feeds]

    def __str__(self):
        def show(x):
            if isinstance(x, Data):
                return f"{x.runs[0].dtype}{list(x.shape if self.is_open else x.runs[0].shape)}"
            return str(
                x if x is None else x.tolist() if x.size < 9 else f"{x.dtype}{list(x.shape)}"
            )

        draw, operands = self.draw, ", ".join(map(show, self.operands))
        title = f"{draw.schema.name}-{draw.version} #{draw.seed}"
        return f"{title} ({operands}) {self.attributes}, {self.outputs}, {self.form}"


def narrow(values, dtype):
    return (
        values if dtype.kind == "f" or values.dtype == dtype else values.astype(np.int64)
    ).astype(dtype)


def difference(found, expected, dtype):
    """None if they agree within the rounding of `dtype`, the type that was computed with."""
    expected = np.asarray(expected)
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return (
            f"{found.dtype}{list(found.shape)} in place of {expected.dtype}{list(expected.shape)}"
        )
    tolerance = (
        0 if found.dtype.kind != "f" else 4e-3 if np.float16 in (dtype, found.dtype) else 2e-5
    )
    agrees = (
        np.isclose(found, expected, tolerance, tolerance, equal_nan=True)
        if tolerance
        else found == expected
    )
    return None if agrees.all() else f"{found[~agrees][:4]} in place of {expected[~agrees][:4]}"
