"""Checks that includes follow the arrows of docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the top down. A folder may include its own files and those of the rows below it, but not
# those of its own row. "." stands for a service's own files, which join the parts.
LAYERS = {
    "interceptor": [
        ["."],
        ["admin"],
        ["control"],
        ["worker", "tls"],
        ["http", "tcp"],
        ["sharing"],
        ["admission", "answers"],
        ["upstream"],
        ["model"],
        ["codec"],
        ["io"],
    ],
    "operator": [
        ["."],
        ["release", "stream"],
        ["status", "builtin", "keda", "serving", "intercept", "labels"],
        ["starts", "probes", "hosts", "records", "jobs", "savings", "drain"],
        ["writes"],
        ["observe"],
        ["model"],
    ],
    "plugin": [["."], ["commands"], ["cluster", "output"]],
    "scaler": [["."], ["grpc", "admin"], ["demand"], ["fleet", "sources"]],
    "kedahttp": [
        ["watch"],
        ["kube", "otlp"],
        ["rpc"],
        ["net", "routing", "scaling"],
        ["status"],
        ["api", "queue"],
        ["formula", "schedule"],
        ["base"],
        ["testing"],
    ],
}
# Worker threads have their own loop, and hear of the cluster only through the model.
WORKER_FOLDERS = "worker http tcp sharing admission answers upstream model codec io".split()
CONTROL_PLANE = ("kedahttp/kube/", "kedahttp/watch/", "kedahttp/net/", "boost/asio")
# Admission serves every protocol.
PROTOCOLS = ("interceptor/codec/",)
# `check` and `release` must do just what the operator would, so they run its code. That rests on
# most of the operator, which would leave little of it outside libs/kedahttp.
PLUGIN_RUNS = ("operator/labels/", "operator/release/")


def place_of(path: str) -> tuple[str, str]:
    """The service or library and the folder of a path, as an include writes it."""
    part, *rest = path.split("/")
    return part, rest[0] if len(rest) > 1 else "."


def depth_of(part: str, folder: str) -> int | None:
    return next((depth for depth, row in enumerate(LAYERS[part]) if folder in row), None)


def objection(source: str, included: str) -> str | None:
    part, folder = place_of(source)
    other_part, other_folder = place_of(included)
    if part == "interceptor" and folder in WORKER_FOLDERS and included.startswith(CONTROL_PLANE):
        return "workers use neither Asio nor the Kubernetes API"
    if (part, folder) == ("interceptor", "admission") and included.startswith(PROTOCOLS):
        return "admission knows no protocol"
    if other_part not in LAYERS or (other_part, other_folder) == (part, folder):
        return None
    if part == "plugin" and included.startswith(PLUGIN_RUNS):
        return None
    if other_part != part:
        return None if other_part == "kedahttp" else "what services share belongs in libs/kedahttp"
    if (depth_of(part, other_folder) or 0) <= (depth_of(part, folder) or 0):
        return f"{other_folder}/ is not below {folder}/"
    return None


def findings(path: Path, text: str) -> Iterator[str]:
    # Tests join whatever they need.
    if re.search(r"(_test|_fuzz)\.cpp$|/(\w+_)?(test|fuzz)_\w+\.h$|/testing/", str(path)):
        return
    root, _, source = str(path).partition("/")
    if root not in ("libs", "services"):
        return
    part, folder = place_of(source)
    if part not in LAYERS or depth_of(part, folder) is None:
        yield f"{path}: its folder has no place in tools/linting/layers.py"
        return
    for number, line in enumerate(text.splitlines(), 1):
        if (found := re.match(r'#include ["<](.+?)[">]', line)) and (
            reason := objection(source, found[1])
        ):
            yield f"{path}:{number}: includes {found[1]}, but {reason}"


def main(names: list[str]) -> int:
    found = [line for path in map(Path, names) for line in findings(path, path.read_text())]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
