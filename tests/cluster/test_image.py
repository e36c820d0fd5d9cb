"""Builds the Dockerfile with no engine and no image registry, and runs the chart's pod from it."""

import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.writers import RULES, is_protected, new_namespace
from tools.harness.pod import Pod
from tools.harness.release import NAME, NAMESPACE, ROOT
from webhook import __version__
from webhook.sandbox import settle
from webhook.sandbox.programs import cache_folder

pytestmark = [
    pytest.mark.extended,
    pytest.mark.skipif(
        os.geteuid() != 0 or not all(map(shutil.which, ("buildah", "debootstrap"))),
        reason="needs root, buildah and debootstrap",
    ),
]
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


def base_folder():
    folder = cache_folder() / "debian-bookworm"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            packages = "--include=python3,python3-venv,ca-certificates"
            subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", f"{staging}/root"], check=True)
            Path(staging, "root").rename(folder)
    return folder


class Image:
    def __init__(self, folder):
        self.command = ["buildah", "--storage-driver=vfs", f"--root={folder}/images", f"--runroot={folder}/run"]
        base = self.buildah("from", "scratch")
        self.buildah("add", base, base_folder(), "/")
        # So that pip in the build finds its index as pip here does.
        self.buildah("add", base, ssl.get_default_verify_paths().cafile or BUNDLE, BUNDLE)
        if index := os.environ.get("PIP_INDEX_URL"):
            self.buildah("config", f"--env=PIP_INDEX_URL={index}", base)
        self.buildah("commit", "--rm", base, "localhost/base")
        options = ["--isolation=chroot", "--pull-never", "--build-arg=BASE_IMAGE=localhost/base"]
        settings = [f"ENGINE={shlex.join(self.command)}", "IMAGE=localhost/fieldkeeper", f"ARGS={shlex.join(options)}"]
        subprocess.run(["make", "image", *settings], cwd=ROOT, check=True)
        name = f"localhost/fieldkeeper:{__version__}"
        self.config = json.loads(self.buildah("inspect", "--type=image", name))["OCIv1"]["config"]
        self.container = self.buildah("from", "--pull-never", name)
        self.files = Path(self.buildah("mount", self.container))

    def buildah(self, *arguments):
        return subprocess.run([*self.command, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class ContainerPod(Pod):
    """As the kubelet starts one: the arguments as they are, real mounts, and the service account's files."""

    def __init__(self, cluster, image, options):
        self._image, self._options = image, options
        super().__init__(cluster, NAMESPACE, NAME)

    def _run(self, kubeconfig):
        account = self.root / "account"
        account.mkdir()
        (account / "token").write_text(json.loads(kubeconfig.read_text())["users"][0]["user"]["token"])
        (account / "namespace").write_text(NAMESPACE)
        (account / "ca.crt").write_bytes(self.cluster.ca_file.read_bytes())
        self.mounts["/tmp"].chmod(0o1777)
        # Not by way of /var/run: that is an absolute link, which buildah would follow out of the image.
        mounts = self.mounts | {"/run/secrets/kubernetes.io/serviceaccount": account}
        env = self.env | {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": self.cluster.port}
        command = [
            *(*self._image.command, "run", "--isolation=chroot", *self._options),
            *(f"--volume={folder}:{path}" for path, folder in mounts.items()),
            *(f"--env={name}={value}" for name, value in env.items()),
            *(self._image.container, "--", *self._image.config["Entrypoint"], *self.arguments),
        ]
        return self.cluster.run(f"{self.root.name}/pod", command)


@pytest.fixture(scope="module")
def image():
    with tempfile.TemporaryDirectory() as folder:
        yield Image(folder)


def test_the_image_has_the_pinned_dependencies_and_no_extra(image):
    def pins(pairs):
        return {re.sub(r"[._]", "-", name.lower()): version for name, version in pairs}

    folders = image.files.glob("opt/*/lib/*/site-packages/*.dist-info")
    installed = pins(each.stem.split("-") for each in folders if not each.name.startswith("fieldkeeper-"))
    assert installed.items() <= pins(re.findall(r"(?m)^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text())).items()
    assert "gunicorn" in installed
    assert list(image.files.glob(f"opt/*/lib/*/site-packages/fieldkeeper-{__version__}.dist-info"))
    assert not installed.keys() & {"py-rattler", "pytest"}


@pytest.mark.parametrize(
    ("options", "user"), [([], 65532), (["--user=1000680000:0"], 1000680000)], ids=["own", "openshift"]
)
def test_the_image_serves_reviews_as_a_non_root_user_and_writes_only_to_tmp(release, image, name, options, user):
    release.install(defaultPolicy={"action": "Strip", "rules": RULES})
    pod = ContainerPod(release.cluster, image, options)
    release.pods.append(pod)
    release.endpoints.append(pod)
    launcher = psutil.Process(pod.process.pid)
    try:
        pod.process.wait_until(pod.at_work)
        settle(release.cluster)
        assert is_protected(release.cluster, new_namespace(release.cluster, name))
        servers = [each for each in launcher.children(recursive=True) if "python" in each.exe()]
        assert [set(each.uids()) for each in servers] == [{user}, {user}]
    finally:
        # buildah gives them a session of their own, which the end of the pod's process group would not reach.
        for child in launcher.children(recursive=True) if pod.process.running else ():
            with suppress(psutil.NoSuchProcess):
                child.kill()
    assert [path for path in image.files.rglob("*") if path.lstat().st_uid == user] == []
