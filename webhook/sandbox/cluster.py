"""A real etcd and kube-apiserver on loopback, and the users who write to them."""

import json
import secrets
import ssl
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from webhook.sandbox.certificates import write_certificates
from webhook.sandbox.client import Client
from webhook.sandbox.metrics import total
from webhook.sandbox.processes import Command, Process, SandboxError, free_port, scratch_folder, wait_for
from webhook.sandbox.programs import tool

# Short name: user name and groups. All may do anything. The short name is the User-Agent, hence the field manager.
USERS = {
    "admin": ("admin", "system:masters"),
    "alice": ("alice", "writers,on-call"),
    "bob": ("bob", "writers"),
    "portal": ("system:serviceaccount:self-service:portal-api", "writers"),
    "operator": ("system:serviceaccount:operators:pipelines", "writers"),
    "rival": ("system:serviceaccount:operators:mesh", "writers"),
    "gitops": ("system:serviceaccount:delivery:agent", "writers"),
    "hpa": ("system:serviceaccount:kube-system:horizontal-pod-autoscaler", "writers"),
    "velero": ("system:serviceaccount:velero:velero", "writers"),
    "kube-controller-manager": ("system:kube-controller-manager", "writers"),
}

GO_SETTINGS = {"GOGC": "400"}  # with fewer garbage collections, a start takes less CPU and about 100 MiB more


class Cluster:
    """Made by `control_plane`. `cert_file` and `key_file`, signed by `ca_file`, suit any server on 127.0.0.1."""

    def __init__(self, folder: Path, stack: ExitStack, kubernetes: str | None, flags: Sequence[str]) -> None:
        self.folder = folder
        self.port = free_port()
        self.flags = list(flags)
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file = folder / "ca.crt"
        self.cert_file = folder / "tls.crt"
        self.key_file = folder / "tls.key"
        self._stack = stack
        self.kubernetes = kubernetes
        self._store = f"http://127.0.0.1:{free_port()}"
        self._tokens = {name: secrets.token_hex(16) for name in USERS}
        self._clients: dict[tuple[str, str], Client] = {}
        write_certificates(self.ca_file, self.cert_file, self.key_file)
        self.tls = ssl.create_default_context(cafile=self.ca_file)
        self.admin = self.client("admin")

    def start(self) -> None:
        etcd = tool("etcd")
        tool("kube-apiserver", self.kubernetes)  # any install comes before anything runs
        (self.folder / "tokens.csv").write_text(
            "".join(f'{self._tokens[name]},{user},{name},"{groups}"\n' for name, (user, groups) in USERS.items())
        )
        command: Command = [
            etcd,
            f"--data-dir={self.folder / 'etcd'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self._store}",
            f"--advertise-client-urls={self._store}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        ]
        self.etcd = self.run("etcd", command, GO_SETTINGS | {"ETCD_UNSUPPORTED_ARCH": "arm64"})  # for etcd 3.4 on Arm
        self.etcd.wait_until(lambda: "ready to serve client requests" in self.etcd.output())
        self.start_api_server()
        self.grant("cluster-admin", {"kind": "Group", "name": "writers"})
        wait_for("the default namespace", lambda: self.admin.get("/api/v1/namespaces/default").ok)
        wait_for("the writers' rights", lambda: self.client("alice").get("/api/v1/namespaces/default").ok)

    def run(self, name: str, command: Command, env: Mapping[str, str] | None = None) -> Process:
        """Starts a program that ends with the cluster, if not before. It logs to NAME.log in the folder."""
        return self._stack.enter_context(Process(command, self.folder / f"{name}.log", env))

    def start_api_server(self) -> None:
        command: Command = [
            tool("kube-apiserver", self.kubernetes),
            f"--etcd-servers={self._store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            # ClusterIPs are loopback addresses, so a local process can stand behind a real Service.
            "--service-cluster-ip-range=127.0.9.0/24",
            f"--tls-cert-file={self.cert_file}",
            f"--tls-private-key-file={self.key_file}",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--service-account-key-file={self.key_file}",
            f"--service-account-signing-key-file={self.key_file}",
            "--service-account-issuer=sandbox",
            *self.flags,
        ]
        # Go skips a proxy for loopback addresses, but not for the name of a Service.
        self.api_server = self.run("kube-apiserver", command, GO_SETTINGS | {"NO_PROXY": "*"})
        self.api_server.wait_until(lambda: self.admin.get("/readyz").ok)

    def restart_api_server(self) -> None:
        """Kills it, and starts it again on the same port and data, with `flags` as they are now."""
        self.api_server.kill()
        self.start_api_server()

    def client(self, user: str = "admin", agent: str | None = None) -> Client:
        """`user` is a key of USERS, or what `service_account` returned. `agent` is the default field manager."""
        key = user, agent or user.rpartition("/")[2]
        if key not in self._clients:
            headers = {"Authorization": f"Bearer {self._tokens[user]}", "User-Agent": f"{key[1]}/v1"}
            self._clients[key] = Client(self.port, self.tls, headers)
            self._stack.callback(self._clients[key].close)
        return self._clients[key]

    def service_account(self, account: str, cluster_role: str | None = None) -> str:
        """Makes "namespace/name" a user, with a real token. What does not exist yet is created."""
        namespace, name = account.split("/")
        accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        self._ensure("/api/v1/namespaces", {"metadata": {"name": namespace}})
        self._ensure(accounts, {"metadata": {"name": name}})
        if cluster_role:
            self.grant(cluster_role, {"kind": "ServiceAccount", "namespace": namespace, "name": name})
        request = {"spec": {"expirationSeconds": 30 * 24 * 3600}}
        token = self._tokens[account] = self.admin.create(f"{accounts}/{name}/token", request).check()["status"][
            "token"
        ]
        for (user, _), client in self._clients.items():
            if user == account:
                client.headers["Authorization"] = f"Bearer {token}"
        return account

    def grant(self, cluster_role: str, subject: Mapping[str, str]) -> None:
        binding = {
            "metadata": {"name": ":".join(["sandbox", cluster_role, *subject.values()])},
            "roleRef": {"kind": "ClusterRole", "name": cluster_role},
            "subjects": [subject],
        }
        self._ensure("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)

    def kubeconfig(self, *users: str) -> Path:
        """A kubeconfig with a context for each user (by default admin), of which the first is current."""
        users = users or ("admin",)
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [
                {"name": "sandbox", "cluster": {"server": self.url, "certificate-authority": str(self.ca_file)}}
            ],
            "users": [{"name": user, "user": {"token": self._tokens[user]}} for user in users],
            "contexts": [{"name": user, "context": {"cluster": "sandbox", "user": user}} for user in users],
            "current-context": users[0],
        }
        path = self.folder / f"{quote('-'.join(users).replace('/', '.'))}.kubeconfig"
        draft = path.with_suffix(f".{secrets.token_hex(4)}")  # a running program may be reading the last one
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(config, indent=2))
        return draft.replace(path)

    def kubectl(
        self, *arguments: str | Path, user: str = "admin", stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        options = [f"--kubeconfig={self.kubeconfig(user)}", f"--cache-dir={self.folder / 'kubectl-cache'}"]
        command = [tool("kubectl", self.kubernetes), *options, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        if check and done.returncode:
            raise SandboxError(f"kubectl {' '.join(map(str, arguments))} failed: {done.stderr.strip()}")
        return done

    def metric(self, name: str, /, **labels: str) -> float:
        """The sum of the API server's samples that have this name and these labels."""
        return total(self.admin.get("/metrics").check(), name, **labels)

    def _ensure(self, collection: str, manifest: Mapping[str, Any]) -> None:
        reply = self.admin.create(collection, manifest)
        if reply.code != 409:
            reply.check()


@contextmanager
def control_plane(kubernetes: str | None = None, flags: Sequence[str] = ()) -> Iterator[Cluster]:
    """A new, empty cluster. `kubernetes` is a version, and `flags` go to kube-apiserver."""
    with ExitStack() as stack:
        cluster = Cluster(stack.enter_context(scratch_folder()), stack, kubernetes, flags)
        cluster.start()
        yield cluster
