"""Pods and what scales them."""

import contextlib
import os
import subprocess
from pathlib import Path

from harness import local
from harness.api import Object
from harness.clients import Connection, fetch
from harness.forwarding import forwarded
from harness.waiting import eventually


def real_probes(manifest):
    """An `edit` for a workload: the kubelet's stand-in keeps to the periods of its probes."""
    metadata = manifest["spec"]["template"]["metadata"]
    metadata.setdefault("annotations", {})["localnode/probes"] = "real"


class Pod(Object):
    """Its attributes are as they were when it was listed."""

    def __init__(self, api, listed):
        metadata, status = listed["metadata"], listed["status"]
        super().__init__(api, "Pod", metadata["name"], metadata["namespace"])
        self.ip = status.get("podIP")
        self.terminating = "deletionTimestamp" in metadata
        conditions = {c["type"]: c["status"] for c in status.get("conditions", [])}
        self.ready = conditions.get("Ready") == "True" and not self.terminating
        self.container = status.get("containerStatuses", [{}])[0]
        self.restarts = self.container.get("restartCount", 0)
        ports = listed["spec"]["containers"][0].get("ports", [])
        self.ports = {port.get("name"): port["containerPort"] for port in ports}

    def address(self, port):
        """`port` is a number, or the name of a container port."""
        assert self.ip, f"{self.name} has no address yet"
        return self.ip, port if isinstance(port, int) else self.ports[port]

    def logs(self):
        if local.has_stand_in():
            return local.read_logs(self.namespace, self.name)
        return self.api.call("GET", self.path("log"))

    @property
    def pid(self):
        local.require()
        return int(self.container["containerID"].removeprefix("localnode://"))

    def signal(self, number):
        os.kill(self.pid, number)

    def port_forward(self, port):
        """With this, an address whose connections come as those of `kubectl port-forward` do."""
        return forwarded(self.pid, "127.0.0.1", ("127.0.0.1", self.address(port)[1]))

    def sidecar(self, port, source):
        """Likewise, as a mesh's sidecar passes on those of other pods."""
        return forwarded(self.pid, source, self.address(port))

    def dialled(self, address):
        """Whether it has a TCP connection to that address, open or lately closed."""
        command = ["nsenter", f"--net=/proc/{self.pid}/ns/net", "ss", "-Htan", "dst", address]
        return bool(subprocess.run(command, capture_output=True, check=True).stdout)

    def resident_bytes(self):
        pages = Path(f"/proc/{self.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    @contextlib.contextmanager
    def blocked(self, port, *, source="0.0.0.0/0", silently=False):
        """Resets what comes to `port`, or drops both ways. Probes come from 10.244.0.1."""
        verdict = "drop" if silently else "reject with tcp reset"
        rule = f"ip saddr {source} tcp dport {self.address(port)[1]} {verdict}"
        table = f"table ip blocked{self.address(port)[1]}"
        with open(f"/proc/{self.pid}/ns/net") as network:
            nft = ["nsenter", f"--net=/proc/{os.getpid()}/fd/{network.fileno()}", "nft"]
            chain = f"chain input {{ type filter hook input priority 0; {rule}; }}"
            if silently:
                back = f"ip daddr {source} tcp sport {self.address(port)[1]} drop"
                chain += f"; chain output {{ type filter hook output priority 0; {back}; }}"
            subprocess.run([*nft, f"{table} {{ {chain}; }}"], check=True)
            try:
                yield
            finally:
                subprocess.run([*nft, f"delete {table}"], check=True)


class Workload(Object):
    def __init__(self, api, kind, name, namespace):
        super().__init__(api, kind, name, namespace)
        self.selector = None

    def replicas(self):
        """How many are asked for."""
        return self.read("scale")["spec"].get("replicas", 0)

    def scale(self, replicas):
        self.patch({"spec": {"replicas": replicas}}, "scale")
        return self

    def pods(self):
        self.selector = self.selector or self.read()["spec"]["selector"]["matchLabels"]
        return [Pod(self.api, pod) for pod in self.api.list("Pod", self.namespace, self.selector)]

    def ready_pods(self):
        return [pod for pod in self.pods() if pod.ready]

    def wait_ready(self, count=None):
        """Waits for exactly `count` ready pods; by default, as many as are asked for."""
        wanted = self.replicas() if count is None else count
        eventually(lambda: len(self.ready_pods()), wanted)
        return self

    def wait_reachable(self):
        """Until the Service of its name leads to a pod: kube-proxy lags behind readiness."""
        local.require()
        spec = self.api.object("Service", self.name, self.namespace).get()["spec"]
        eventually(lambda: Connection((spec["clusterIP"], spec["ports"][0]["port"]), 1)).close()
        return self

    def wait_gone(self):
        eventually(self.pods, [])
        return self

    def logs(self):
        """Under the kubelet's stand-in, of its former pods too."""
        if local.has_stand_in():
            return local.read_logs(self.namespace, f"{self.name}-*")
        return "".join(pod.logs() for pod in self.pods())


class App(Workload):
    """The test app, with a Service of the same name. harness/app.py says what it can do."""

    SERVICE_PORT = 80

    @property
    def service(self):
        return self.api.object("Service", self.name, self.namespace)

    def control(self, path, pods=None):
        pods = pods or [pod for pod in self.pods() if pod.ip]
        return [fetch(pod.address("http"), path).json() for pod in pods]

    def seen(self, *pods):
        """The requests that its pods got, each {"pod", "connection", "method", "target", …}."""
        return [request for answer in self.control("/_seen", pods) for request in answer]

    def open_gate(self, name, *pods):
        """Lets requests with ?gate=name go on, from now on."""
        self.control(f"/_open?gate={name}", pods)

    def work(self, *pods, cores=0, mebibytes=0):
        """Sets what its pods use in the background. With no amounts, they stop."""
        self.control(f"/_work?cores={cores}&mebibytes={mebibytes}", pods)

    def set_ready(self, ready, *pods):
        """Changes what the readiness probe is told."""
        self.control(f"/_ready?set={int(ready)}", pods)
