"""kube-controller-manager, for the tests that need Kubernetes' own controllers at work."""

from webhook.sandbox.cluster import GO_SETTINGS, Cluster
from webhook.sandbox.processes import Command, Process
from webhook.sandbox.programs import tool


def start_controller_manager(cluster: Cluster, *flags: str) -> Process:
    """Each controller acts as its own service account in kube-system, as in a real cluster."""
    command: Command = [
        tool("kube-controller-manager", cluster.kubernetes),
        f"--kubeconfig={cluster.kubeconfig('kube-controller-manager')}",
        "--secure-port=0",
        "--leader-elect=false",
        "--use-service-account-credentials",
        f"--service-account-private-key-file={cluster.key_file}",
        f"--root-ca-file={cluster.ca_file}",
        f"--flex-volume-plugin-dir={cluster.folder / 'volume-plugins'}",
        "--kube-api-qps=200",
        "--kube-api-burst=400",
        *flags,
    ]
    process = cluster.run("kube-controller-manager", command, GO_SETTINGS)
    process.wait_until(lambda: cluster.admin.get("/api/v1/namespaces/default/serviceaccounts/default").ok)
    return process
