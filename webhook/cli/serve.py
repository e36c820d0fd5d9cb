"""`fieldkeeper serve`. The Kubernetes client is loaded only with --watch, and then only in the worker."""

import dataclasses
import re
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from webhook.cli.options import webhook_url
from webhook.errors import UserError
from webhook.inputs.policies import check_policies, load_policies
from webhook.policy.parse.policy import parse_duration
from webhook.server.process import run
from webhook.server.settings import ClusterSettings, Settings
from webhook.tls.reload import certificate_file

_FILE = click.Path(dir_okay=False, path_type=Path)
_LONGEST = timedelta(days=36_500)


def _duration(least: int) -> Any:
    def convert(_context: click.Context, _option: click.Parameter, text: str) -> timedelta:
        try:
            seconds = parse_duration(text)
        except UserError as error:
            raise click.BadParameter(str(error)) from None
        if not least <= seconds <= _LONGEST.total_seconds():
            raise click.BadParameter(f"give at least {least}s, and at most 100 years")
        return timedelta(seconds=seconds)

    return {"metavar": "DURATION", "show_default": True, "callback": convert}


def _service(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([a-z0-9]([-a-z0-9]*[a-z0-9])?)(?::([0-9]{1,5}))?", text)
    if not found or not 0 < int(found[3] or 443) < 2**16:
        raise click.BadParameter("give the name of a Service in --namespace, and its port if that is not 443")
    return found[1], int(found[3] or 443)


@click.command("serve")
@click.option("--policy", "paths", metavar="PATH", multiple=True, help="A file or folder of policies. Repeatable.")
@click.option(
    "--bind", metavar="HOST:PORT", default=":8443", show_default=True, help="The address that takes reviews, over TLS."
)
@click.option(
    "--ops-bind", metavar="HOST:PORT", default=":8080", show_default=True, help="The address for probes and metrics."
)
@click.option("--tls-cert", type=_FILE, help="The certificate, in PEM. It is read again when it changes.")
@click.option("--tls-key", type=_FILE, help="The certificate's private key, in PEM.")
@click.option("--client-ca", type=_FILE, help="Take reviews only from clients with a certificate from this CA.")
@click.option(
    "--client-name",
    "client_names",
    metavar="NAME",
    multiple=True,
    help="With --client-ca, the client's certificate must have this name. Repeatable.",
)
@click.option("--audit-log", metavar="FILE", default="-", help="Where audit lines go.  [default: standard output]")
@click.option(
    "--audit-values",
    type=click.Choice(["labels", "all", "none"]),
    default="labels",
    show_default=True,
    help="Whose values are logged: those of labels and annotations, of all fields, or none.",
)
@click.option(
    "--control-plane",
    metavar="USER",
    multiple=True,
    help="Count this user, or service account NAMESPACE/NAME, as control plane. A glob. Repeatable.",
)
@click.option(
    "--namespace", metavar="NAME", default="", help="Fieldkeeper's own namespace, whose objects are never judged."
)
@click.option(
    "--watch", is_flag=True, help="Add the cluster's policies, and register the webhook. The options below go with it."
)
@click.option("--kubeconfig", metavar="FILE", help="The kubeconfig to use. In a pod, its service account is used.")
@click.option("--context", metavar="NAME", help="The kubeconfig's context to use.")
@click.option(
    "--name", default="fieldkeeper", show_default=True, help="The name of the webhook configurations and the Lease."
)
@click.option(
    "--service",
    metavar="NAME[:PORT]",
    callback=_service,
    help="The Service to register.  [default: the value of --name]",
)
@click.option("--url", default="", callback=webhook_url, help="The URL to register in place of a Service.")
@click.option(
    "--ca-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The CA of --tls-cert, to register."
)
@click.option("--tls-secret", metavar="NAME", default="", help="Take the certificate and CA from this Secret.")
@click.option("--issue-certificates", is_flag=True, help="Fill that Secret, and renew what it holds.")
@click.option(
    "--certificate-lifetime", default="2160h", help="How long an issued certificate is valid.", **_duration(least=15)
)
@click.option("--ca-lifetime", default="17520h", help="How long an issued CA is valid.", **_duration(least=30))
@click.option(
    "--probe-interval",
    default="30s",
    help="How often a pod proves that the API server reaches it.",
    **_duration(least=1),
)
@click.option("--events/--no-events", default=True, help="Put Events on objects whose writes are stopped.")
@click.option("--reports/--no-reports", default=True, help="Keep a history in OwnershipReport resources.")
@click.option("--report-interval", default="15s", help="How often a report is updated.", **_duration(least=1))
@click.option("--report-max-age", default="720h", help="How long a report keeps a row.", **_duration(least=60))
@click.option(
    "--policy-config-map",
    metavar="NAME",
    default="",
    help="The first --policy is this ConfigMap's policies.yaml. Follow its changes.",
)
def command(paths: tuple[str, ...], **options: Any) -> None:
    """Run the webhook.

    \b
    Examples:
      fieldkeeper serve --policy policies/ --tls-cert tls.crt --tls-key tls.key
      fieldkeeper serve --watch --url https://10.0.0.5:8443 --tls-secret fieldkeeper-tls --issue-certificates
    """
    watch = _cluster_settings(options)
    if not paths and not watch:
        raise click.UsageError("give --policy, or --watch")
    options |= _policy_settings(paths, watch)
    if options["client_names"] and not options["client_ca"]:
        raise click.UsageError("--client-name needs --client-ca")
    with ExitStack() as stack:
        if watch and watch.tls_secret:
            options["tls_cert"] = options["tls_key"] = stack.enter_context(certificate_file())
        if not options["tls_cert"] or not options["tls_key"]:
            raise click.UsageError("give --tls-cert and --tls-key: the API server calls webhooks over TLS only")
        run(Settings(watch=watch, **options))


def _policy_settings(paths: tuple[str, ...], watch: ClusterSettings | None) -> dict[str, Any]:
    """A mistake in the chart's policies does not end the command, since the cluster has their last good version."""
    has_chart = bool(watch and watch.policy_config_map)
    others = tuple(load_policies(paths[1:] if has_chart else paths, watching=bool(watch), required=not watch))
    if not has_chart:
        return {"policies": others, "other_policies": others}
    if check_policies(paths[:1], watching=True, required=False).errors:
        return {"policies": others, "other_policies": others, "chart_has_mistake": True}
    return {"policies": tuple(load_policies(paths, watching=True, required=False)), "other_policies": others}


def _cluster_settings(options: dict[str, Any]) -> ClusterSettings | None:
    """Checks the options of cluster mode, and takes them out of `options`. None without --watch."""
    chosen = {field.name: options.pop(field.name) for field in dataclasses.fields(ClusterSettings)}
    if not options.pop("watch"):
        context = click.get_current_context()
        for option in context.command.params:
            if option.name in chosen and context.get_parameter_source(option.name) is not ParameterSource.DEFAULT:
                raise click.UsageError(f"{'/'.join((*option.opts, *option.secondary_opts))} needs --watch")
        return None
    if chosen["service"] and chosen["url"]:
        raise click.UsageError("give --service or --url, not both")
    files = [options["tls_cert"], options["tls_key"], chosen["ca_file"]]
    if any(files) if chosen["tls_secret"] else not all(files):
        raise click.UsageError("--watch needs either --tls-secret, or all of --tls-cert, --tls-key and --ca-file")
    if chosen["issue_certificates"] and not chosen["tls_secret"]:
        raise click.UsageError("--issue-certificates needs --tls-secret, through which replicas share them")
    if not chosen["url"]:
        chosen["service"] = chosen["service"] or (chosen["name"], 443)
    return ClusterSettings(**chosen)
