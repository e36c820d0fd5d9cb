"""The cluster that node.sh has started, as the tests see it from inside its namespaces."""

import base64
import json
import ssl
import subprocess
import sys
from pathlib import Path

import yaml

from webhook.sandbox import USERS, Client, wait_for

NAME = "fieldkeeper"
PORT = 6443
SELECTOR = f"app.kubernetes.io/name={NAME}"


class Node:
    """It has `admin` and `client` as a sandbox's Cluster does, so that the same writers work on it."""

    def __init__(self, folder):
        self.folder, self._clients = folder, {}
        [self.chart] = folder.glob("dist/*.tgz")
        self.released_chart = folder / "released/charts/fieldkeeper"
        [user] = yaml.safe_load((folder / "state/conf/admin.conf").read_text())["users"]
        identity = folder / "admin.pem"
        identity.write_bytes(
            b"".join(base64.b64decode(user["user"][f"client-{n}-data"]) for n in ("certificate", "key"))
        )
        context = self._tls()
        context.load_cert_chain(identity)
        self.admin = Client(PORT, context, {"User-Agent": "admin/v1"})
        for writer in "portal", "operator":
            self._add_writer(writer)

    def _tls(self):
        return ssl.create_default_context(cafile=self.folder / "state/pki/ca.crt")

    def _add_writer(self, writer):
        *_, namespace, name = USERS[writer][0].split(":")
        self.sh(f"kubectl create namespace {namespace} && kubectl -n {namespace} create serviceaccount {name}")
        self.sh(
            f"kubectl create clusterrolebinding {name} --clusterrole=cluster-admin --serviceaccount={namespace}:{name}"
        )
        request = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        token = self.admin.create(request, {"spec": {}}).check()["status"]["token"]
        headers = {"Authorization": f"Bearer {token}", "User-Agent": f"{writer}/v1"}
        self._clients[writer] = Client(PORT, self._tls(), headers)

    def client(self, writer):
        return self._clients[writer]

    def sh(self, command, code=0, stdin=""):
        """Runs a command outside the checkout, and returns its standard output."""
        script = f'PATH="$PATH:{Path(sys.executable).parent}"; {command}'
        done = subprocess.run(
            script, shell=True, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=400
        )
        print(f"$ {command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def restrict(self, namespace):
        """Makes a namespace that enforces the restricted Pod Security Standard."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}
        self.admin.patch(f"/api/v1/namespaces/{namespace}", manifest, "apply", fieldManager="admin").check()

    def helm_upgrade(self, values, chart=None, namespace=NAME, code=0):
        """Installs the chart if need be, and returns when Helm does."""
        self.restrict(namespace)
        values = json.dumps({"image": {"repository": "localhost/fieldkeeper"}} | values)
        command = (
            f"helm upgrade --install {NAME} {chart or self.chart} -n {namespace} --wait --reset-values --values - 2>&1"
        )
        return self.sh(command, code, values)

    def helm_values(self):
        """Those of the installed release, or None."""
        if self.sh(f"helm list --short -n {NAME}").strip():
            return json.loads(self.sh(f"helm get values {NAME} -n {NAME} -o json"))
        return None

    def remove(self):
        """Leaves the cluster as it was before the first install."""
        for release in json.loads(self.sh("helm list --all --all-namespaces -o json")):
            self.sh(f"helm uninstall {release['name']} -n {release['namespace']} --wait")
        self.sh("kubectl get crd -o name | xargs -r kubectl delete")
        wait_for("the pods to end", lambda: not self.pods(), 120)

    def pods(self):
        return self.admin.get("/api/v1/pods", labelSelector=SELECTOR).check()["items"]

    def wait_for_pods(self, instead_of=()):
        """Returns the two pods once they are ready, and all others have gone."""
        gone = {pod["metadata"]["name"] for pod in instead_of}

        def steady():
            pods = self.pods()
            ready = [
                pod
                for pod in pods
                if container_of(pod).get("ready")
                and pod["metadata"]["name"] not in gone
                and "deletionTimestamp" not in pod["metadata"]
            ]
            return pods if len(pods) == len(ready) == 2 else None

        return wait_for("two ready pods, and no other", steady, 180)

    def wait_until_reached(self):
        for pod in self.wait_for_pods():
            wait_for("the pod's probe", lambda pod=pod: "the API server reaches the webhook" in self.log(pod), 120)

    def log(self, pod):
        metadata = pod["metadata"]
        return str(self.admin.get(f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/log").body)

    def inside(self, pod, command, code=0):
        return self.sh(f"kubectl -n {pod['metadata']['namespace']} exec {pod['metadata']['name']} -- {command}", code)


def container_of(pod):
    return pod["status"].get("containerStatuses", [{}])[0]
