"""A stand-in for the kubelet, which the sandbox does not have."""

import http.client
import itertools
import json
import re
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from webhook.sandbox.cluster import Cluster
from webhook.sandbox.fieldkeeper import COMMAND
from webhook.sandbox.metrics import total
from webhook.sandbox.processes import Process

_numbers = itertools.count(1)


class Pod:
    """A live Deployment's container, as a process: its arguments, environment, volumes and service account."""

    def __init__(self, cluster: Cluster, namespace: str, deployment: str, kubeconfig: Path | None = None) -> None:
        self.cluster = cluster
        self.namespace = namespace
        self.ip = f"127.0.10.{next(_numbers) % 250 + 1}"
        self.root = Path(tempfile.mkdtemp(prefix="pod-", dir=cluster.folder))
        live = cluster.admin.get(f"/apis/apps/v1/namespaces/{namespace}/deployments/{deployment}").check()
        spec = live["spec"]["template"]["spec"]
        [self.container] = spec["containers"]
        self.ports: dict[str, int] = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        fields = {"metadata.namespace": namespace, "status.podIP": self.ip}
        self.env: dict[str, str] = {
            each["name"]: each["value"] if "value" in each else fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
            for each in self.container["env"]
        }
        self.arguments = [re.sub(r"\$\((\w+)\)", lambda name: self.env[name[1]], arg) for arg in self.container["args"]]
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        self.mounts = {each["mountPath"]: self._fill(volumes[each["name"]]) for each in self.container["volumeMounts"]}
        self.account = cluster.service_account(f"{namespace}/{spec['serviceAccountName']}")
        self.process = self._run(kubeconfig or cluster.kubeconfig(self.account))

    def _fill(self, volume: Mapping[str, Any]) -> Path:
        folder = self.root / str(volume["name"])
        folder.mkdir()
        if source := volume.get("configMap"):
            live = self.cluster.admin.get(f"/api/v1/namespaces/{self.namespace}/configmaps/{source['name']}").check()
            for key, text in live["data"].items():
                (folder / key).write_text(text)
        return folder

    def _run(self, kubeconfig: Path) -> Process:
        """With no mounts of its own, the process is told where its volumes are, and gets its token in a kubeconfig."""
        mounted = re.compile(f"(?<==)({'|'.join(map(re.escape, self.mounts))})(?=/)")
        arguments = [mounted.sub(lambda path: str(self.mounts[path[0]]), argument) for argument in self.arguments]
        env = self.env | {"KUBECONFIG": str(kubeconfig), "TMPDIR": str(self.mounts["/tmp"])}
        return self.cluster.run(f"{self.root.name}/pod", [*COMMAND, *arguments], env)

    def get(self, path: str, port: str = "ops") -> tuple[int, str]:
        with closing(http.client.HTTPConnection(self.ip, self.ports[port], timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def passes(self, probe: str) -> bool:
        request = self.container[probe]["httpGet"]
        return self.get(request["path"], request["port"])[0] == 200

    def ready(self) -> bool:
        return self.passes("readinessProbe")

    def at_work(self) -> bool:
        """Whether it has checked the registration and, unless that is paused, been reached through it."""
        page = self.get("/metrics")[1]
        registered, reachable, paused = (total(page, f"fieldkeeper_{n}") for n in ("registered", "reachable", "paused"))
        return bool(registered and (reachable or paused))

    def metric(self, name: str, /, **labels: str) -> float:
        return total(self.get("/metrics")[1], name, **labels)

    def audit(self) -> list[dict[str, Any]]:
        whole_lines = self.process.output().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith("{") and '"decision"' in line]

    def wait_for_log(self, text: str) -> None:
        self.process.wait_until(lambda: text in self.process.output())
