"""An example calculator: it multiplies one value and adds to it, and passes the others on.

It needs grpcio, protobuf, and calculator_pb2.py beside it:

    protoc -I proto/kedahttp/v1 --python_out=deploy/examples/calculator calculator.proto
"""

import argparse
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from calculator_pb2 import CalculateRequest, CalculateResponse, NamedValue


class Calculator:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options

    def calculate(self, request: CalculateRequest, call: grpc.ServicerContext) -> CalculateResponse:
        options = self.options
        values = {item.name: item.value for item in request.values}
        if options.input not in values:
            call.abort(grpc.StatusCode.INVALID_ARGUMENT, f"no value is named {options.input}")
        value = values[options.input] * options.multiply + options.add
        others = [item for item in request.values if item.name != options.output]
        return CalculateResponse(values=[NamedValue(name=options.output, value=value), *others])


def tls_from(folder: Path) -> grpc.ServerCredentials:
    identity = (folder / "tls.key").read_bytes(), (folder / "tls.crt").read_bytes()
    roots = (folder / "ca.crt").read_bytes() if (folder / "ca.crt").exists() else None
    return grpc.ssl_server_credentials([identity], roots, require_client_auth=roots is not None)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Answers OUTPUT = INPUT * MULTIPLY + ADD.")
    parser.add_argument("--input", default="concurrency")
    parser.add_argument("--output", default="result")
    parser.add_argument("--multiply", type=float, default=1)
    parser.add_argument("--add", type=float, default=0)
    parser.add_argument("--port", type=int, default=50051)
    parser.add_argument("--tls", type=Path, help="has tls.crt, tls.key and, for clients, ca.crt")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    method = grpc.unary_unary_rpc_method_handler(
        Calculator(options).calculate,
        request_deserializer=CalculateRequest.FromString,
        response_serializer=CalculateResponse.SerializeToString,
    )
    service = grpc.method_handlers_generic_handler("kedahttp.v1.Calculator", {"Calculate": method})
    server = grpc.server(ThreadPoolExecutor(4), [service])
    if options.tls:
        server.add_secure_port(f"[::]:{options.port}", tls_from(options.tls))
    else:
        server.add_insecure_port(f"[::]:{options.port}")
    signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=1))
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
