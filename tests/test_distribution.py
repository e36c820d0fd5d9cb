"""What `make dist` builds."""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import pytest
import yaml

from tests.support.kubelet import create_pod, kubelet
from tests.support.readme import first_policy, install_commands
from tests.support.writers import is_protected, new_namespace
from tools.harness import pod
from tools.harness.release import CHART, NAMESPACE, ROOT, Release
from webhook import __version__
from webhook.sandbox import tool, wait_for

WHEEL, PACKAGED_CHART = f"fieldkeeper-{__version__}-py3-none-any.whl", f"fieldkeeper-{__version__}.tgz"


def test_the_chart_and_its_image_have_the_package_s_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (__version__, __version__)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """Built in a copy of the checkout, which is then deleted. The copy has a leftover of an earlier build."""
    checkout, dist = tmp_path_factory.mktemp("source") / "checkout", tmp_path_factory.mktemp("user") / "dist"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__"))
    (checkout / "build/lib/webhook").mkdir(parents=True)
    (checkout / "build/lib/webhook/leftover.py").touch()
    this_environment = [f"VENV={sys.prefix}", f"--assume-old={sys.prefix}/.has-dist"]
    subprocess.run(["make", "dist", f"DIST={dist}", *this_environment], cwd=checkout, check=True)
    shutil.rmtree(checkout)
    return dist


@pytest.mark.extended
def test_the_wheel_holds_every_file_of_the_package_and_no_other(dist):
    assert {file.name for file in dist.iterdir()} == {WHEEL, PACKAGED_CHART}
    with zipfile.ZipFile(dist / WHEEL) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = [path for path in (ROOT / "webhook").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert packed == {str(path.relative_to(ROOT)) for path in files if not path.name.startswith(".")}


@pytest.mark.extended
def test_the_readme_s_commands_work_from_the_wheel_and_the_packaged_chart(dist, private_cluster, monkeypatch):
    """The sandbox's pods stand in for the image, and run the wheel's code. `make test-node` runs the image."""
    cluster, folder = private_cluster, dist.parent
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    path = os.pathsep.join(map(str, [folder / "venv/bin", tool("kubectl").parent, os.defpath]))
    env = os.environ | {"PATH": path, "KUBECONFIG": cluster.kubeconfig(), "KUBECACHEDIR": folder / "cache"}

    def sh(command, stdin=""):
        done = subprocess.run(command, shell=True, cwd=folder, env=env, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    commands = install_commands("registry.example.com")
    [pip], [helm] = ([line for line in commands if line.startswith(word)] for word in ("pip ", "helm "))
    sh(pip)
    assert sh("kubectl fieldkeeper --version").split()[-1] == __version__
    monkeypatch.setattr(pod, "COMMAND", [folder / "venv/bin/fieldkeeper"])

    # The sandbox's release has a namespace of its own, and no controller that would end a --wait.
    _, verb, _, chart, *options = [word for word in shlex.split(helm) if word != "--wait"]
    assert verb == "install"
    with closing(Release(cluster, folder / chart)) as release:
        release.install(*options)
        started, [running] = datetime.now(UTC).isoformat(), release.start(1)
        assert running.container["image"] == f"registry.example.com/fieldkeeper:{__version__}"
        tenant = new_namespace(cluster, "tenant")
        assert not is_protected(cluster, tenant)
        wait_for("the audit line", release.audit)

        with kubelet(cluster, "node", lambda *_: [(started, line) for line in running.process.output().splitlines()]):
            create_pod(cluster, NAMESPACE, "fieldkeeper-0", "node")
            assert "pipelines" in "".join(
                sh(line) for line in commands if line.startswith(("fieldkeeper ", "kubectl "))
            )

        sh("kubectl apply -f -", first_policy())
        wait_for("the README's policy", lambda: is_protected(cluster, tenant))
