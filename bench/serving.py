"""MiniLM's embeddings for 16 clients on loopback, against FastAPI around ONNX Runtime."""

import base64
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice, takewhile
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from harness.load import Load, post, send_all
from harness.machine import PROGRAMS
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table, quantity
from networks import hub, onnx_files

CLIENTS = 16
ENDURANCE = "200,000 queries"


@dataclass
class Server:
    port: int
    process: int

    def resident_bytes(self) -> float:
        status = Path(f"/proc/{self.process}/status").read_text()
        return 1024 * float(re.findall(r"VmRSS:\s*(\d+)", status)[0])


@contextmanager
def started(command: Sequence[str | Path], settings: object = None) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {
        "PEER_SETTINGS": json.dumps(settings),
        "TOKENIZERS_PARALLELISM": "false",
    }
    with subprocess.Popen(
        [*command, "--port", str(port)], cwd=Path(__file__).parent / "peers", env=environment
    ) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None:
                    raise RuntimeError(f"{command[0]} has ended")
                time.sleep(0.1)
            yield Server(port, process.pid)
        finally:
            process.terminate()


def weft_command(options: Options) -> list[str | Path]:
    return [PROGRAMS / "weft", "serve", hub.model(hub.MINILM), "--threads", str(options.threads)]


def start_peers(options: Options, stack: ExitStack) -> dict[str, Server]:
    files = {
        "model": str(onnx_files.minilm()),
        "tokenizer": str(hub.folder(hub.MINILM) / "tokenizer.json"),
    }
    setups = {
        "one at a time": (1, options.threads, False),
        "a pool of threads": (1, 1, True),
        "a process for each core": (options.threads, 1, False),
    }
    uvicorn = [sys.executable, "-m", "uvicorn", "fast_api:app", "--log-level", "error", "--workers"]
    return {
        name: stack.enter_context(
            started([*uvicorn, str(workers)], files | {"threads": threads, "has_pool": has_pool})
        )
        for name, (workers, threads, has_pool) in setups.items()
    }


def requests_for(words: int | None) -> list[bytes]:
    texts = (" ".join(sentence.split()[:words]) for sentence in hub.sentences(2000))
    return [post("/v1/embeddings", {"input": text, "encoding_format": "base64"}) for text in texts]


def vector_from(server: Server, request: bytes) -> NDArray[np.float32]:
    reply = json.loads(send_all(server.port, iter([request]), 1).last_reply)
    return np.frombuffer(base64.b64decode(reply["data"][0]["embedding"]), np.float32)


def take_turn(server: Server, requests: Iterator[bytes], seconds: float) -> Load:
    time.sleep(0.5)  # The threads of the last one go to sleep.
    end = time.monotonic() + seconds
    return send_all(server.port, takewhile(lambda _: time.monotonic() < end, requests), CLIENTS)


def compare(name: str, requests: list[bytes], servers: dict[str, Server], options: Options) -> Row:
    for server in servers.values():
        np.testing.assert_allclose(
            vector_from(servers["weft"], requests[0]), vector_from(server, requests[0]), atol=1e-5
        )
        take_turn(server, cycle(requests), options.seconds)
    loads: dict[str, list[Load]] = {side: [] for side in servers}
    for number in range(options.rounds):
        for side in list(servers)[:: -1 if number % 2 else 1]:
            mine = islice(cycle(requests), 397 * number, None)
            loads[side].append(take_turn(servers[side], mine, options.seconds))
    rates = {side: median(load.rate for load in turns) for side, turns in loads.items()}
    tails = {side: median(load.p99 for load in turns) for side, turns in loads.items()}
    peers = [side for side in servers if side != "weft"]
    best = max(peers, key=rates.__getitem__)
    return Row(
        name,
        {"weft's p99": tails["weft"], "peer's least p99": min(tails[side] for side in peers)},
        [ours.rate / theirs.rate for ours, theirs in zip(loads["weft"], loads[best], strict=True)],
        {
            "weft, a second": f"{rates['weft']:.0f}",
            "peer, a second": f"{rates[best]:.0f}",
            "best set-up": best,
        },
    )


def speed_rows(options: Options) -> Iterator[Row]:
    chosen = {
        name: words
        for name, words in (("sentences", None), ("short queries", 6))
        if options.selects(name)
    }
    if not chosen:
        return
    with ExitStack() as stack:
        servers = {"weft": stack.enter_context(started(weft_command(options)))} | start_peers(
            options, stack
        )
        for name, words in chosen.items():
            yield compare(name, requests_for(words), servers, options)


def endurance_rows(options: Options) -> Iterator[Row]:
    if options.quick or not options.selects(ENDURANCE):
        return
    requests, sizes = cycle(requests_for(6)), {}
    with started(weft_command(options)) as server:
        for part in range(1, 11):
            send_all(server.port, islice(requests, 20_000), CLIENTS)
            sizes[part] = server.resident_bytes()
    yield Row(
        ENDURANCE,
        {},
        [sizes[1] / sizes[10]],
        {f"after {20 * part},000": quantity(sizes[part], "bytes") for part in (1, 2, 5, 10)},
    )


def main() -> None:
    options = parse_options("serving", seconds=3)
    legend = "The ratio is weft's requests a second over those of FastAPI with ONNX Runtime."
    report(options, Table("Serving", legend, shows_mean=False), speed_rows(options))
    legend = "The ratio is the server's memory after the first tenth over that at the end."
    report(
        replace(options, suite="serving_memory"),
        Table("Serving for long", legend),
        endurance_rows(options),
    )


if __name__ == "__main__":
    main()
