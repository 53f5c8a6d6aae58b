"""One request a second for each of some hosts, from a process of its own."""

import contextlib
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks import servers, wake
from benchmarks.report import BenchError


@contextlib.contextmanager
def steady(address: str, hosts: list[str]) -> Iterator[None]:
    command = [sys.executable, "-m", "benchmarks.traffic", address, *hosts]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as sender:
        yield
        errors = sender.communicate()[1].decode().strip()
    if sender.returncode != 0:
        raise BenchError(f"the steady traffic failed: {errors}")


def send_until_input_ends(address: str, hosts: list[str]) -> str | None:
    """Gives the failure, if any."""
    began, sent = time.monotonic(), 0
    with socket.create_connection((address, servers.PORT), timeout=30) as connection:
        while True:
            pause = began + sent / len(hosts) - time.monotonic()
            if select.select([sys.stdin], [], [], max(pause, 0))[0]:
                return f"it was {-pause:.0f} s behind" if pause < -2 else None
            host = hosts[sent % len(hosts)]
            connection.sendall(f"GET /small HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
            response, body = wake.read_response(connection)
            if response.status != 200 or body.decode() != servers.SMALL:
                return f"{host} answered {response.status} {body!r}"
            sent += 1


if __name__ == "__main__":
    sys.exit(send_until_input_ends(sys.argv[1], sys.argv[2:]))
