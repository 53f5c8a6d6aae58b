"""The app of the cold starts: python3 THIS KIND START_SECONDS [NEXT_SERVICE].

KIND `early` listens at once, and fails its probe until it is up. `grpc` also serves gRPC's health
check. An answer has three numbers: when this part and those behind it were all up, when the
request came, and 1 if that was earlier. All Pods share one clock.
"""

import os
import socket
import sys
import threading
import time

PORT = 8080
GRPC_PORT = 9090
UP_FILE = "/state/up"
SERVING = b"\x08\x01"


def ask(service: str) -> float:
    with socket.create_connection((service, 80)) as peer:
        peer.sendall(f"GET / HTTP/1.1\r\nHost: {service}\r\nConnection: close\r\n\r\n".encode())
        body = peer.makefile("rb").read().partition(b"\r\n\r\n")[2]
    return float(body.split()[0])


def answer(client: socket.socket, up_at: float, service: str) -> None:
    with client:
        request = client.recv(65536)
        came = time.monotonic()
        if not request:  # A TCP probe.
            return
        if request.startswith(b"GET /ready "):
            status, body = 200 if came >= up_at else 503, ""
        else:
            try:
                up_at = max(up_at, ask(service)) if service else up_at
                status, body = 200, f"{up_at} {came} {int(came < up_at)}"
            except (OSError, ValueError, IndexError) as error:
                status, body = 500, f"{service}: {error!r}"
        head = f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        client.sendall((head + body).encode())


def wait_and_serve_grpc(seconds: float) -> object:
    from concurrent.futures import ThreadPoolExecutor

    import grpc

    check = {"Check": grpc.unary_unary_rpc_method_handler(lambda request, context: SERVING)}
    health = grpc.method_handlers_generic_handler("grpc.health.v1.Health", check)
    server = grpc.server(ThreadPoolExecutor(2), [health])
    time.sleep(seconds)
    server.add_insecure_port(f"0.0.0.0:{GRPC_PORT}")
    server.start()
    return server


def serve(kind: str, start_seconds: str, service: str = "") -> None:
    "name".encode("idna")  # Its import would delay the first call.
    seconds = float(start_seconds)
    kept = wait_and_serve_grpc(seconds) if kind == "grpc" else None
    if kept is None and kind != "early":
        time.sleep(seconds)
    server = socket.create_server(("", PORT))
    os.close(os.open(UP_FILE, os.O_CREAT))
    up_at = time.monotonic() + (seconds if kind == "early" else 0)
    while True:
        threading.Thread(target=answer, args=(server.accept()[0], up_at, service)).start()


if __name__ == "__main__":
    serve(*sys.argv[1:])
