"""KEDA's calls to the scaler. Messages stay bytes, so that Python adds little to their time."""

import contextlib
import itertools
import os
import statistics
import threading
import time
from collections.abc import Iterator
from typing import Any

from benchmarks import cluster
from benchmarks.cluster import Pod
from benchmarks.report import BenchError

PORT = 9090
KEDA = "/externalscaler.ExternalScaler"
# What 5,000 HPAs ask at their default period of 15 s.
CALLS_PER_SECOND = 333
ACTIVE = SERVING = b"\x08\x01"


def field(number: int, payload: bytes) -> bytes:
    """A protobuf field of less than 128 bytes."""
    return bytes([number << 3 | 2, len(payload)]) + payload


def reference(route: str) -> bytes:
    metadata = field(1, b"interceptorRoute") + field(2, route.encode())
    return field(1, route.encode()) + field(2, cluster.NAMESPACE.encode()) + field(3, metadata)


@contextlib.contextmanager
def channel_to(scaler: Pod) -> Iterator[Any]:
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"  # Child processes only exec.
    import grpc  # Not at the top: tools/bench reads its arguments before it installs this.

    with grpc.insecure_channel(f"{scaler.address}:{PORT}", [("grpc.enable_http_proxy", 0)]) as made:
        try:
            yield made
        except grpc.RpcError as error:
            raise BenchError(f"the scaler answered {error.code()}: {error.details()}") from None


def p99s(scaler: Pod, routes: list[str], rounds: int) -> tuple[list[float], list[float]]:
    """Of GetMetrics, and of the health checks between them: in ms, of 1,000 calls a round.

    They are paced, so that they meet whatever else the scaler does.
    """
    turns = itertools.cycle(routes)
    with channel_to(scaler) as channel:
        get_metrics = channel.unary_unary(f"{KEDA}/GetMetrics")
        check_health = channel.unary_unary("/grpc.health.v1.Health/Check")

        def timed(call: Any, request: bytes, expected: bytes) -> float:
            time.sleep(-time.monotonic() % (0.5 / CALLS_PER_SECOND))
            began = time.perf_counter()
            reply = call(request, timeout=30)
            taken = time.perf_counter() - began
            if expected not in reply:
                raise BenchError(f"the scaler answered {request!r} with {reply!r}")
            return 1000 * taken

        def timed_pair() -> tuple[float, float]:
            route = next(turns)
            metric = f"http_{route}_concurrency".encode()
            asked = timed(get_metrics, field(1, reference(route)), metric)
            return asked, timed(check_health, b"", SERVING)

        def one_round() -> list[float]:
            pairs = [timed_pair() for _ in range(1000)]
            return [statistics.quantiles(taken, n=100)[-1] for taken in zip(*pairs)]

        timed_pair()  # It connects.
        results = [one_round() for _ in range(rounds)]
    return [asked for asked, _ in results], [checked for _, checked in results]


class Stream:
    def __init__(self, call: Iterator[bytes]) -> None:
        self.messages: list[bytes] = []
        self.open = True
        threading.Thread(target=self.read, args=[call], daemon=True).start()

    def read(self, call: Iterator[bytes]) -> None:
        with contextlib.suppress(Exception):  # However it ends, `open` tells.
            for message in call:
                self.messages.append(message)
        self.open = False


@contextlib.contextmanager
def streams(scaler: Pod, routes: list[str]) -> Iterator[list[Stream]]:
    """A StreamIsActive for each of the active routes, and last a twin of the operator's stream."""
    with channel_to(scaler) as channel:
        start = channel.unary_stream(f"{KEDA}/StreamIsActive")
        active = [Stream(start(reference(route))) for route in routes]
        twin = Stream(channel.unary_stream("/kedahttp.v1.Scaler/WatchWorkloads")(b""))
        cluster.wait_for("active streams", lambda: all(ACTIVE in s.messages for s in active))
        yield [*active, twin]
        if not twin.open or not all(s.open and s.messages[-1] == ACTIVE for s in active):
            raise BenchError("a stream ended, or called a route with traffic inactive")
