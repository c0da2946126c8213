"""`weft serve` on loopback: with the clients that people use, and with some that misbehave."""

import http.client
import json
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import onnx
import openai
import pytest
import tritonclient.http as triton
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from sentence_transformers import SentenceTransformer
from tritonclient.utils import InferenceServerException

import texts
from conftest import PROGRAMS

os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
INFER = "/v2/models/m/infer"
BODY = json.dumps({"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [1, 2]}]})


class Server:
    def __init__(self, folder, *arguments):
        command = [PROGRAMS / "weft", "serve", *arguments, "--port", "0"]
        self.process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
        self.port = int(self.await_line("serving").rsplit(":", 1)[1])
        self.address = f"127.0.0.1:{self.port}"

    def await_line(self, words):
        return next(line for line in self.process.stderr if words in line)

    def close(self):
        self.process.kill()
        self.process.communicate()

    def ask(self, path, body=None, **headers):
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def metric(self, name):
        families = text_string_to_metric_families(self.ask("/metrics")[1].decode())
        return sum(
            sample.value for family in families for sample in family.samples if sample.name == name
        )

    def client(self, key="none"):
        return openai.OpenAI(base_url=f"http://{self.address}/v1", api_key=key, max_retries=0)


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(closing(Server(tmp_path, *arguments)))


def write_model(path, factor=2):
    text = f"""<ir_version: 8, opset_import: ["": 17]>
        m (float[batch, 2] x) => (float[batch, 2] y, int64[batch, 1] best)
        <float k = {{{factor}}}> {{
            y = Mul(x, k)
            best = ArgMax<axis = 1>(x)
        }}"""
    onnx.save(onnx.parser.parse_model(text), path.with_suffix(".part"), format="protobuf")
    path.with_suffix(".part").replace(path)


@pytest.fixture
def doubling(serve, tmp_path):
    write_model(tmp_path / "m.onnx")
    return serve("m.onnx", "--timeout", "1")


def status_of(connection):
    return int(connection.makefile("rb").readline().split()[1])


@pytest.mark.parametrize("is_binary", [True, False])
def test_tritons_client(doubling, is_binary):
    with triton.InferenceServerClient(doubling.address) as client:
        assert (
            client.is_server_live(),
            client.is_server_ready(),
            client.is_model_ready("m", "1"),
        ) == (True, True, True)
        assert not client.is_model_ready("other")
        assert client.get_server_metadata()["name"] == "weft"
        assert client.get_model_metadata("m")["inputs"] == [
            {"name": "x", "datatype": "FP32", "shape": [-1, 2]}
        ]
        x = np.random.default_rng(0).normal(size=(50000, 2)).astype("f4")
        inputs = [triton.InferInput("x", x.shape, "FP32").set_data_from_numpy(x, is_binary)]
        for outputs in (
            None,
            [
                triton.InferRequestedOutput("best", not is_binary),
                triton.InferRequestedOutput("y", is_binary),
            ],
        ):
            result = client.infer("m", inputs, outputs=outputs, request_id="7")
            np.testing.assert_array_equal(result.as_numpy("y"), 2 * x)
            np.testing.assert_array_equal(result.as_numpy("best")[:, 0], x.argmax(1))
            assert result.get_response()["id"] == "7"
        with pytest.raises(InferenceServerException, match='no output "z"'):
            client.infer("m", inputs, outputs=[triton.InferRequestedOutput("z")])
        assert client.is_server_live()


def test_embeddings_are_batched_and_a_bad_one_fails_alone(serve):
    folder = texts.fetch("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    server = serve(folder, "--name", "org/minilm")
    client = server.client()
    assert (
        [model.id for model in client.models.list()]
        == [client.models.retrieve("org/minilm").id]
        == ["org/minilm"]
    )
    lines = [*texts.SENTENCES[:7], "Yes", "A short one.", "word " * 150] * 6

    def embed(line):
        try:
            return client.embeddings.create(model="org/minilm", input=line).data[0].embedding
        except openai.BadRequestError as error:
            return error.message

    with ThreadPoolExecutor(16) as pool:
        found = list(pool.map(embed, [*lines[:20], "word " * 300, *lines[20:]]))
    assert "302 tokens" in found.pop(20)
    np.testing.assert_allclose(found, SentenceTransformer(folder).encode(lines), atol=1e-5)
    assert server.metric("weft_batches_total") < server.metric("weft_calls_total") == len(lines)


def test_chats_and_a_drain_that_lets_a_stream_finish(serve):
    server = serve(
        texts.fetch("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors"), "--name", "m"
    )
    client = server.client()
    asking = {"model": "m", "max_tokens": 40, "temperature": 0}
    messages = [{"role": "user", "content": "Tell me about the capital of France."}]
    whole = client.chat.completions.create(messages=messages, **asking)
    assert "Paris" in whole.choices[0].message.content
    pieces = client.completions.create(prompt="1, 2, 3,", stop=", 6", stream=True, **asking)
    assert "".join(piece.choices[0].text for piece in pieces) == " 4, 5"

    stream = client.chat.completions.create(
        messages=messages, stream=True, stream_options={"include_usage": True}, **asking
    )
    server.process.terminate()
    *chunks, last = stream
    assert (
        "".join(chunk.choices[0].delta.content for chunk in chunks)
        == whole.choices[0].message.content
    )
    assert last.usage == whole.usage
    assert server.process.wait(30) == 0


def test_a_picture_gets_what_weft_run_gives(serve, cli, tmp_path):
    for name, colour in (("red", (200, 0, 0)), ("blue", (0, 0, 200))):
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.new("RGB", (16, 16), colour).save(tmp_path / "photos" / name / "a.jpg")
    cli("new --data photos -o m.weft")
    expected = json.loads(cli("run m.weft photos/red/a.jpg --format jsonl --top 2"))
    del expected["file"]
    server, picture = serve("m.weft"), (tmp_path / "photos/red/a.jpg").read_bytes()
    form = (
        b'--b\r\nContent-Disposition: form-data; name="f"; filename="a.jpg"\r\n\r\n'
        + picture
        + b"\r\n--b--\r\n"
    )
    for body, kind in (
        (picture, "application/x-www-form-urlencoded"),
        (form, "multipart/form-data; boundary=b"),
        (iter([picture]), "image/jpeg"),
    ):
        assert json.loads(server.ask("/predict?top=2", body, **{"Content-Type": kind})[1]) == {
            "predictions": [expected]
        }


def test_a_replaced_model_is_loaded_and_no_request_is_dropped(doubling, tmp_path):
    def until_it_triples(_):
        seen, deadline = set(), time.monotonic() + 60
        while (3, 6) not in seen and time.monotonic() < deadline:
            seen.add(tuple(json.loads(doubling.ask(INFER, BODY)[1])["outputs"][0]["data"]))
        return seen

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(until_it_triples, range(4))
        (tmp_path / "m.onnx").write_bytes(b"half a file")
        doubling.await_line("stays as it was")
        write_model(tmp_path / "m.onnx", 3)
        assert list(results) == [{(2, 4), (3, 6)}] * 4
    assert (
        doubling.metric("weft_reloads_total"),
        doubling.metric("weft_failed_reloads_total"),
    ) == (1, 1)


def test_a_drain_answers_a_request_that_is_half_sent(doubling):
    with doubling.connect() as sending, doubling.connect() as idle:
        head = f"POST {INFER} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(BODY)}\r\n\r\n"
        sending.sendall(head.encode())
        doubling.process.send_signal(signal.SIGTERM)
        assert idle.recv(1) == b""
        sending.sendall(BODY.encode())
        assert status_of(sending) == 200
    assert doubling.process.wait(30) == 0


def test_clients_past_the_limits_are_refused(doubling):
    start = f"POST {INFER} HTTP/1.1\r\nHost: localhost\r\n"
    cases = [
        (start + "Content-Length: 99999999999\r\n\r\n", 413),
        (
            start
            + "Transfer-Encoding: chunked\r\n\r\n"
            + ("100000\r\n" + " " * 2**20 + "\r\n") * 65,
            413,
        ),
        (start + "Content-Length: -1\r\n\r\n", 400),
        (start + "Content-Encoding: gzip\r\nContent-Length: 9\r\n\r\n", 415),
        (start + ("Padding: " + "a" * 8000 + "\r\n") * 9, 431),
        (start + "Content-Length: 9\r\n\r\n{", 408),
        (start + "Origin: http://example.org\r\n\r\n", 403),
        ("GET /../m.onnx HTTP/1.1\r\nHost: localhost\r\n\r\n", 404),
        ("nonsense\r\n\r\n", 400),
    ]
    for request, status in cases:
        with doubling.connect() as connection:
            connection.sendall(request.encode())
            assert status_of(connection) == status, request[:99]
    with doubling.connect() as dribbling:
        for letter in start[:15]:
            dribbling.sendall(letter.encode())
            time.sleep(0.1)
        assert status_of(dribbling) == 408
    assert doubling.ask(INFER, BODY)[0] == 200


def test_the_body_of_a_refused_request_is_never_taken_for_another(doubling):
    inner = "GET /v2 HTTP/1.1\r\nHost: localhost\r\n\r\n"
    for line in (
        "POST /predict HTTP/1.1\r\nHost: example.org",
        "GET /health HTTP/1.1\r\nHost: localhost",
    ):
        with doubling.connect() as connection:
            connection.sendall(f"{line}\r\nContent-Length: {len(inner)}\r\n\r\n{inner}".encode())
            assert connection.makefile("rb").read().count(b"HTTP/1.1") == 1


def test_tokens_and_addresses(serve, cli, tmp_path):
    # There is no such model, so nothing could listen even if this check were lost.
    assert "--token-file" in cli("serve none.onnx --host 0.0.0.0", refused=True)
    write_model(tmp_path / "m.onnx")
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    server = serve("m.onnx", "--token-file", "token")
    assert server.client("secret").models.list().data[0].id == "m"
    with pytest.raises(openai.AuthenticationError):
        server.client("guess").models.list()
    assert "in use" in cli(f"serve m.onnx --port {server.port}", refused=True)
