"""The command line of tools/bench. Each benchmark that needs a cluster gets a new one."""

import argparse
import dataclasses
import http.client
import json
import os
import pickle
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import busy_wake, cluster, cold_start, environments, namespaces, no_wake, overload
from benchmarks import plugin, report, routes, wake
from benchmarks.proxy import chart, course as proxy
from benchmarks.replay import chart as replay_chart, course as replay, live
from benchmarks.report import BenchError, Result
from localcluster import host, layout, programs, sources

BENCHMARKS: dict[str, Callable[[cluster.Api, argparse.Namespace], list[Result]]] = {
    "proxy": lambda api, options: proxy.run(
        api, options.workload or proxy.NAMES, options.turns, options.milliseconds / 1000
    ),
    "wake": lambda api, options: wake.run(api, options.wakes),
    "busy-wake": lambda api, options: busy_wake.run(api, options.routes[-1], options.wakes),
    "routes": lambda api, options: routes.run(api, options.routes),
    "plugin": lambda api, options: plugin.run(api, options.routes[-1], options.rounds),
    "fleet": lambda api, options: run_fleet(api),
    "faults": lambda api, options: run_faults(api, options),
    "overload": lambda api, options: overload.run(
        api, options.rounds, options.seconds, options.gibibytes
    ),
    "environments": lambda api, options: environments.run(
        api, options.rounds, options.environments, options.duration, options.seed
    ),
    "namespaces": lambda api, options: namespaces.run(api, options.namespaces),
    "no-wake": lambda api, options: no_wake.run(api, options.rounds, options.seconds),
    "replay": live.run,
    "cold-start": lambda api, options: cold_start.run(
        api, options.case or cold_start.NAMES, options.cold_starts
    ),
}
MISSED_TARGET = 3


def run_faults(api: cluster.Api, options: argparse.Namespace) -> list[Result]:
    # Not at the top: tools/bench reads its arguments before it installs h2.
    from benchmarks.faults import course

    return course.run(api, options.short, options.seed, options.minutes)


def run_fleet(api: cluster.Api) -> list[Result]:
    from benchmarks import fleet

    return fleet.run(api)


def count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 1000")
    return int(text)


def sizes(text: str) -> list[int]:
    numbers = sorted({int(part) if part.isdecimal() else 0 for part in text.split(",")})
    if len(numbers) < 2 or numbers[0] < 10 or numbers[-1] > 20000:
        raise argparse.ArgumentTypeError(f"{text!r} is not two or more numbers from 10 to 20000")
    return numbers


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description="Benchmarks beside their peers, in one run. See docs/performance.md.",
        epilog=f"Exits with {MISSED_TARGET} if a target is missed. With KEDAHTTP_BIN set, it "
        "measures the binaries there and builds nothing.",
    )
    parser.add_argument("name", nargs="?", choices=BENCHMARKS, help="default: all but replay")
    parser.add_argument("--json", action="store_true", help="print JSON, with every sample")
    parser.add_argument(
        "--workload", action="append", choices=proxy.NAMES, help="of proxy (default: all)"
    )
    parser.add_argument(
        "--rounds",
        type=count,
        default=9,
        help="of overload, environments and no-wake (default: %(default)s)",
    )
    parser.add_argument(
        "--seconds", type=count, default=2, help="of each of those (default: %(default)s)"
    )
    parser.add_argument(
        "--turns", type=count, default=15, help="proxy's rounds (default: %(default)s)"
    )
    parser.add_argument(
        "--milliseconds", type=count, default=300, help="of each of them (default: %(default)s)"
    )
    parser.add_argument(
        "--chart", type=Path, help="of proxy and replay: where to draw the results, as SVG"
    )
    parser.add_argument(
        "--wakes", type=count, default=50, help="of wake and busy-wake (default: %(default)s)"
    )
    parser.add_argument(
        "--routes", type=sizes, default="10,500,5000", help="of routes (default: %(default)s)"
    )
    parser.add_argument("--short", action="store_true", help="of faults: the run that CI makes")
    parser.add_argument(
        "--minutes", type=count, default=30, help="faults' time limit (default: %(default)s)"
    )
    parser.add_argument(
        "--seed",
        type=count,
        default=1,
        help="of faults, environments and replay (default: %(default)s)",
    )
    parser.add_argument(
        "--gibibytes", type=count, default=10, help="of overload (default: %(default)s)"
    )
    parser.add_argument(
        "--environments", type=count, default=200, help="how many (default: %(default)s)"
    )
    parser.add_argument(
        "--duration", type=count, default=300, help="seconds of their visits (default: %(default)s)"
    )
    parser.add_argument(
        "--namespaces", type=count, default=1000, help="how many (default: %(default)s)"
    )
    replay.add_arguments(parser)
    parser.add_argument(
        "--case", action="append", choices=cold_start.NAMES, help="of cold-start (default: all)"
    )
    parser.add_argument(
        "--cold-starts", type=count, default=3, help="of each of those (default: %(default)s)"
    )
    parser.add_argument(
        "--stand-in", action="store_true", help="of cold-start: not on the real node"
    )
    parser.add_argument("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--inside", choices=BENCHMARKS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if (options.name == "replay") != (options.trace is not None):
        parser.error("replay and --trace FILE go together")
    if options.on_cluster and (options.chart or len(options.starts) > 1 or options.warm_up):
        parser.error("--on-cluster takes one time in --starts, and no --chart or --warm-up")
    return options


def machine() -> dict[str, Any]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "binaries": os.path.relpath(layout.binaries_folder()),
    }


def run_inside(options: argparse.Namespace) -> int:
    api = cluster.Api()
    if options.inside == "proxy":
        sources.hide()
    if options.inside == "cold-start":
        cluster.install_full()
    else:
        cluster.install(api)
    pickle.dump(BENCHMARKS[options.inside](api, options), sys.stdout.buffer)
    return 0


def run_in_new_cluster(name: str, options: argparse.Namespace) -> list[Result]:
    state = layout.State.chosen("cluster-bench")
    cluster.progress(f"Starting a cluster for {name}, with its logs in {state.logs}")
    command = [sys.executable, "-m", "benchmarks.cli", f"--inside={name}", *sys.argv[1:]]
    if name == "proxy":
        os.environ["PATH"] += f":{programs.ensure(['traefik'])['traefik'].parent}"
    is_real = name == "cold-start" and not options.stand_in
    node = layout.Node.REAL if is_real else layout.Node.STAND_IN
    with host.temporary(state, node, many_services=name == "namespaces"):
        done = subprocess.run(host.entering(state, command), stdout=subprocess.PIPE)
    if done.returncode != 0:
        raise BenchError(f"{name} did not finish")
    return list(pickle.loads(done.stdout))


def run(options: argparse.Namespace) -> int:
    names = [options.name] if options.name else [n for n in BENCHMARKS if n != "replay"]
    if options.name == "replay" and not options.on_cluster:
        results = replay.run(options)
    else:
        results = [result for name in names for result in run_in_new_cluster(name, options)]
    if options.chart:
        draw = replay_chart.draw if options.name == "replay" else chart.draw
        options.chart.write_text(draw(results))
    if options.json:
        listed = [dataclasses.asdict(result) for result in results]
        print(json.dumps({"machine": machine(), "results": listed}, indent=2))
    else:
        print(report.show(machine(), results))
    met = all(target.met for result in results for target in result.targets)
    return 0 if met else MISSED_TARGET


def main() -> int:
    options = parse()
    if options.check_arguments:
        return 0
    try:
        return run_inside(options) if options.inside else run(options)
    except (BenchError, layout.ClusterError, OSError, http.client.HTTPException) as error:
        print(f"tools/bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
