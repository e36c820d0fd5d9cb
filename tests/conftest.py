"""The sandbox as fixtures, for any test that needs a real API server."""

import inspect
import itertools
import re
import signal
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.support.command import run
from webhook.sandbox import control_plane, serving

pytest.register_assert_rewrite("tests.admission.stories.player", "tests.support.traffic")

NO_CONTROL_PLANE = Path(__file__).with_name("support") / "no-control-plane"

_numbers = itertools.count()


@pytest.fixture(scope="session")
def cluster():
    """One cluster for all tests. Use names of your own in it, and leave no webhook registered.

    It has no watch cache, so it never tries a write on an older copy first, and a test can count calls and lines.
    The other clusters keep theirs.
    """
    with control_plane(flags=["--watch-cache=false"]) as shared:
        yield shared


@pytest.fixture
def new_cluster():
    """Starts clusters for this test alone: `new_cluster(kubernetes=None, flags=())`."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(control_plane(*args, **options))


@pytest.fixture
def private_cluster(new_cluster):
    return new_cluster()


@pytest.fixture
def serve(request, new_cluster):  # new_cluster is named so that its clusters outlast the servers
    """Starts and registers Fieldkeeper until the test ends: `serve(*policies, on=the shared cluster, ...)`."""
    started = []
    with ExitStack() as stack:

        def start(*policies, on=None, register=True, patient=False, **options):
            """With `patient` the API server waits 30 s, so that a large write does not depend on the machine's load."""
            cluster = on or request.getfixturevalue("cluster")
            keeper = stack.enter_context(serving(cluster, *policies, register=False, **options))
            started.append(keeper)
            if register:  # as `serving` would, but with no Python to start for the command
                flags = [f"--policy={keeper.policy_file}", f"--url={keeper.url}", f"--ca-file={cluster.ca_file}"]
                configurations = list(filter(None, yaml.safe_load_all(run("webhook-config", *flags).stdout)))
                for webhook in (webhook for each in configurations for webhook in each["webhooks"] if patient):
                    webhook["timeoutSeconds"] = 30
                keeper.register(configurations)
            return keeper

        yield start
        for keeper in started:
            print(keeper.process.output())  # pytest shows it if the test failed


@pytest.fixture
def name(request):
    """A name for an object that no other test uses."""
    words = re.sub(r"[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))
    return f"{words[:40].strip('-')}-{next(_numbers)}"


@pytest.fixture
def namespace(cluster, name):
    """The name of a new namespace in the shared cluster."""
    cluster.admin.create("/api/v1/namespaces", {"metadata": {"name": name}}).check()
    return name


def pytest_configure(config):
    # A shell starts a background job with SIGINT ignored, which the commands that tests interrupt would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@cache
def _starts_a_control_plane(fixture):
    return "control_plane(" in inspect.getsource(fixture)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = itertools.chain(*item._fixtureinfo.name2fixturedefs.values())
        if any(_starts_a_control_plane(fixture.func) for fixture in fixtures):
            item.add_marker("sandbox")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Without the marker, a test's fixtures and child processes find only programs that refuse to start."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("sandbox"):
            patch.setenv("KUBEBUILDER_ASSETS", str(NO_CONTROL_PLANE))
        return (yield)
