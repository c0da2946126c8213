"""The Python wheel as a user installs it, and the C library through ctypes."""

import ctypes
import importlib
import inspect
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import venv

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import texts
from conftest import PROGRAMS

ROOT = PROGRAMS.parents[2]
EXAMPLE = ROOT / "docs" / "examples" / "from_python.py"


@pytest.fixture(scope="module")
def wheel():
    return subprocess.check_output([ROOT / "tools" / "dev", "wheel", "3.12"], text=True).strip()


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.check_call(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, wheel]
    )
    return folder


@pytest.fixture(scope="module")
def weft(site):
    sys.path.insert(0, str(site))
    yield importlib.import_module("weft")
    sys.path.remove(str(site))


@pytest.fixture
def network(tmp_path):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3))
    torch.onnx.export(
        module,
        torch.ones(2, 4),
        tmp_path / "m.onnx",
        dynamo=False,
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": {0: "batch"}, "y": {0: "batch"}},
    )
    return module


def graph_of(weft, vertex, sizes, dtype="f32"):
    g = weft.GraphBuilder()
    return g.build([g.add("y", vertex, g.input("x", sizes, dtype))])


def test_the_wheel_needs_only_numpy_and_brings_the_command(wheel, tmp_path):
    venv.create(tmp_path / "v", with_pip=True)
    subprocess.check_call([tmp_path / "v/bin/pip", "install", "-q", wheel])

    def run(program, *arguments):
        return subprocess.check_output(
            [tmp_path / "v/bin" / program, *arguments], cwd=tmp_path, env={}, text=True
        )

    assert [line.split("=")[0] for line in run("pip", "list", "--format=freeze").split()] == [
        "numpy",
        "pip",
        "weft",
    ]
    assert run("python", EXAMPLE) == "accuracy 1.0\n(512, 2)\n"
    assert "logits" in run("weft", "inspect", "halves.onnx")
    loaded = run("python", "-c", "import weft; print(open('/proc/self/maps').read())")
    assert "/build/deps/" not in loaded
    assert "/build/release/" not in loaded


@pytest.mark.parametrize(
    "order", ["weft, torch, onnx, onnxruntime", "torch, onnx, onnxruntime, weft"]
)
def test_any_order_of_imports(site, network, tmp_path, order):
    script = f"""
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import {order}
x = torch.ones(1, 4)
model = onnx.load("m.onnx")
onnx.checker.check_model(model)
found = weft.Model(weft.load(model.SerializeToString())).run(x)
expected = onnxruntime.InferenceSession("m.onnx").run(None, {{"x": x.numpy()}})[0]
assert abs(found - expected).max() < 1e-6
"""
    subprocess.check_call([sys.executable, "-c", script], cwd=tmp_path, env={"PYTHONPATH": site})


def test_the_stubs_pass_the_example_and_find_a_mistake(site, tmp_path):
    (tmp_path / "user.py").write_text(
        EXAMPLE.read_text()
        + 'weft.tasks.train(trainer.graph(), "a", epochs="3")\nweft.Dense("a")\n'
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "user.py"],
        cwd=tmp_path,
        env={"PYTHONPATH": site},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.count("[arg-type]") == 2, done.stdout
    assert "Found 2 errors" in done.stdout, done.stdout


def test_all_is_documented_and_each_vertex_has_the_defaults_of_its_struct(weft):
    for module in (weft, weft.tasks):
        for name, thing in vars(module).items():
            assert name.startswith("_") or inspect.getdoc(thing), name
    for name in weft.vertices.__all__:
        vertex = getattr(weft, name)()
        unset = dict.fromkeys(inspect.signature(getattr(weft, name)).parameters)
        assert repr(vertex) == repr(weft._native._make_vertex(vertex.type, unset))


def test_a_convolution_trains_as_in_pytorch(weft):
    torch.manual_seed(0)
    module, x, labels = (
        torch.nn.Conv2d(2, 3, (3, 1), padding="same"),
        torch.randn(4, 2, 5, 5),
        torch.randn(4, 3, 5, 5),
    )
    graph = graph_of(weft, weft.Conv2d(3, (3, 1), padding="same"), ["batch", 2, 5, 5])
    graph.set_weights({f"y.{name}": weight for name, weight in module.named_parameters()})
    trainer = weft.Trainer(graph, loss=weft.Huber(0.5), updater=weft.Sgd(0.1, momentum=0.9))
    updater = torch.optim.SGD(module.parameters(), 0.1, momentum=0.9)
    for _ in range(3):
        updater.zero_grad()
        loss = torch.nn.functional.huber_loss(module(x), labels, delta=0.5)
        loss.backward()
        updater.step()
        assert trainer.step(x, labels) == pytest.approx(loss.item(), rel=1e-5)


def test_arrays_cross_without_a_copy_and_odd_ones_with_one(weft):
    model = weft.Model(graph_of(weft, weft.Scale(2), [None, 2]))
    x = torch.ones(3, 2)
    data = weft.Dataset(x, np.zeros((3, 2), "f4"))
    x *= 3
    g = weft.GraphBuilder()
    trainer = weft.Trainer(
        g.build([g.add("y", weft.PRelu(), g.input("x", [None, 2]))]), loss=weft.MeanSquaredError()
    )
    assert trainer.evaluate(data) == 9
    out = torch.zeros(3, 2)
    model.run_into(x, {"y": out})
    assert out.tolist() == [[6, 6]] * 3
    assert not model.run(x).flags.owndata

    plain = np.arange(6, dtype="f4").reshape(3, 2)
    misaligned = np.frombuffer(b"." + plain.tobytes(), "f4", offset=1).reshape(3, 2)
    others = [
        plain.tolist(),
        plain.astype(">f4"),
        plain[::-1],
        plain.T.copy().T,
        np.broadcast_to(plain[1], (3, 2)),
        misaligned,
        plain[:0],
    ]
    for given in others:
        np.testing.assert_array_equal(model.run(given), 2 * np.array(given, "f4"))
    assert model.run(x.bfloat16()).tolist() == [[6, 6]] * 3
    with pytest.raises(TypeError):
        model.run_into(x, {"y": np.broadcast_to(plain, (3, 2))})


def test_mistakes_raise_ordinary_exceptions(weft, tmp_path):
    with pytest.raises(OSError, match="nowhere"):
        weft.load(tmp_path / "nowhere")
    with pytest.raises(ValueError, match=r"f32\[batch,2\]") as raised:
        weft.Model(graph_of(weft, weft.Dense(1), ["batch", 2])).run(np.ones((1, 3)))
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), weft.InvalidArgument)
    with pytest.raises(TypeError, match="'units' takes int"):
        weft.Dense("many")
    with pytest.raises(ValueError, match="Relu"):
        weft.Dense(1, "rectifier")


def test_it_releases_the_gil_and_obeys_ctrl_c(weft):
    trainer = weft.Trainer(
        graph_of(weft, weft.Dense(1), ["batch", 2]), loss=weft.MeanSquaredError()
    )
    data = weft.Dataset(np.ones((64, 2), "f4"), np.ones(64, "f4"))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The other thread can send it only while this one is without the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(data, epochs=10**9, progress=False)
    signal.signal(signal.SIGINT, handler)
    with pytest.raises(ZeroDivisionError):
        trainer.fit(data, epochs=10**9, progress=False, on_step=lambda report: 1 / 0)
    ended = trainer.fit(
        data, epochs=10**9, progress=False, on_epoch=lambda report: trainer.num_steps() < 0
    )
    assert ended.end == "Cancelled"


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_session_goes_to_other_processes(weft, network, tmp_path, method):
    session = weft.InferenceSession(tmp_path / "m.onnx")
    feed = {"x": np.ones((20000, 4), "f4")}
    expected = session.run(None, feed)
    with multiprocessing.get_context(method).Pool(2) as pool:
        for found in pool.starmap_async(session.run, [(None, feed)] * 2).get(60):
            np.testing.assert_array_equal(found, expected)


def test_a_session_answers_as_onnxruntimes_does(weft, network, tmp_path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours, theirs = (
        package.InferenceSession(
            str(tmp_path / "m.onnx"), options, providers=["CPUExecutionProvider"]
        )
        for package in (weft, onnxruntime)
    )
    for method in ("get_inputs", "get_outputs"):
        found, expected = (
            [(a.name, a.type, a.shape) for a in getattr(session, method)()]
            for session in (ours, theirs)
        )
        assert found == expected
    feed = {"x": np.random.default_rng(0).normal(size=(5, 4)).astype("f4")}
    np.testing.assert_allclose(ours.run(["y"], feed), theirs.run(["y"], feed), atol=1e-6)
    with pytest.raises(ValueError, match="'z'"):
        ours.run(["z"], feed)


def test_tasks_on_a_table(weft, tmp_path):
    (tmp_path / "sold.csv").write_text(
        "area;price\n" + "".join(f"{a};{3 * a}\n" for a in range(200))
    )
    (tmp_path / "offers.csv").write_text("ref,area\nA1,50\n")
    network = weft.tasks.make_network(tmp_path / "sold.csv", target="price")
    trained = weft.tasks.train(
        network.graph, tmp_path / "sold.csv", epochs=40, validation_share=0.1
    )
    assert trained.report.evaluation.value("r_squared") > 0.99
    offers = weft.tasks.predict(trained.graph, tmp_path / "offers.csv", id_column="ref")
    assert (offers.ids, offers.outputs["prediction"].item()) == (["A1"], pytest.approx(150, abs=5))
    weft.save(
        weft.tasks.quantize(trained.graph, data=tmp_path / "sold.csv").graph,
        tmp_path / "small.onnx",
    )
    onnx.checker.check_model(tmp_path / "small.onnx")


def test_text(weft):
    minilm = texts.fetch("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    smollm = texts.fetch("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    vectors = weft.tasks.TextModel(weft.load(minilm)).run(["A cat.", "A kitten.", "Tax law."])
    assert vectors[0] @ vectors[1] > 0.6 > 0.3 > vectors[0] @ vectors[2]
    pieces = []
    generator = weft.tasks.Generator(weft.load(smollm))
    made = generator.generate("Name the capital of France.", max_tokens=20, on_text=pieces.append)
    assert "Paris" in made.text == "".join(pieces)


def test_the_c_library_through_ctypes(network, tmp_path):
    subprocess.check_call(
        ["cmake", "--install", PROGRAMS.parent, "--component", "weft_c", "--prefix", tmp_path]
    )
    library = ctypes.CDLL(tmp_path / "lib" / "libweft_c.so.1")

    class Tensor(ctypes.Structure):
        _fields_ = (
            ("name", ctypes.c_char_p),
            ("dtype", ctypes.c_int32),
            ("rank", ctypes.c_int32),
            *((name, ctypes.c_void_p) for name in ("shape", "data", "strides")),
        )

    def tensor(array, shape):
        return ctypes.byref(
            Tensor(None, 12, array.ndim, shape.ctypes.data, array.ctypes.data)
        )  # WEFT_F32

    graph, model, one = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(1)
    x, y = np.ones((1, 4), "f4"), np.zeros((1, 3), "f4")
    shapes = np.array([x.shape, y.shape])
    assert library.weft_load(bytes(tmp_path / "m.onnx"), ctypes.byref(graph)) == 0
    assert library.weft_model_new(graph, None, ctypes.byref(model)) == 0
    assert (
        library.weft_model_run_into(model, tensor(x, shapes[0]), one, tensor(y, shapes[1]), one)
        == 0
    )
    np.testing.assert_allclose(y, network(torch.from_numpy(x)).detach(), atol=1e-6)
