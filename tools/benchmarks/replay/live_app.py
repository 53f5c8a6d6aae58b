"""A pod of live.py: after argv[1] seconds it listens, and answers /SECONDS after that long."""

import _thread
import socket
import sys
import time


def serve(connection: socket.socket) -> None:
    with connection:
        while head := connection.recv(65536):
            time.sleep(float(head.split()[1][1:]))
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]))
    server = socket.create_server(("", 8080))
    while True:
        _thread.start_new_thread(serve, (server.accept()[0],))
