"""The chart in e2e/labels/chart, installed with Helm behind a Traefik."""

import contextlib
import json
import threading

from harness import labels, local, traefik
from harness.api import kubectl
from harness.clients import background, fetch
from harness.manifests import helm
from harness.waiting import TIMEOUT, eventually

CHART = local.CHECKOUT / "e2e/labels/chart"
SIZES = {"api": 1, "db": 1, "prices": 1, "redis": 1, "web": 2, "worker": 1}
ROW = {"name": "teapot", "stock": 12}


class Shop:
    def __init__(self, ns, folder):
        self.ns = ns
        self.values = {} if local.has_real_node() else {"database.hostPath": folder}
        self.ingress = ns.cleanups.enter_context(traefik.running(ns.name, folder))
        # In two steps, or the API would wait out a crash loop's delays after initdb.
        self.deploy("install", **{"app.enabled": "false"})
        self.upgrade(build=1)  # With no value at all, Helm would keep those of the install.
        labels.wait_awake(ns, SIZES)
        eventually(self.product, ROW)

    def helm(self, *arguments):
        return helm(*arguments, f"--namespace={self.ns.name}").stdout

    def deploy(self, verb, **values):
        settings = [f"--set={name}={value}" for name, value in (self.values | values).items()]
        self.helm(verb, "shop", CHART, "--wait", f"--timeout={3 * TIMEOUT}s", *settings)

    def upgrade(self, **values):
        """Gives the line that its hook must have added to the history."""
        self.deploy("upgrade", **values)
        return f"migration {json.loads(self.helm('status', 'shop', '--output=json'))['version']}"

    def wait_rolled_out(self):
        """With or without kedahttp, kube-proxy leads to an API that has exited for a moment."""
        labels.wait_awake(self.ns, SIZES)
        # Nothing refuses a call to its address, so nginx would wait for a minute.
        eventually(lambda: all(self.get("/", TIMEOUT / 10).status == 200 for _ in range(20)))

    def apply(self):
        """The release's own manifests, with no conflict forced. Helm can change none afterwards."""
        options = ["--server-side", f"--namespace={self.ns.name}", "--filename=-"]
        kubectl("apply", *options, stdin=self.helm("get", "manifest", "shop"))

    def run_cron_job(self):
        """Has its controller start a Job, within a minute, which must succeed."""
        cron_job = self.ns.object("CronJob", "report")
        usual = cron_job.get()["spec"]["schedule"]
        cron_job.edit(schedule="* * * * *")
        started = eventually(lambda: cron_job.status()["lastScheduleTime"], timeout=60 + TIMEOUT)
        cron_job.edit(schedule=usual)

        def ends():
            jobs = [job for job in self.ns.list("Job") if "report" in job["metadata"]["name"]]
            return {c["type"] for job in jobs for c in job["status"].get("conditions", [])}

        eventually(lambda: ends() & {"Complete", "Failed"}, timeout=2 * TIMEOUT)
        assert "Failed" not in ends(), f"the Job of {started} failed"

    def host(self, service):
        return f"{service}.{self.ns.name}"

    def get(self, path, timeout=TIMEOUT):
        return fetch(self.ingress, path, host="shop.example", timeout=timeout)

    def product(self):
        return self.get("/").json()

    def history(self):
        return self.get("/history").json()

    @contextlib.contextmanager
    def visited(self):
        """Someone reads a page of nginx's own throughout the block, and is always answered."""
        over = threading.Event()

        def visit():
            response = self.get("/about")
            assert (response.status, response.text) == (200, "a shop\n"), response

        def go_on():
            while not over.wait(0.3):
                visit()

        visit()
        visits = background(go_on)
        try:
            yield
        finally:
            over.set()
        visits.result()
