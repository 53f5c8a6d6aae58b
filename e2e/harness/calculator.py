"""The example calculator of deploy/examples/calculator, as a Deployment with a Service."""

import functools
import subprocess
import tempfile
from pathlib import Path

from harness import local
from harness.certificates import secret
from harness.workloads import Workload

PORT = 50051


@functools.cache
def code():
    source = local.CHECKOUT / "deploy/examples/calculator/calculator.py"
    with tempfile.TemporaryDirectory() as folder:
        options = [f"-I{local.CHECKOUT}/proto/kedahttp/v1", f"--python_out={folder}"]
        subprocess.run(["protoc", *options, "calculator.proto"], check=True)
        return {file.name: file.read_text() for file in (source, *Path(folder).iterdir())}


class Calculator(Workload):
    """`scale(0)` kills it, and `scale(1)` brings it back."""

    @staticmethod
    def deploy(ns, name="calculator", *, tls=None, **options):
        """Answers `output` = `input` * `multiply` + `add`, then its input. Does not wait.

        The defaults are result = concurrency * 1 + 0. `tls` is the files for its --tls folder.
        A private installation refuses its own namespace's addresses: use `ns.another()`.
        """
        local.require()  # The libraries are this machine's.
        ns.apply({"kind": "ConfigMap", "metadata": {"name": "calculator-code"}, "data": code()})
        arguments = [f"--{option}={value}" for option, value in options.items()]
        volumes = {"code": {"configMap": {"name": "calculator-code"}}}
        if tls:
            volumes["tls"] = secret(ns, f"{name}-tls", tls)
            arguments.append("--tls=/tls")
        container = {
            "name": "calculator",
            "image": "python:3-slim",
            "command": ["python3", "-B", "-s", "/code/calculator.py", *arguments],
            "readinessProbe": {"tcpSocket": {"port": PORT}},
            "volumeMounts": [{"name": volume, "mountPath": f"/{volume}"} for volume in volumes],
        }
        pod = {
            "containers": [container],
            "volumes": [{"name": volume, **source} for volume, source in volumes.items()],
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
        }
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
        ns.service(name, labels, ports=[{"name": "grpc", "port": PORT}])
        ns.apply({"kind": "Deployment", "metadata": {"name": name}, "spec": spec})
        return Calculator(ns.api, "Deployment", name, ns.name)

    @property
    def host(self):
        return f"{self.name}.{self.namespace}"

    def entry(self, **fields):
        """Its item of `externalCalculators`."""
        return {"name": self.name, "url": f"{self.host}:{PORT}", **fields}
