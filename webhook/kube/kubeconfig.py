"""Reads kubeconfig files, and makes up for where the `kubernetes` package reads them otherwise than kubectl."""
# mypy: allow-untyped-calls

import base64
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException
from kubernetes.config.kube_config import FileOrData, KubeConfigLoader, KubeConfigMerger
from urllib3.util import parse_url

from webhook.errors import UserError
from webhook.kube.client import Object
from webhook.kube.plugin import CredentialPlugin
from webhook.text import did_you_mean


@dataclass
class Login:
    """Where the cluster is, and how to log in to it."""

    configuration: Configuration
    namespace: str
    user: Object = field(default_factory=dict)
    """The user's entry in the kubeconfig."""
    proxy_url: str = ""
    plugin: CredentialPlugin | None = None

    def authorization(self) -> str:
        """Returns the header's value, if there is one. Ask for each request, so that an expired token is renewed."""
        if self.plugin:
            token = self.plugin.credential().token
            return f"Bearer {token.strip()}" if token else ""
        return (self.configuration.get_api_key_with_prefix("BearerToken") or "").strip()


class _Loader(KubeConfigLoader):
    def _load_from_exec_plugin(self) -> None:
        """Leaves the plugin to CredentialPlugin."""


def has_settings(file: Path) -> bool:
    """kubectl passes over a file that is empty or has only comments, whereas the package refuses it."""
    try:
        return yaml.safe_load(file.read_bytes()) is not None
    except (OSError, yaml.YAMLError, ValueError) as error:
        raise _unusable(str(file), error) from error


def load_kubeconfig(files: list[Path], context: str | None) -> Login:
    """Merges the files. If the context's user has a credential plugin, this runs it."""
    names = os.pathsep.join(map(str, files))
    try:
        merger = KubeConfigMerger(names)
        chosen = _chosen_context(merger, context, names)
        # A refreshed OIDC token replaces the old one at the provider, so kubectl needs it written back.
        loader = _Loader(merger.config, chosen, config_base_path=None, config_persister=merger.save_changes)
        configuration = Configuration()
        loader.load_and_set(configuration)
        if not hasattr(loader, "host"):
            raise ConfigException("its cluster has no `server`")
        parse_url(loader.host)
        current = loader.current_context["context"]
        login = Login(configuration, str(current.get("namespace") or "default"))
        login.proxy_url = str(getattr(loader, "proxy", None) or "")
        entry = merger.config["users"].get_with_name(current.get("user"), safe=True) if current.get("user") else None
        if entry and entry["user"]:
            login.user = dict(entry["user"].value)
            # kubectl runs no plugin for a user who has a token, a password or a certificate too.
            if login.user.get("exec") and not (login.authorization() or configuration.cert_file):
                cluster = merger.config["clusters"].get_with_name(current["cluster"])["cluster"].value
                _log_in_by_plugin(login, Path(entry.path).absolute().parent, cluster, chosen)
        return login
    except (ConfigException, OSError, yaml.YAMLError, ValueError, AttributeError, KeyError, TypeError) as error:
        raise _unusable(names, error) from error


def _chosen_context(merger: KubeConfigMerger, context: str | None, names: str) -> str:
    """The package lets the last file choose the current context. For kubectl it is the first that has one."""
    currents = [file.get("current-context") for file in merger.config_files.values()]
    chosen: str = context or next(filter(None, currents), "")
    known = [entry["name"] for entry in merger.config.value["contexts"]]
    if chosen not in known:
        cause = f'has no context "{chosen}"' if chosen else "has no current context"
        fix = did_you_mean(chosen, known) or f"; pass --context with one of: {', '.join(known) or '(none)'}"
        raise UserError(f"the kubeconfig {names} {cause}{fix}")
    return chosen


def _log_in_by_plugin(login: Login, folder: Path, cluster: Object, context: str) -> None:
    configuration = login.configuration
    if configuration.ssl_ca_cert:
        authority = base64.b64encode(Path(configuration.ssl_ca_cert).read_bytes()).decode()
        cluster = cluster | {"certificate-authority-data": authority}
    login.plugin = CredentialPlugin(login.user["exec"], folder, cluster, context)
    credential = login.plugin.credential()
    if credential.client_certificate_data:
        configuration.cert_file = _private_file(credential.client_certificate_data)
        configuration.key_file = _private_file(credential.client_key_data)


def _private_file(text: str) -> str:
    """Python's TLS takes a client certificate only from a file. The package removes the file at exit."""
    return str(FileOrData({"text": text}, None, data_key_name="text", base64_file_content=False).as_file())


def _unusable(names: str, error: Exception) -> UserError:
    """Never quotes the file, as the errors of the YAML parser and of the package do: it holds credentials."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        cause = f"line {error.problem_mark.line + 1} is not valid YAML"
    elif isinstance(error, UnicodeDecodeError | yaml.reader.ReaderError):
        cause = "it is not UTF-8 text"
    elif isinstance(error, ConfigException | OSError):
        cause = re.sub(r" in \S*/\{.*", "", str(error), flags=re.DOTALL).rstrip(".")
    else:
        cause = "it is not laid out as a kubeconfig"
    return UserError(f"cannot use the kubeconfig {names}: {cause}; check it with `kubectl config view`")
