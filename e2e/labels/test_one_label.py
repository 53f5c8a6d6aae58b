"""One label on a namespace that holds an ordinary chart. Each check runs on both kinds of node."""

import math

import pytest

from harness import consistently, eventually, labels, local
from harness.callers import Caller
from harness.shop import ROW, SIZES, Shop

IDLE_SECONDS = 10 if local.has_real_node() else 3
# A first request is mostly waiting, so this many installations of the chart share them.
SHOPS = 3
pytestmark = pytest.mark.local


@pytest.fixture
def shop(ns, tmp_path):
    return Shop(ns, tmp_path)


@pytest.fixture
def first_requests(request):
    return request.config.getoption("--first-requests") or (2 if local.has_real_node() else 50)


def calls_to(shop):
    """Each is a client's call from another namespace, and the answer to it."""
    caller = Caller(shop.ns.another())
    price = (shop.host("prices"), 9090, "/shop.Prices/Of", "teapot")
    return [
        (lambda: caller.redis_cli(shop.host("redis"), "ECHO", "hello"), "hello"),
        (lambda: caller.grpc(*price), "teapot costs 7"),
        (lambda: caller.psql(shop.host("db"), "SELECT * FROM products"), "teapot|12"),
    ]


def pod_uids(shop):
    return {pod["metadata"]["uid"] for pod in labels.running_pods(shop.ns)}


def check_first_requests(shop, count):
    for number in range(1, count + 1):
        labels.wait_asleep(shop.ns)
        response = shop.get("/")
        assert response.status == 200, f"first request {number} of {count}: {response}"
        assert response.json() == ROW
        with shop.visited():
            labels.wait_awake(shop.ns, SIZES)
            assert labels.restarts(shop.ns) == [], f"after first request {number} of {count}"


def check_steady_traffic(shop):
    with shop.visited():
        labels.wait_awake(shop.ns, SIZES)
        pods = pod_uids(shop)
        awake = (SIZES, pods, ROW)
        consistently(
            lambda: (labels.sizes(shop.ns), pod_uids(shop), shop.product()),
            awake,
            seconds=4 * IDLE_SECONDS,
            every=1,
        )


def check_other_clients(shop):
    for call, answer in calls_to(shop):
        labels.wait_asleep(shop.ns)
        assert call() == answer


def check_cron_job(shop):
    labels.wait_asleep(shop.ns)
    shop.run_cron_job()
    assert "report" in shop.history()


def check_deploys(shop):
    """Ends with the values that it began with."""
    labels.wait_asleep(shop.ns)
    while_asleep = shop.upgrade(build=2)
    with shop.visited():
        labels.wait_awake(shop.ns, SIZES)
        while_awake = shop.upgrade(build=1)
        shop.wait_rolled_out()
        assert {while_asleep, while_awake} <= set(shop.history())
        shop.apply()
        assert shop.product() == ROW
    labels.wait_asleep(shop.ns)
    shop.apply()
    assert shop.product() == ROW


def under_one_label(shop, *checks, idle=IDLE_SECONDS):
    before = labels.snapshot(shop.ns)
    labels.label(shop.ns.itself, idle_after=idle)
    for check in checks:
        check(shop)
    labels.wait_asleep(shop.ns)

    labels.unlabel(shop.ns.itself)
    labels.wait_as_before(shop.ns, before)
    labels.wait_awake(shop.ns, SIZES)
    eventually(shop.product, ROW)  # Traefik takes up to two seconds to follow the endpoints.


@pytest.mark.slow
@pytest.mark.parametrize("number", range(SHOPS))
def test_every_first_request_gets_a_row(intercepting, shop, first_requests, number):
    share = math.ceil(first_requests / SHOPS)
    under_one_label(shop, lambda _: check_first_requests(shop, share), idle=1)


@pytest.mark.slow
def test_any_client_wakes_it_and_traffic_keeps_it_awake(intercepting, shop):
    under_one_label(shop, check_other_clients, check_steady_traffic)


@pytest.mark.slow
def test_jobs_and_deploys_pass(intercepting, shop):
    under_one_label(shop, check_cron_job, check_deploys)


@pytest.mark.slow
@pytest.mark.real_node
def test_one_label_on_the_real_node(intercepting, shop, first_requests):
    under_one_label(
        shop,
        lambda _: check_first_requests(shop, first_requests),
        check_steady_traffic,
        check_other_clients,
        check_cron_job,
        check_deploys,
    )


@pytest.mark.slow
@pytest.mark.parametrize("node", [pytest.param("real", marks=pytest.mark.real_node), "stand-in"])
def test_the_chart_works_with_no_label(shop, node):
    """Tells a fault of the chart or the cluster from one of kedahttp."""
    before = labels.snapshot(shop.ns)
    for call, answer in calls_to(shop):
        assert call() == answer
    rounds = Caller(shop.ns.another()).redis_cli(shop.host("redis"), "GET", "rounds")
    assert int(rounds) > 0, "the worker has not reached both the API and Redis"
    shop.run_cron_job()
    with shop.visited():
        migrations = [shop.upgrade(build=2), shop.upgrade(build=1)]
        shop.wait_rolled_out()
        shop.apply()
    assert {"report", *migrations} <= set(shop.history())
    labels.wait_as_before(shop.ns, before)

    shop.ns.object("StatefulSet", "db").edit(replicas=0)
    eventually(lambda: shop.get("/").status, 502)
    eventually(lambda: [name for name in labels.restarts(shop.ns) if name.endswith("/api")])
