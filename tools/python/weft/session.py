"""The common calls of onnxruntime, so that `import weft as ort` is the only change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike, NDArray

from weft._native import InvalidArgument, Model, NamedType, Unsupported, load

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "SessionOptions",
    "get_available_providers",
]

PROVIDER = "CPUExecutionProvider"
FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float", "f64": "double"}


class GraphOptimizationLevel(Enum):
    """weft always optimises."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_ALL = 99


class ExecutionMode(Enum):
    """weft always runs one kernel at a time, on all its threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """Only the number of threads has an effect. onnxruntime's own object will do too."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    log_severity_level: int = 2


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    #: Such as "tensor(float)".
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    """The model's free properties."""

    custom_metadata_map: dict[str, str]


def get_available_providers() -> list[str]:
    """weft runs on CPUs."""
    return [PROVIDER]


def node_arg(port: NamedType) -> NodeArg:
    element = FLOATS.get(port.dtype) or port.dtype.replace("i", "int").replace("u", "uint")
    return NodeArg(port.name, f"tensor({element})", port.shape)


class InferenceSession:
    """Runs whatever `load` takes. Any number of threads may use one."""

    def __init__(
        self,
        path_or_bytes: str | PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Any]] | None = None,
        provider_options: object = None,
    ) -> None:
        names = [name if isinstance(name, str) else name[0] for name in providers or [PROVIDER]]
        if PROVIDER not in names:
            raise Unsupported(f"weft has only {PROVIDER}, and none of {names}")
        graph = load(path_or_bytes)
        self._model = Model(graph, threads=(sess_options or SessionOptions()).intra_op_num_threads)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: object = None,
    ) -> list[NDArray[Any]]:
        """The outputs of those names, or with None all, in the model's order."""
        outputs = self._model.run(input_feed)
        if not output_names:
            return list(outputs.values())
        try:
            return [outputs[name] for name in output_names]
        except KeyError as error:
            raise InvalidArgument(f"the outputs are {list(outputs)}, and not {error}") from None

    def get_inputs(self) -> list[NodeArg]:
        """In the model's order."""
        return [node_arg(port) for port in self._model.graph().inputs()]

    def get_outputs(self) -> list[NodeArg]:
        """In the model's order."""
        return [node_arg(port) for port in self._model.graph().outputs()]

    def get_modelmeta(self) -> ModelMetadata:
        """What ONNX calls `metadata_props`."""
        return ModelMetadata(self._model.graph().properties)

    def get_providers(self) -> list[str]:
        """weft runs on CPUs."""
        return [PROVIDER]
