"""A real `fieldkeeper serve` in front of the sandbox's API server."""

import http.client
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import yaml

from webhook.sandbox.cluster import Cluster
from webhook.sandbox.metrics import total
from webhook.sandbox.processes import Process, SandboxError, free_port, wait_for
from webhook.sandbox.registration import Manifest, register, unregister

COMMAND = (sys.executable, "-P", "-m", "webhook")  # -P: a webhook.py in the current folder is not ours


def policy(name: str, resources: str | Sequence[str] = "namespaces", **spec: Any) -> dict[str, Any]:
    """An OwnershipPolicy. A `match` in `spec` adds to `resources`."""
    match = {"resources": [resources] if isinstance(resources, str) else list(resources), **spec.pop("match", {})}
    return {
        "apiVersion": "fieldkeeper.dev/v1alpha1",
        "kind": "OwnershipPolicy",
        "metadata": {"name": name},
        "spec": {"match": match, **spec},
    }


class Fieldkeeper:
    """One replica. Its ports and files stay the same when it is stopped and started again."""

    process: Process

    def __init__(
        self,
        cluster: Cluster,
        policies: Sequence[Manifest],
        flags: Sequence[str] = (),
        audit_log: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.cluster = cluster
        self.flags = list(flags)
        self.env = env
        self.folder = Path(tempfile.mkdtemp(prefix="fieldkeeper-", dir=cluster.folder))
        self.policy_file = self.folder / "policies.yaml"
        self.audit_log = audit_log or self.folder / "audit.jsonl"
        self.port = free_port()
        self.ops_port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self._registered: list[Manifest] = []
        self._write(policies)

    def start(self) -> None:
        options = {
            "policy": self.policy_file,
            "bind": f"127.0.0.1:{self.port}",
            "ops-bind": f"127.0.0.1:{self.ops_port}",
            "tls-cert": self.cluster.cert_file,
            "tls-key": self.cluster.key_file,
            "audit-log": self.audit_log,
        }
        command = [*COMMAND, "serve", *(f"--{name}={value}" for name, value in options.items()), *self.flags]
        self.process = self.cluster.run(f"{self.folder.name}/fieldkeeper", command, self.env)
        self.process.wait_until(lambda: self.ops("/readyz")[0] == 200)

    def configurations(self, *flags: str, url: str | None = None) -> list[dict[str, Any]]:
        """What `fieldkeeper webhook-config` prints."""
        options = [f"--policy={self.policy_file}", f"--url={url or self.url}", f"--ca-file={self.cluster.ca_file}"]
        done = subprocess.run([*COMMAND, "webhook-config", *options, *flags], capture_output=True, text=True)
        if done.returncode:
            raise SandboxError(f"fieldkeeper webhook-config failed: {done.stderr.strip()}")
        return [document for document in yaml.safe_load_all(done.stdout) if document]

    def register(self, configurations: Sequence[Manifest] | None = None) -> None:
        """Returns once the API server calls this replica."""
        wanted = list(configurations or self.configurations())
        names = {(each["kind"], each["metadata"]["name"]) for each in wanted}
        stale = [each for each in self._registered if (each["kind"], each["metadata"]["name"]) not in names]
        self._registered = [*wanted, *stale]
        register(self.cluster, wanted)
        if stale:
            unregister(self.cluster, stale)

    def unregister(self) -> None:
        if self._registered:
            unregister(self.cluster, self._registered)
            self._registered = []

    def replace_policies(self, *policies: Manifest) -> None:
        """Restarts with other policies, and registers for those."""
        self.process.stop()
        self._write(policies)
        self.start()
        self.register()

    def audit(self, at_least: int = 0, **fields: Any) -> list[dict[str, Any]]:
        """The audit lines that have these fields. The log trails the answers, so say how many to wait for."""

        def read() -> list[dict[str, Any]]:
            whole_lines = self.audit_log.read_bytes().split(b"\n")[:-1] if self.audit_log.exists() else []
            return [line for line in map(json.loads, whole_lines) if fields.items() <= line.items()]

        wait_for(f"{at_least} audit lines with {fields}", lambda: len(read()) >= at_least, 30)
        return read()

    def ops(self, path: str) -> tuple[int, str]:
        """The status and text of a GET on the ops port."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.ops_port, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name: str, /, **labels: str) -> float:
        """The sum of the samples that have this name and these labels."""
        return total(self.ops("/metrics")[1], name, **labels)

    def _write(self, policies: Sequence[Manifest]) -> None:
        # Through JSON, so that a list used twice is written twice and not as a YAML alias.
        self.policy_file.write_text(yaml.safe_dump_all(json.loads(json.dumps(policies)), sort_keys=False))


@contextmanager
def serving(cluster: Cluster, *policies: Manifest, register: bool = True, **options: Any) -> Iterator[Fieldkeeper]:
    """Fieldkeeper, running and by default registered. `options` are those of the class."""
    keeper = Fieldkeeper(cluster, policies, **options)
    keeper.start()
    try:
        if register:
            keeper.register()
        yield keeper
    finally:
        keeper.process.kill()
        if cluster.api_server.running:
            keeper.unregister()
