"""A server of KEDA's external scaler calls, in the test's process, at the local node's address."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import local
from harness.scaler_client import KEDA, grpc, message, message_types


class ExternalScaler:
    """Set `metrics`, {name: (value, target)}, and `active`. `calls` has (method, ref, metadata)."""

    def __init__(self, ns, identity=None, **metrics):
        local.require()
        self.metrics, self.active, self.identity = metrics, False, identity
        self.calls, self.streams, self.port = [], [], 0
        self.answering = threading.Event()
        self.answering.set()
        self.start()
        ns.cleanups.callback(self.stop)

    def start(self):
        def handler(kind, method, answer, request_type="ScaledObjectRef"):
            def serve(request, call):
                ref = getattr(request, "scaledObjectRef", request)
                self.calls.append((method, ref, dict(call.invocation_metadata())))
                while not self.answering.wait(0.1) and call.is_active():
                    pass
                return answer(request, call)

            parse = message_types()[f"externalscaler.{request_type}"].FromString
            return method, kind(serve, parse, lambda reply: reply.SerializeToString())

        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.unary_stream_rpc_method_handler
        methods = [
            handler(unary, "GetMetricSpec", self.specs),
            handler(unary, "GetMetrics", self.values, "GetMetricsRequest"),
            handler(unary, "IsActive", lambda *_: activity(self.active)),
            handler(stream, "StreamIsActive", self.pushes),
        ]
        service = grpc.method_handlers_generic_handler(KEDA, dict(methods))
        self.server = grpc.server(ThreadPoolExecutor(16), [service])
        if self.identity:
            pair = self.identity.key.encode(), self.identity.pem.encode()
            tls = grpc.ssl_server_credentials([pair])
            self.port = self.server.add_secure_port(self.address, tls)
        else:
            self.port = self.server.add_insecure_port(self.address)
        self.server.start()

    def stop(self):
        self.server.stop(None).wait()

    @property
    def address(self):
        return f"{local.NODE_ADDRESS}:{self.port}"

    def trigger(self, kind="external", **metadata):
        return {"type": kind, "metadata": {"scalerAddress": self.address, **metadata}}

    def push(self, active):
        for stream in self.streams:
            stream.put(activity(active))

    def specs(self, _request, _call):
        specs = [{"metricName": n, "targetSize": t} for n, (_, t) in self.metrics.items()]
        return message("externalscaler.GetMetricSpecResponse", metricSpecs=specs)

    def values(self, request, _call):
        value = {"metricValueFloat": self.metrics[request.metricName][0]}
        return message("externalscaler.GetMetricsResponse", metricValues=[value])

    def pushes(self, _request, call):
        stream = queue.SimpleQueue()
        if call.add_callback(lambda: stream.put(None)):
            self.streams.append(stream)
            try:
                yield from iter(stream.get, None)
            finally:
                self.streams.remove(stream)


def activity(active):
    return message("externalscaler.IsActiveResponse", result=active)
