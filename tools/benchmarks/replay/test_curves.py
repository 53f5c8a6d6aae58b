import math

import pytest

from benchmarks.replay.curves import Comparison, Curve


def curve(*points: tuple[float, float]) -> Curve:
    return Curve({"mean_wait": wait, "replica_seconds": cost} for wait, cost in points)


def test_a_curve_leaves_out_beaten_runs_and_reaches_no_shorter_wait() -> None:
    line = curve((100, 10), (1, 1000), (10, 2000), (200, 10))
    assert len(line.points) == 2
    assert [line.at(wait) for wait in (0.5, 1, 10, 500)] == pytest.approx([math.inf, 1000, 100, 10])


def test_ours_is_compared_with_the_cheaper_peer_at_each_wait_that_both_reach() -> None:
    ours = curve((0.1, 100))
    comparison = Comparison.of(ours, [curve((1, 200), (99, 200)), curve((9, 50), (99, 49))], 16)
    assert (comparison.waits[0], comparison.waits[-1]) == pytest.approx((1, 16))
    assert (comparison.ratios[0], comparison.ratios[-1]) == pytest.approx((0.5, 2), rel=0.01)
    assert 0.5 < comparison.ratio < 1
