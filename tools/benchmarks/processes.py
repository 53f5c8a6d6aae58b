"""CPU time, memory and placement of the cluster's processes, from its own /proc."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.report import BenchError
from localcluster import layout


def stat_fields(pid: int) -> list[str]:
    """From the state on, since the name before it may hold anything."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def all_pids() -> list[int]:
    if not layout.inside():
        raise BenchError("only the processes of a local cluster may be moved or measured")
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def with_children(parent: int) -> list[int]:
    family = [parent]
    for pid in all_pids():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if int(stat_fields(pid)[1]) == parent:
                family.append(pid)
    return family


def named(*names: str) -> list[int]:
    found = []
    for pid in all_pids():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/comm").read_text().strip() in names:
                found.append(pid)
    return found


def exact_cpu_seconds(pid: int) -> float:
    """From the clock that clock_getcpuclockid gives, since ticks are too coarse for idle time."""
    return time.clock_gettime(~pid << 3 | 2)


def user_cpu_seconds(pid: int) -> float:
    """The kernel only samples this, so it takes seconds of load to mean anything."""
    return int(stat_fields(pid)[11]) / os.sysconf("SC_CLK_TCK")


def start_time(pid: int) -> float:
    """As of time.time()."""
    since_boot = int(stat_fields(pid)[19]) / os.sysconf("SC_CLK_TCK")
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + since_boot


def peak_resident_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def resident_mib(pids: list[int]) -> float:
    """Of the largest: a sum would count twice the pages that a worker shares with its master."""
    pages = max(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


@contextlib.contextmanager
def paused(pids: list[int]) -> Iterator[None]:
    def send(number: signal.Signals) -> None:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    try:
        send(signal.SIGSTOP)
        yield
    finally:
        send(signal.SIGCONT)


def pin(pids: list[int], cores: set[int]) -> None:
    for pid in pids:
        for task in Path(f"/proc/{pid}/task").glob("*"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(task.name), cores)


@contextlib.contextmanager
def on_own_core(pids: list[int]) -> Iterator[None]:
    """These on the last core, and the rest of the cluster on the others."""
    cores = sorted(os.sched_getaffinity(0))
    pin(all_pids(), set(cores[:-1] or cores))
    pin(pids, {cores[-1]})
    try:
        yield
    finally:
        pin(all_pids(), set(cores))
