"""What `fieldkeeper serve` was asked to do."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from webhook.policy.model import Policy
from webhook.reporting.audit import STANDARD_OUTPUT, Values


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    """The options of cluster mode."""

    kubeconfig: str | None
    context: str | None
    name: str
    service: tuple[str, int] | None
    url: str
    ca_file: Path | None
    """The CA of `tls_cert`. Without one, `tls_secret` holds both, and `tls_cert` is the file to copy them to."""
    tls_secret: str
    issue_certificates: bool
    certificate_lifetime: timedelta
    ca_lifetime: timedelta
    probe_interval: timedelta
    events: bool
    reports: bool
    report_interval: timedelta
    report_max_age: timedelta
    policy_config_map: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    policies: tuple[Policy, ...]
    """The policies that were read from files."""
    other_policies: tuple[Policy, ...] = ()
    """The policies from files other than the one that `watch.policy_config_map` holds."""
    chart_has_mistake: bool = False
    """Whether the file from `watch.policy_config_map` is left out of `policies`, because it could not be read."""
    bind: str
    ops_bind: str
    tls_cert: Path
    tls_key: Path
    client_ca: Path | None = None
    client_names: tuple[str, ...] = ()
    audit_log: str = STANDARD_OUTPUT
    audit_values: Values = "labels"
    control_plane: tuple[str, ...] = ()
    namespace: str = ""
    """The namespace that Fieldkeeper runs in."""
    watch: ClusterSettings | None = None
