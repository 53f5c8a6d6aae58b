"""The options, the sweep and the results of `tools/bench replay`."""

import argparse
import math
import statistics
from dataclasses import asdict
from pathlib import Path

from benchmarks.cluster import progress
from benchmarks.replay import simulator
from benchmarks.replay.curves import Comparison, Curve, wait_of
from benchmarks.replay.idle import compare_idle_periods
from benchmarks.replay.simulator import FIXED, FORESIGHT, HPA, KEDA, KPA, OURS, RELEASED
from benchmarks.replay.simulator import Figures, Outcome, Run, Setup
from benchmarks.report import BenchError, Result, Spread, Target

SWEPT = [OURS, KEDA, RELEASED, KPA, HPA]
# Of a pod's slots. Closest together where a steady load begins to queue.
TARGET_SHARES = [0.125, 0.18, 0.25, 0.35, 0.5, 0.6, 0.75, 0.9, 1, 1.25, 1.5, 2, 3, 4, 6, 8, 16]
SIZES = [*range(1, 16), 16, 18, 20, 24, 28, 32, 40, 48, 64, 80, 100]
MOST_COST = 1.05


def amount(text: str) -> float:
    try:
        if 0 <= float(text) <= 1e7:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 10,000,000")


def positive(text: str) -> float:
    if amount(text) < 0.001:
        raise argparse.ArgumentTypeError(f"{text!r} is less than 0.001")
    return float(text)


def positives(text: str) -> list[float]:
    return [positive(part) for part in text.split(",")]


def whole(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 10000")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "replay",
        f"The rows: {OURS} is mode builtin, and {RELEASED} its first rule. `{KEDA}` is the {HPA} "
        f"on our signal. `{FIXED}` is awake beforehand, and {FORESIGHT} knows the future.",
    )
    group.add_argument(
        "--trace",
        type=Path,
        help="one of Azure's traces of language models or functions, or an access log in the "
        "common or combined format, as the interceptor, nginx, Apache and Traefik write; "
        "every line counts, so leave out health checks",
    )
    for name, kind, default, words in [
        ("--begin", amount, "0", "the minute of the trace to begin at"),
        ("--warm-up", amount, "0", "minutes from there that are replayed but not counted"),
        ("--starts", positives, "2,30,120", "seconds until a new pod is ready"),
        ("--slots", whole, "4", "requests that a pod serves at a time"),
        ("--service-time", amount, "0.1", "seconds for a request, if a log does not say"),
        ("--max", whole, "100", "replicas.max"),
        ("--tick", positive, "0.5", "seconds between two polls of the counts"),
        ("--idle", positive, "300", "the scaledownPeriod of the first table"),
        ("--idles", positives, "10,60,300,1200", "those of the sweep"),
        ("--most-cost", positive, str(MOST_COST), "the target: our cost to the better peer's"),
    ]:
        group.add_argument(name, type=kind, default=default, help=f"{words} (default: {default})")
    group.add_argument(
        "--idle-periods",
        action="store_true",
        help="in place of the sweep, compare `idleAfter: auto` with fixed periods",
    )
    group.add_argument("--end", type=positive, help="the minute to end at (default: the last)")
    group.add_argument(
        "--target", type=positive, help="the targetValue of the first table (default: 3/4 of slots)"
    )
    group.add_argument(
        "--targets", type=positives, help="those of the sweep (default: 1/8 to 16 times the slots)"
    )
    group.add_argument(
        "--on-cluster",
        action="store_true",
        help="send the trace to real pods, scaled by ours and by the real HPA, and compare their "
        "cost with the simulator's; it takes as long as the trace",
    )
    group.add_argument(
        "--no-pod-limit",
        action="store_true",
        help="no maxConcurrencyPerPod: requests above the slots wait inside the pods",
    )


def setup_of(options: argparse.Namespace) -> Setup:
    return Setup(
        trace=str(options.trace.resolve()),
        seed=options.seed,
        begin=options.begin * 60,
        end=options.end and options.end * 60,
        warm_up=options.warm_up * 60,
        service=options.service_time,
        slots=options.slots,
        limited=not options.no_pod_limit,
        max=options.max,
        tick=options.tick,
    )


def target_of(options: argparse.Namespace) -> float:
    return float(options.target or math.ceil(options.slots * 3 / 4))


def row_of(figures: Figures) -> dict[str, Spread]:
    return {name: Spread.of([value]) for name, value in figures.items()}


def try_settings(options: argparse.Namespace, start: float, what: str, apps: int) -> Result:
    target = target_of(options)
    runs = [Run(name, start, target, options.idle) for name in [*SWEPT, FORESIGHT]]
    outcomes = simulator.simulate(setup_of(options), runs)
    rows = {outcome.run.autoscaler: row_of(outcome.all) for outcome in outcomes}
    if apps > 1:
        rows |= {f"{o.run.autoscaler}, median app": row_of(o.median_app) for o in outcomes}
    return Result("replay", f"{what}; target {target:g}, idle after {options.idle:g} s", rows, [])


def sweep(options: argparse.Namespace, start: float) -> list[Outcome]:
    targets = options.targets or [share * options.slots for share in TARGET_SHARES]
    runs = [Run(name, start, t, idle) for name in SWEPT for t in targets for idle in options.idles]
    runs += [Run(FORESIGHT, start, target, 0) for target in targets]
    runs += [Run(FIXED, start, size, 0) for size in SIZES if size <= options.max]
    return simulator.simulate(setup_of(options), runs)


def best_settings(outcomes: list[Outcome], what: str) -> Result:
    """Of those that a route can have."""
    ours = [o for o in outcomes if o.run.autoscaler == OURS and float(o.run.target).is_integer()]
    runs = {id(outcome.all): outcome.run for outcome in ours}
    rows = {}
    for point in Curve(outcome.all for outcome in ours).points:
        run = runs[id(point)]
        rows[f"targetValue {run.target:g}, scaledownPeriod {run.idle:g}"] = row_of(point)
    words = f"{what}; settings to choose from, since no other both costs less and waits less"
    return Result("replay", words, rows, [])


def compare(outcomes: list[Outcome], what: str, most_cost: float) -> Result:
    names = dict.fromkeys(outcome.run.autoscaler for outcome in outcomes)
    curves = {name: Curve(o.all for o in outcomes if o.run.autoscaler == name) for name in names}
    start = outcomes[0].run.start
    comparison = Comparison.of(curves[OURS], [curves[KPA], curves[HPA]], start)
    waits = comparison.waits
    middle = statistics.median(waits)
    rows = {}
    for name, curve in curves.items():
        row = {"least mean wait s": wait_of(curve.points[0])}
        if math.isfinite(curve.at(middle)):
            row |= {f: curve.at(middle, f) for f in ("replica_seconds", "p99_wait", "cold_starts")}
        rows[name] = row_of(row)
    words = (
        f"cost to the better peer's, at mean waits of {waits[0]:.3g} to {waits[-1]:.3g} s "
        f"(at worst {max(comparison.ratios):.2f}×)"
    )
    details = {
        "start": start,
        "comparison": asdict(comparison),
        "curves": {name: curve.points for name, curve in curves.items()},
        "sweep": list(map(asdict, outcomes)),
    }
    target = Target(words, comparison.ratio, "at most", most_cost, "×")
    return Result("replay", f"{what}; at a mean wait of {middle:.3g} s", rows, [target], details)


def run(options: argparse.Namespace) -> list[Result]:
    if options.idle_periods and options.chart:
        raise BenchError("--chart draws the sweep, which --idle-periods leaves out")
    trace = simulator.ask(setup_of(options))
    if trace["untimed"]:
        progress(
            f"{trace['untimed']:,} lines do not say how long their request took, so "
            f"--service-time does: {options.service_time:g} s"
        )
    results = []
    for start in options.starts:
        what = (
            f"{options.trace.name}, {trace['requests']:,} requests in {trace['seconds'] / 60:.0f} "
            f"minutes; {start:g} s start"
        )
        progress(f"Replaying {what}")
        if options.idle_periods:
            setup, target = setup_of(options), target_of(options)
            results.append(compare_idle_periods(setup, start, target, what, trace["apps"]))
            continue
        results.append(try_settings(options, start, what, trace["apps"]))
        outcomes = sweep(options, start)
        results.append(best_settings(outcomes, what))
        results.append(compare(outcomes, what, options.most_cost))
    return results
