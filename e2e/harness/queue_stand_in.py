"""Stands in for the admin port of the Go interceptor, and for an interceptor that misbehaves.

Port 9090 answers every GET with the body last PUT to port 8080. The body "hang" makes it accept
requests and not answer them. On 8080, /_seen lists the targets asked of 9090, /_ready is the
probe, and /_ready?set=0 or 1 changes its answer. With NUMBERED set, answers have our interceptor's
number.
"""

import json
import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

state = {"body": os.environ["QUEUE"].encode(), "ready": True}
seen = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def log_message(self, *_):
        pass

    def answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if "NUMBERED" in os.environ:
            self.send_header("X-KEDA-HTTP-Queue-Number", str(len(seen)))
        self.end_headers()
        self.wfile.write(body)


class Admin(Handler):
    def do_GET(self):
        seen.append(self.path)
        if state["body"] != b"hang":
            self.answer(state["body"])


class Control(Handler):
    def do_GET(self):
        if "?set=" in self.path:
            state["ready"] = self.path.endswith("1")
        refused = self.path == "/_ready" and not state["ready"]
        self.answer(json.dumps(seen).encode(), 503 if refused else 200)

    def do_PUT(self):
        state["body"] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(b"{}")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    threading.Thread(target=ThreadingHTTPServer(("", 9090), Admin).serve_forever).start()
    ThreadingHTTPServer(("", 8080), Control).serve_forever()
