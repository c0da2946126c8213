"""Clients on loopback, each of which sends its next request as soon as it has a reply."""

import asyncio
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Load:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    last_reply: bytes = b""

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def p99(self) -> float:
        return float(np.percentile(self.latencies, 99))


def post(path: str, body: object) -> bytes:
    text = json.dumps(body)
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{text}".encode()


def send_all(port: int, requests: Iterator[bytes], clients: int) -> Load:
    """Raises RuntimeError at the first reply that is not a success."""
    load = Load()

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in requests:
            start = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
            if length is None or not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"the server answered {head!r}")
            load.last_reply = await reader.readexactly(int(length[1]))
            load.latencies.append(time.perf_counter() - start)
        writer.close()

    async def all_clients() -> None:
        start = time.perf_counter()
        await asyncio.gather(*(client() for _ in range(clients)))
        load.seconds = time.perf_counter() - start

    asyncio.run(all_clients())
    return load
