"""Where the cluster keeps things, and its addresses."""

import enum
import os
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]

# In memory, and seen only from inside. A socket's path stays short wherever the checkout is.
RUNTIME = Path("/run/cluster")
CONTROL_SOCKET = RUNTIME / "control"

NODE_NAME = "local"
BRIDGE = "pods"
NODE_ADDRESS = "10.244.0.1"
POD_RANGE = "10.244.0.0/16"
SERVICE_RANGE = "10.96.0.0/16"
API_SERVICE_ADDRESS = "10.96.0.1"
API_PORT = 6443
METRICS_PORT = 10250
# With the real node, NODE_ADDRESS has only the control plane, DNS and the registry.
GUEST_ADDRESS = "10.244.0.2"
GUEST_POD_RANGE = "10.244.16.0/20"
REGISTRY = "registry.example"


class Node(enum.Enum):
    NONE = "none"
    STAND_IN = "stand-in"
    REAL = "real"


class ClusterError(Exception):
    """A failure whose message is all that the user needs."""


def binaries_folder() -> Path:
    return Path(os.environ.get("KEDAHTTP_BIN") or CHECKOUT / "build/release/bin").resolve()


def node_program() -> Path:
    return Path(os.environ.get("KEDAHTTP_LOCALNODE") or binaries_folder() / "localnode").resolve()


def inside() -> bool:
    return CONTROL_SOCKET.is_socket()


def has_real_node() -> bool:
    """Asked from inside."""
    return (RUNTIME / "guest.tar").exists()


@dataclass(frozen=True)
class State:
    """One cluster's folder. It outlives the cluster, so that the logs can be read."""

    folder: Path

    @staticmethod
    def chosen(default: str = "cluster") -> "State":
        folder = os.environ.get("KEDAHTTP_CLUSTER_DIR") or CHECKOUT / "build" / default
        return State(Path(folder).resolve())

    @property
    def programs(self) -> Path:
        return self.folder / "programs"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def guest_files(self) -> Path:
        """A link to the cache, there only for a cluster with the real node."""
        return self.programs / "real-node"

    @property
    def iptables(self) -> Path:
        """A link to the legacy program, there only for a cluster with many Services."""
        return self.programs / "iptables"

    @property
    def scratch(self) -> Path:
        """For what is too large to keep in memory."""
        return self.folder / "scratch"

    @property
    def init_log(self) -> Path:
        return self.logs / "init.log"

    @property
    def init_pid(self) -> Path:
        """Locked by the cluster's first process for as long as it lives."""
        return self.folder / "init.pid"

    @property
    def owner_lock(self) -> Path:
        """Locked by the process that a temporary cluster must not outlive."""
        return self.folder / "owner.lock"

    @property
    def ready_mark(self) -> Path:
        return self.folder / "ready"
