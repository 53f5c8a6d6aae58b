"""Stands in for an OpenTelemetry collector, with gRPC's own server and protobuf's own decoder."""

import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.scaler_client import grpc, message_types

REQUESTS = {
    "traces": "otlp.ExportTraceServiceRequest",
    "metrics": "otlp.ExportMetricsServiceRequest",
}


def attributes(owner):
    values = {pair.key: pair.value for pair in owner.attributes}
    return {key: getattr(value, value.WhichOneof("value")) for key, value in values.items()}


class Receiver:
    """Refuses the first `refusals` exports as unavailable, and answers none while `answering` is
    clear. `identity` is the paths of a certificate and its key, which clients must show too."""

    def __init__(self, protocol, host="127.0.0.1", identity=None, port=0):
        self.exports, self.refusals = [], 0
        self.answering = threading.Event()
        self.answering.set()
        self.types = message_types(Path(__file__).parent)
        serve = self.serve_grpc if protocol == "grpc" else self.serve_http
        port = serve(host, port, identity)
        self.url = f"{'https' if identity else 'http'}://{host}:{port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.stop()

    def take(self, signal, path, headers, body):
        self.answering.wait()
        if self.refusals > 0:
            self.refusals -= 1
            return False
        request = self.types[REQUESTS[signal]].FromString(body)
        size = request.ByteSize()
        request.DiscardUnknownFields()
        assert request.ByteSize() == size, "a field has a wrong number or type"
        (resource,) = getattr(request, "resource_spans", None) or request.resource_metrics
        headers = {name.lower(): value for name, value in headers}
        self.exports.append({"signal": signal, "path": path, "headers": headers, "data": resource})
        return True

    def serve_grpc(self, host, port, identity):
        def export(body, context):
            if not self.take("traces", None, context.invocation_metadata(), body):
                context.abort(grpc.StatusCode.UNAVAILABLE, "come back later")
            return b""

        service = grpc.method_handlers_generic_handler(
            "opentelemetry.proto.collector.trace.v1.TraceService",
            {"Export": grpc.unary_unary_rpc_method_handler(export)},
        )
        server = grpc.server(ThreadPoolExecutor(4), [service])
        if identity:
            certificate, key = (Path(path).read_bytes() for path in identity)
            credentials = grpc.ssl_server_credentials([(key, certificate)], certificate, True)
            port = server.add_secure_port(f"{host}:{port}", credentials)
        else:
            port = server.add_insecure_port(f"{host}:{port}")
        server.start()
        self.stop = lambda: server.stop(0).wait()
        return port

    def serve_http(self, host, port, identity):
        take = self.take

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def log_message(self, *_):
                pass

            def do_POST(self):
                assert self.headers["Content-Type"] == "application/x-protobuf"
                body = self.rfile.read(int(self.headers["Content-Length"]))
                taken = take(self.path.split("/")[-1], self.path, self.headers.items(), body)
                self.send_response(200 if taken else 503)
                self.send_header("Content-Length", "0")
                self.end_headers()

        server = ThreadingHTTPServer((host, port), Handler)
        if identity:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=identity[0])
            context.load_cert_chain(*identity)
            context.verify_mode = ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.stop = lambda: (server.shutdown(), server.server_close())
        return server.server_port

    def of(self, signal, service):
        return [
            export["data"]
            for export in self.exports
            if export["signal"] == signal
            and attributes(export["data"].resource)["service.name"] == service
        ]

    def spans(self, service="keda-http-interceptor"):
        return [span for data in self.of("traces", service) for span in data.scope_spans[0].spans]

    def metrics(self, service="keda-http-interceptor"):
        """Those of the latest export, by name."""
        return {m.name: m for m in self.of("metrics", service)[-1].scope_metrics[0].metrics}
