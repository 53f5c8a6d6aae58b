"""Starts, enters and stops a cluster from outside it."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from localcluster import guest_files, layout, programs
from localcluster.layout import ClusterError, Node, State

START_TIMEOUT = {Node.NONE: 300, Node.STAND_IN: 300, Node.REAL: 1200}
NAMESPACES = ["--user", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child"]
SYSTEM_PACKAGES = {
    "ip": "iproute2",
    "nft": "nftables",
    "openssl": "openssl",
    "unshare": "util-linux",
    "nsenter": "util-linux",
}


def init_pid(state: State) -> int | None:
    """The lock, not the number, says that the cluster lives: numbers are reused."""
    try:
        with open(state.init_pid) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read())
    except FileNotFoundError:
        pass
    return None


def check_system() -> None:
    path = programs.search_path()
    missing = {pkg for name, pkg in SYSTEM_PACKAGES.items() if not shutil.which(name, path=path)}
    if missing:
        raise ClusterError(f"the local cluster needs these packages: {' '.join(sorted(missing))}")


def privilege_prefix() -> list[str]:
    """What must stand before `unshare` for it to work here."""
    probe = ["unshare", *NAMESPACES, "--mount-proc", "true"]
    plain = subprocess.run(probe, capture_output=True, text=True)
    if plain.returncode == 0:
        return []
    refusal = f"user namespaces are forbidden here ({plain.stderr.strip()})"
    if os.geteuid() == 0 or not shutil.which("sudo"):
        raise ClusterError(f"{refusal}, and the local cluster needs them")
    print(f"Using sudo, since {refusal}.", file=sys.stderr)
    # The cluster still runs as this user, who borrows one capability to make its namespaces.
    prefix = ["sudo", "setpriv", f"--reuid={os.getuid()}", f"--regid={os.getgid()}"]
    prefix += ["--init-groups", "--inh-caps=+sys_admin", "--ambient-caps=+sys_admin"]
    if subprocess.run(prefix + probe).returncode != 0:
        raise ClusterError(f"{refusal}, even through sudo")
    return prefix


def legacy_iptables() -> dict[str, Path]:
    """By the names that kube-proxy calls. The system's own may stand for nftables."""
    program = shutil.which("xtables-legacy-multi", path=programs.search_path())
    if program is None:
        raise ClusterError("a cluster with many Services needs the package iptables")
    return {
        f"{family}tables{verb}": Path(program)
        for family in ("ip", "ip6")
        for verb in ("", "-save", "-restore")
    }


def prepare_folder(state: State, node: Node, many_services: bool = False) -> None:
    found = programs.ensure(programs.ALL)
    if many_services:
        found |= legacy_iptables()
    if node is Node.REAL:
        found["docker-registry"] = guest_files.install_packages()
        found |= programs.ensure(["kube-scheduler", "helm"])
        found[state.guest_files.name] = guest_files.ensure()
    if state.folder.is_relative_to("/run"):
        raise ClusterError(f"{state.folder} cannot be used: the cluster has a /run of its own")
    if state.folder.is_dir() and any(state.folder.iterdir()) and not state.owner_lock.exists():
        raise ClusterError(f"{state.folder} holds files that are not a cluster's")
    state.folder.mkdir(parents=True, exist_ok=True)
    state.owner_lock.touch()
    for folder in (state.programs, state.logs, state.scratch):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    state.ready_mark.unlink(missing_ok=True)
    state.init_pid.unlink(missing_ok=True)
    for name, path in found.items():
        (state.programs / name).symlink_to(path)


def launch(state: State, node: Node, temporary: bool) -> None:
    variables = {
        "PATH": f"{state.programs}:{programs.search_path()}",
        "PYTHONPATH": str(layout.CHECKOUT / "tools"),
        "KEDAHTTP_CLUSTER_DIR": str(state.folder),
        "KEDAHTTP_BIN": str(layout.binaries_folder()),
        "KEDAHTTP_LOCALNODE": str(layout.node_program()),
    }
    variables |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    command = [*privilege_prefix(), "setsid", "--fork", "unshare", *NAMESPACES, "env", "-i"]
    command += [f"{name}={value}" for name, value in variables.items()]
    command += [sys.executable, "-u", "-m", "localcluster.init"]
    command += [node.value] + ["--temporary"] * temporary
    with open(state.init_log, "w") as log:
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/")

    deadline = time.monotonic() + START_TIMEOUT[node]
    while not state.ready_mark.exists():
        begun = state.init_log.stat().st_size > 0
        if (begun and init_pid(state) is None) or time.monotonic() > deadline:
            raise ClusterError(f"the cluster did not start:\n{state.init_log.read_text()}")
        time.sleep(0.05)


def check_startable(state: State, node: Node) -> None:
    if layout.inside():
        raise ClusterError("this is already inside a local cluster")
    if init_pid(state):
        raise ClusterError(f"a cluster is already up in {state.folder}")
    stand_in = layout.node_program()
    if node is Node.STAND_IN and not stand_in.exists():
        raise ClusterError(f"{stand_in} is missing: run tools/build, or set KEDAHTTP_BIN")
    if node is not Node.REAL:  # That one installs what it lacks.
        check_system()
    elif not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        raise ClusterError("the real node needs to open /dev/net/tun: run this as root")


def up(state: State, node: Node = Node.STAND_IN) -> None:
    check_startable(state, node)
    prepare_folder(state, node)
    try:
        launch(state, node, temporary=False)
    except BaseException:
        down(state)
        raise


@contextlib.contextmanager
def temporary(
    state: State, node: Node = Node.STAND_IN, many_services: bool = False
) -> Iterator[None]:
    """A cluster that ends with the block, or with this process, however that is killed."""
    check_startable(state, node)
    prepare_folder(state, node, many_services)
    with open(state.owner_lock) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            launch(state, node, temporary=True)
            yield
            if init_pid(state) is None:
                raise ClusterError(f"the cluster stopped early:\n{state.init_log.read_text()}")
        finally:
            down(state)


def down(state: State) -> None:
    if pid := init_pid(state):
        # The kernel kills everything in a PID namespace along with its first process.
        os.kill(pid, signal.SIGKILL)
        with open(state.init_pid) as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        shutil.rmtree(state.scratch, ignore_errors=True)


def has_real_node(state: State) -> bool:
    return init_pid(state) is not None and state.guest_files.exists()


def binaries_in_use(state: State) -> Path | None:
    """None if the cluster is not up."""
    pid = init_pid(state)
    return Path(f"/proc/{pid}/root{layout.RUNTIME}/bin").readlink() if pid else None


def entering(state: State, command: Sequence[str]) -> list[str]:
    """The command line that runs `command` inside the cluster, in the current folder."""
    if layout.inside():
        return list(command)
    pid = init_pid(state)
    if pid is None:
        raise ClusterError(f"no cluster is up in {state.folder}: run tools/cluster up")
    line = ["nsenter", f"--target={pid}", "--user", "--preserve-credentials"]
    line += ["--net", "--mount", "--pid", "env", f"--chdir={os.getcwd()}"]
    # No proxy can be reached from inside.
    line += [f"--unset={name}" for name in os.environ if name.lower().endswith("_proxy")]
    line += [
        f"PATH={state.programs}:{programs.search_path()}",
        f"KUBECONFIG={layout.RUNTIME / 'admin.kubeconfig'}",
        f"KUBECACHEDIR={layout.RUNTIME / 'kubectl-cache'}",
        f"KEDAHTTP_CLUSTER_DIR={state.folder}",
    ]
    if has_real_node(state):
        line.append(f"SSL_CERT_FILE={layout.RUNTIME / 'ca.crt'}")  # For its registry.
        line.append(f"KEDAHTTP_BIN={layout.binaries_folder()}")
    else:
        line.append(f"KEDAHTTP_BIN={binaries_in_use(state)}")
    return [*line, *command]
