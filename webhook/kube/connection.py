"""Finds the cluster as kubectl does: --kubeconfig, $KUBECONFIG, ~/.kube/config, then the pod's service account."""
# mypy: allow-untyped-calls

import os
from pathlib import Path

from kubernetes.client import Configuration
from kubernetes.config import ConfigException
from kubernetes.config.incluster_config import SERVICE_TOKEN_FILENAME, InClusterConfigLoader

from webhook.errors import UserError
from webhook.kube.client import KubeClient
from webhook.kube.impersonation import NOBODY, Impersonation
from webhook.kube.kubeconfig import Login, has_settings, load_kubeconfig
from webhook.kube.transport import open_pool

SERVICE_ACCOUNT = Path(SERVICE_TOKEN_FILENAME).parent


def connect(
    kubeconfig: str | None = None, context: str | None = None, timeout: float = 60, acting_as: Impersonation = NOBODY
) -> KubeClient:
    """Reads the credentials. No request is made yet."""
    wanted = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    found = [path for name in wanted.split(os.pathsep) if (path := Path(name).expanduser()).is_file()]
    if files := list(filter(has_settings, found)):
        login = load_kubeconfig(files, context)
    elif not kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
        login = _load_service_account()
    else:
        cause = f"the kubeconfig {wanted} is empty" if found else f"there is no kubeconfig at {wanted}"
        raise UserError(f"{cause}; name one with --kubeconfig or $KUBECONFIG")
    impersonation = acting_as.over(login.user).headers()

    def credentials() -> list[tuple[str, str]]:
        authorization = login.authorization()
        return [("Authorization", authorization), *impersonation] if authorization else impersonation

    pool, proxy = open_pool(login.configuration, login.proxy_url)
    return KubeClient(login.configuration.host, pool, credentials, login.namespace, timeout, proxy)


def _load_service_account() -> Login:
    configuration = Configuration()
    try:
        loader = InClusterConfigLoader(str(SERVICE_ACCOUNT / "token"), str(SERVICE_ACCOUNT / "ca.crt"))
        loader.load_and_set(configuration)
        return Login(configuration, (SERVICE_ACCOUNT / "namespace").read_text().strip())
    except (ConfigException, OSError) as error:
        raise UserError(
            f"cannot use the pod's service account: {str(error).rstrip('.')}; "
            "set automountServiceAccountToken, or pass --kubeconfig"
        ) from error
