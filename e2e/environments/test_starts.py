"""Requests do not wait for a start that cannot succeed, and a wake says where its time went."""

import socket

import pytest

from harness import background, eventually, fetch, labels
from harness.scaling import grant_start_failures, wait_ready

pytestmark = [pytest.mark.slow, pytest.mark.local]
ERROR = "X-KEDA-HTTP-Error"
# Far below the routes' own deadline of ten minutes.
PATIENCE = 150
CRASHES = {"command": ["sh", "-c", "exit 3"]}
BAD_IMAGE = {"image": "sesame", "command": []}


def changing(container=(), **pod):
    def edit(manifest):
        spec = manifest["spec"]["template"]["spec"]
        spec.update(pod)
        spec["containers"][0].update(container)

    return edit


def needing(secret):
    return changing({"envFrom": [{"secretRef": {"name": secret}}]})


def make_secret(ns, name):
    return ns.apply({"kind": "Secret", "metadata": {"name": name}})


def test_a_wait_ends_with_its_cause_only_if_it_is_in_vain(kedahttp, ns):
    grant_start_failures(ns)
    edits = {
        "image": changing(BAD_IMAGE),
        "secret": needing("sesame"),
        "crash": changing(CRASHES),
        "late": needing("late"),
        "no-node": changing(schedulingGates=[{"name": "example.test/gate"}]),
        "follows": None,
        "front": None,
    }
    apps = {name: ns.app(name, edit=edit) for name, edit in edits.items()}
    broken = {"scaleTargetRef": {"name": "image"}, "service": "image"}
    needs = {"follows": [{**broken, "startFirst": True}], "front": [broken]}
    routes = {
        name: ns.interceptor_route(app, autoscaling={"dependsOn": needs.get(name, [])})
        for name, app in apps.items()
    }
    fallback = {"fallback": {"service": {"name": "front", "port": 80}}}
    routes["falls-back"] = ns.interceptor_route(
        apps["crash"],
        "falls-back",
        autoscaling={},
        coldStart=fallback,
        timeouts={"readiness": "9m"},
    )
    for route in routes.values():
        kedahttp.interceptor.wait_for_route(route)

    def ask(name, **headers):
        address = kedahttp.interceptor.address("proxy")
        return fetch(address, "/", host=routes[name].host, headers=headers, timeout=PATIENCE)

    held = {name: background(ask, name) for name in routes}
    eventually(lambda: apps["late"].pods()[0].container["state"]["waiting"])
    make_secret(ns, "late")
    unplaced = held.pop("no-node")
    answers = {name: answer.result(PATIENCE) for name, answer in held.items()}

    assert {name: (it.status, it.headers.get(ERROR)) for name, it in answers.items()} == {
        "image": (503, "bad-image"),
        "secret": (503, "bad-setup"),
        "crash": (503, "crash-loop"),
        "follows": (503, "dependency-failed"),
        "late": (200, None),
        "front": (200, None),
        "falls-back": (200, None),
    }
    assert answers["image"].text == "Service Unavailable\n"
    assert routes["front"].status()["brokenServices"] == ["image"]
    page = ask("secret", Accept="text/html").text
    assert "The app could not start" in page
    assert not [word for word in ("sesame", "bad-setup", ns.name) if word in page]

    assert not unplaced.done()
    apps["no-node"].pods()[0].patch({"spec": {"schedulingGates": []}})
    assert unplaced.result(PATIENCE).status == 200
    make_secret(ns, "sesame")
    apps["image"].edit(template={"spec": apps["front"].get()["spec"]["template"]["spec"]})
    wait_ready(*(routes[name] for name in ("secret", "image", "follows", "front")))
    assert [ask(name).status for name in ("secret", "image", "follows")] == [200] * 3

    wake = eventually(lambda: routes["no-node"].status()["lastWake"]["steps"])
    assert wake[0]["name"] == "scheduling" and wake[0]["seconds"] > 15
    advice = routes["no-node"].status()["lastWake"]["advice"]
    assert advice == "keep room for its pod on a node"
    [told] = eventually(
        lambda: [e for e in routes["no-node"].events() if e["reason"] == "WakeEnded"]
    )
    assert told["message"].startswith("The wake took ") and told["message"].endswith(advice)


def test_a_broken_inner_part_refuses_its_calls_and_blocks_no_other(intercepting, ns):
    secret = make_secret(ns, "password")
    web, db = ns.app("web", replicas=1), ns.app("db", replicas=1, edit=needing("password"))
    ns.service("db", {"app": "db"}, ports=[{"name": "sql", "port": 80, "targetPort": 8080}])
    backend = {"service": {"name": "web", "port": {"name": "http"}}}
    ns.apply({"kind": "Ingress", "metadata": {"name": "web"}, "spec": {"defaultBackend": backend}})
    labels.wait_awake(ns, {"web": 1, "db": 1})
    labels.label(ns.itself, idle_after=2)
    labels.wait_asleep(ns)
    secret.delete()
    labels.label(ns.itself, idle_after=3600)
    front, inner = ((app.service.get()["spec"]["clusterIP"], 80) for app in (web, db))

    with socket.create_connection(inner, timeout=PATIENCE) as held:
        assert fetch(front, "/", timeout=PATIENCE).status == 200
        with pytest.raises(ConnectionResetError):
            held.recv(1)
    assert ns.object("InterceptorRoute", "db-sleep").status()["cannotStart"] == "bad-setup"

    make_secret(ns, "password")
    eventually(lambda: fetch(inner, "/").status, 200)
