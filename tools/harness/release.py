"""A real Helm release on the sandbox. Its pods are processes, and its Service is a relay on the ClusterIP."""

import json
import os
import random
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tools.harness.pod import Pod
from tools.harness.relay import Address, Relay
from webhook.sandbox.cluster import Cluster
from webhook.sandbox.processes import SandboxError, free_port, wait_for
from webhook.sandbox.programs import tool
from webhook.sandbox.registration import settle

ROOT = Path(__file__).parents[2]
"""Of a checkout. The chart is no part of the Python package."""
CHART = ROOT / "charts" / "fieldkeeper"
HELM_4 = "4.2.0"
NAME = "fieldkeeper"
NAMESPACE = "platform"
MUTATING, VALIDATING = CONFIGURATIONS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/{NAME}" for kind in ("mutating", "validating")
]
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
POLICIES = "/apis/fieldkeeper.dev/v1alpha1/ownershippolicies"
REPORTS = "/apis/fieldkeeper.dev/v1alpha1/ownershipreports"
CLUSTER_REPORTS = "/apis/fieldkeeper.dev/v1alpha1/clusterownershipreports"
SECRETS = f"/api/v1/namespaces/{NAMESPACE}/secrets"


class Release:
    def __init__(self, cluster: Cluster, chart: Path = CHART, helm: str | None = None) -> None:
        if not chart.exists():
            raise SandboxError(
                f"there is no chart at {chart}: the Python package does not include it, "
                "so run from a checkout, or give Release the path of a chart"
            )
        self.cluster = cluster
        self.admin = cluster.admin
        self.chart = chart
        self.helm_version = helm
        self.pods: list[Pod] = []
        self.endpoints: list[Pod] = []
        self.service: Relay | None = None
        # Pods share this machine, so each binds its own loopback address, and no port needs root.
        self.values = {
            "bindAddress": "$(POD_IP)",
            "port": free_port(),
            "opsPort": free_port(),
            "service": {"port": free_port()},
            "probeInterval": "2s",
            "reports": {"interval": "1s"},
        }

    def helm(
        self, *arguments: str | Path, check: bool = True, namespace: str = NAMESPACE
    ) -> subprocess.CompletedProcess[str]:
        home = {f"HELM_{kind}_HOME": str(self.cluster.folder / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
        env = {**os.environ, **home, "KUBECONFIG": str(self.cluster.kubeconfig())}
        command = [tool("helm", self.helm_version), *arguments, "--namespace", namespace]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=180)
        if check and done.returncode:
            raise SandboxError(f"helm {arguments[0]} failed: {done.stderr.strip()}")
        return done

    def install(self, *options: str | Path, **values: Any) -> str:
        """`helm install`, or `helm upgrade` once installed. No pod is started or replaced. Returns Helm's output."""
        file = self.cluster.folder / "values.json"
        file.write_text(json.dumps(self.values | values))
        verb = ["upgrade"] if self.service else ["install", "--create-namespace"]
        done = self.helm(*verb, NAME, self.chart, "--values", file, *options)
        if not self.service:
            spec = self.admin.get(f"/api/v1/namespaces/{NAMESPACE}/services/{NAME}").check()["spec"]
            port = spec["ports"][0]
            self.service = Relay((spec["clusterIP"], port["port"]), lambda: self._endpoint(port["targetPort"]))
        wait_for("the CRD", lambda: self.admin.get(POLICIES).ok)
        return done.stdout

    def _endpoint(self, port: str) -> Address | None:
        if pods := list(self.endpoints):
            pod = random.choice(pods)
            return pod.ip, pod.ports[port]
        return None

    def launch(self, kubeconfig: Path | None = None) -> Pod:
        """Starts a pod, and does not wait for it."""
        self.pods.append(Pod(self.cluster, NAMESPACE, NAME, kubeconfig))
        return self.pods[-1]

    def start(self, count: int = 2) -> list[Pod]:
        """Starts pods together, and returns once they are endpoints and the API server reaches them."""
        pods = [self.launch() for _ in range(count)]
        for pod in pods:
            pod.process.wait_until(pod.ready)
            self.endpoints.append(pod)
        for pod in pods:
            pod.process.wait_until(pod.at_work)
        settle(self.cluster)
        return pods

    def stop(self, pod: Pod) -> None:
        """As a pod's deletion does: it stops being an endpoint before it gets SIGTERM."""
        with suppress(ValueError):
            self.endpoints.remove(pod)
        pod.process.stop()

    def roll(self) -> list[Pod]:
        old = list(self.endpoints)
        new = self.start(len(old))
        for pod in old:
            self.stop(pod)
        return new

    def kill_all(self) -> None:
        self.endpoints.clear()
        for pod in self.pods:
            pod.process.kill()

    def close(self) -> None:
        self.kill_all()
        if self.service:
            self.service.close()
            self.service = None

    def remove_crds(self) -> None:
        """Those that an uninstall keeps."""
        ours = {"labelSelector": "app.kubernetes.io/name=fieldkeeper"}
        # One by one: deleting the collection would leave their resources in etcd.
        for each in self.admin.get(CRDS, **ours).check()["items"]:
            self.admin.delete(f"{CRDS}/{each['metadata']['name']}").check()
        wait_for("the CRDs to go", lambda: not self.admin.get(CRDS, **ours).check()["items"])

    def reports(self, namespace: str) -> str:
        """The path of a namespace's OwnershipReports."""
        return f"/apis/fieldkeeper.dev/v1alpha1/namespaces/{namespace}/ownershipreports"

    def audit(self, **fields: Any) -> list[dict[str, Any]]:
        return [line for pod in self.pods for line in pod.audit() if fields.items() <= line.items()]

    def webhooks(self, path: str = MUTATING) -> list[dict[str, Any]]:
        """The webhooks that the policies need, without the probe's."""
        webhooks = self.admin.get(path).check().get("webhooks", [])
        return [webhook for webhook in webhooks if not webhook["name"].startswith("probe.")]

    def covered(self) -> set[str]:
        return {name for webhook in self.webhooks() for rule in webhook["rules"] for name in rule["resources"]}

    def apply(self, manifest: Mapping[str, Any]) -> Any:
        path = f"{POLICIES}/{manifest['metadata']['name']}"
        return self.admin.patch(path, manifest, "apply", fieldManager="team", force="true").check()

    def condition(self, name: str, reason: str = "InForce") -> dict[str, Any]:
        """Waits until the policy's status has this reason for its newest generation, and returns the condition."""

        def reached() -> dict[str, Any] | None:
            live = self.admin.get(f"{POLICIES}/{name}").check()
            if live.get("status", {}).get("observedGeneration") != live["metadata"]["generation"]:
                return None
            return next((each for each in live["status"]["conditions"] if each["reason"] == reason), None)

        return wait_for(f"policy {name} to be {reason}", reached)
