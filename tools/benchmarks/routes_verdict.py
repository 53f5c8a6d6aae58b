"""The figures of `tools/bench routes`, and its targets."""

from benchmarks.population import SERVICES
from benchmarks.report import Result, Spread, Target

# By the name of the figure.
Figures = dict[str, list[float]]

RECONCILE_SECONDS = "first reconcile: seconds"
RECONCILE_RATE = "first reconcile: routes a second"
STATUS_WRITES = "first reconcile: status writes a route that was not woken"
WOKEN_STATUS_WRITES = "first reconcile: status writes a route that was woken"
OTHER_WRITES = "first reconcile: other writes, less the wakes' and the Lease"
START_CPU = "start and first reconcile: CPU-seconds"
EDIT_WATCH = "edit to a bare watch, ms"
EDIT_TABLE = "edit to /routing_table, ms"
TABLE_UPDATE = "update of the table, microseconds"
IDLE_CPU = "no traffic: % of a core"
STEADY_CPU = "steady traffic: % of a core"
STEADY_WRITES = "steady traffic: writes, less the Lease"
STREAMS = "steady traffic: StreamIsActive streams"
MESSAGES = "steady traffic: messages a second from the scaler"
GET_METRICS = "GetMetrics p99, ms"
HEALTH_CHECK = "health check p99, ms"
WAKE_STEPS = ("to the Deployment's change", "both steps")
MOST_STREAMS = 500


def memory(service: str) -> str:
    return f"peak MiB, {service}"


def wake_time(step: str, reconciling: bool) -> str:
    return f"wake {'in the first reconcile' if reconciling else 'when quiet'}, {step}, ms"


def judge(by_size: dict[int, Figures]) -> list[Target]:
    """Of the largest size, beside the smallest and the second largest."""
    sizes = sorted(by_size)
    smallest, middle, largest = sizes[0], sizes[-2], sizes[-1]

    def value(figure: str, size: int = largest) -> float:
        return Spread.of(by_size[size][figure]).median

    def growth(figure: str, size: int, limit: float) -> Target:
        ratio = value(figure) / value(figure, size)
        return Target(f"{figure}, to {size:,} routes", ratio, "at most", limit, "x")

    edit = value(EDIT_TABLE) / value(EDIT_WATCH)
    targets = [
        Target(STEADY_WRITES, value(STEADY_WRITES), "at most", 0, ""),
        growth(GET_METRICS, smallest, 2),
        Target("edit to /routing_table, to the bare watch", edit, "at most", 2, "x"),
        growth(TABLE_UPDATE, smallest, 3),
        Target(STATUS_WRITES, value(STATUS_WRITES), "at most", 1, ""),
        Target(RECONCILE_RATE, value(RECONCILE_RATE), "at least", 50, ""),
        Target(IDLE_CPU, value(IDLE_CPU), "under", 2, "%"),
    ]
    for step in WAKE_STEPS:
        if wake_time(step, True) in by_size[largest]:
            ratio = value(wake_time(step, True)) / value(wake_time(step, False))
            what = f"wake in the first reconcile, {step}, to a quiet one"
            targets.append(Target(what, ratio, "at most", 2, "x"))
    targets += [Target(memory(s), value(memory(s)), "under", 100, " MiB") for s in SERVICES]
    # Twelvefold for ten times the routes.
    growing = [RECONCILE_SECONDS, START_CPU, *map(memory, SERVICES)]
    targets += [growth(figure, middle, 12 * largest / middle / 10) for figure in growing]
    if value(STREAMS) == MOST_STREAMS:
        targets.append(Target(MESSAGES, value(MESSAGES), "at most", 40, ""))
    return targets


def result(by_size: dict[int, Figures]) -> Result:
    largest = by_size[max(by_size)]
    rows = {
        figure: {
            f"{size:,} routes": Spread.of(figures[figure])
            for size, figures in by_size.items()
            if figure in figures
        }
        for figure in largest
    }
    conditions = f"mode builtin, a tenth with traffic; the targets are for {max(by_size):,} routes"
    if wake_time(WAKE_STEPS[0], True) not in largest:
        conditions += "; too few to judge a wake in the first reconcile"
    if largest[STREAMS] != [MOST_STREAMS]:
        conditions += f"; too few to judge {MOST_STREAMS} streams"
    return Result("routes", conditions, rows, judge(by_size))
