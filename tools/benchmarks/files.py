"""The files that every Pod of a benchmark finds in /files: a certificate and the bodies."""

import subprocess

from benchmarks.report import BenchError
from localcluster import layout

FOLDER = layout.RUNTIME / "bench-files"
VOLUME = {"name": "files", "hostPath": {"path": str(FOLDER)}}
MOUNT = {"name": "files", "mountPath": "/files", "readOnly": True}

# What the interceptor verifies for the first route's Service, and so the peers do too.
SERVER_NAME = "app-0.bench"
LARGE = bytes(range(256)) * 4096
# A health check of the server as a whole, and the answer "serving", with gRPC's five bytes each.
GRPC_REQUEST = bytes(5)
GRPC_RESPONSE = bytes([0, 0, 0, 0, 2, 8, 1])


def write() -> None:
    FOLDER.mkdir()
    (FOLDER / "large").write_bytes(LARGE)
    (FOLDER / "call").write_bytes(GRPC_REQUEST)
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", f"/CN={SERVER_NAME}", "-keyout", "tls.key", "-out", "tls.crt"]
    command += ["-addext", f"subjectAltName=DNS:{SERVER_NAME}"]
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"cannot make a certificate: {done.stderr}")
    both = (FOLDER / "tls.crt").read_text() + (FOLDER / "tls.key").read_text()
    (FOLDER / "both.pem").write_text(both)
