"""The fixtures that README.md describes."""

import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import labels, local, phases, real_node, services  # noqa: E402
from harness.api import Api  # noqa: E402
from harness.browser import browser  # noqa: E402, F401
from harness.namespace import Namespace  # noqa: E402
from harness.protocols import ProtocolApp  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")
    parser.addoption("--real-node", action="store_true", help="run the tests marked real_node")
    parser.addoption("--first-requests", type=int, help="how many wakes test_one_label.py makes")
    parser.addoption("--long-streams", action="store_true", help="test_scale_in.py's full size")
    parser.addoption("--kubeconfig", help="test this cluster instead of the local one")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if kubeconfig := config.getoption("--kubeconfig"):
        os.environ["KUBECONFIG"] = str(Path(kubeconfig).resolve())
    elif not local.inside():
        raise pytest.UsageError("run these tests with e2e/run, or pass --kubeconfig")
    if config.getoption("--real-node") != local.has_real_node():
        raise pytest.UsageError("--real-node must be given to both the cluster and the tests")
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="kedahttp-e2e-")
        config.add_cleanup(folder.cleanup)
        os.environ[phases.FOLDER_VARIABLE] = folder.name
        # The default is named after the user, and inside the cluster everyone is root.
        config.option.basetemp = config.option.basetemp or f"{folder.name}/tmp"
        config.pluginmanager.register(phases.Controller(config))
        if local.has_stand_in():
            config.pluginmanager.register(local.CrashCheck())
    config.pluginmanager.register(phases.Worker())


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session, exitstatus):
    if not hasattr(session.config, "workerinput") and exitstatus != pytest.ExitCode.INTERRUPTED:
        labels.uninstall()
        services.finish(Api())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not report.failed or call.when == "teardown" or not local.inside():
        return
    if local.has_real_node():
        report.sections += real_node.report()
        return
    fixtures = getattr(item, "funcargs", {})
    if "ns" in fixtures:
        report.sections += local.log_tails(fixtures["ns"].name)
    if {"kedahttp", "intercepting"} & set(item.fixturenames):
        report.sections += local.log_tails(services.SHARED_NAMESPACE)


@pytest.fixture(autouse=True)
def skip_unless_local(request):
    if request.node.get_closest_marker("local"):
        local.require()


@pytest.fixture(scope="session")
def api():
    return Api()


@pytest.fixture(scope="function" if local.has_real_node() else "session")
def manifests(api):
    if local.has_real_node():  # Each time, since a test may have removed it.
        real_node.install(api)
        return services.render(services.OVERLAY)
    return services.apply_manifests(api)


@pytest.fixture
def ns(api, manifests, request):
    namespace = Namespace.for_test(api, request.node.originalname)
    yield namespace
    namespace.clear()


@pytest.fixture
def kedahttp(api, manifests, request):
    if "install" not in request.fixturenames:
        services.run_shared_operator(api, True)
    return services.Installation(api, services.SHARED_NAMESPACE)


@pytest.fixture
def install(api, manifests, ns, request):
    services.run_shared_operator(api, False)
    exclusive = phases.phase_of(request.node) == phases.EXCLUSIVE
    return services.PrivateInstallation(ns, manifests, exclusive).add


@pytest.fixture
def intercepting(api, manifests, ns):
    yield labels.install(api)
    if ns.itself.exists():
        labels.unlabel(ns.itself)


@pytest.fixture
def warm(api, kedahttp):
    def create():
        namespace = Namespace.for_test(api, "warm")
        namespace.interceptor_route(namespace.app(replicas=1).wait_ready())
        return namespace.name

    namespace = Namespace(api, phases.once("warm", create))
    return services.WarmApp(kedahttp.interceptor, namespace)


@pytest.fixture
def protocols(api, kedahttp):
    return ProtocolApp.shared(api, kedahttp.interceptor)


@pytest.fixture
def api_server(request):
    local.require()
    yield local.ApiServer()
    local.ApiServer().restore()
