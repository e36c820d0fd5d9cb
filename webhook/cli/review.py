"""`fieldkeeper review`."""

from typing import Any

import click

from webhook.cli.kube import kube_options
from webhook.cli.options import output_option
from webhook.commands.common.explain_view import show_explanation
from webhook.commands.common.kube import Kube
from webhook.commands.review.saved import (
    policies_for,
    review_objects,
    review_saved,
)
from webhook.inputs.times import parse_time


@click.command("review")
@click.argument("files", metavar="REVIEW | OLD NEW | --create NEW", nargs=-1, required=True)
@click.option(
    "--policy",
    "paths",
    metavar="PATH",
    multiple=True,
    help="Read the policies from this file or folder, not from the cluster.",
)
@click.option("--as", "user", metavar="USER", help="Who writes NEW: a user, or a service account as NAMESPACE/NAME.")
@click.option("--as-group", "groups", metavar="GROUP", multiple=True, help="A group of that user.")
@click.option("--field-manager", metavar="NAME", help="The field manager that the write names.")
@click.option("--create", is_flag=True, help="Judge the creation of NEW, with no OLD.")
@click.option("--apply", is_flag=True, help="Take NEW as a forced server-side apply, not as the whole new object.")
@click.option("--status", is_flag=True, help="Write NEW to /status.")
@click.option("--crd", metavar="FILE", help="The CRD of a custom resource, for its list keys.")
@click.option("--resource", metavar="PLURAL.GROUP", help="A custom resource's name, if its kind does not show it.")
@click.option("--validate", is_flag=True, help="Judge REVIEW as /validate does, not as /mutate.")
@click.option("--at", metavar="TIME", help="The time of the write, for removalGrace and `until`.")
@click.option(
    "--namespace-labels",
    metavar="KEY=VALUE",
    multiple=True,
    help="The labels of the object's namespace, for a namespaceSelector.",
)
@click.option(
    "--control-plane", metavar="USER", multiple=True, help="Count this user as control plane, as `serve` does."
)
@kube_options(namespace=False, many=False, impersonate=False)
@output_option
def command(
    files: tuple[str, ...],
    paths: tuple[str, ...],
    validate: bool,
    at: str | None,
    namespace_labels: tuple[str, ...],
    control_plane: tuple[str, ...],
    kube: Kube,
    output: str,
    **of_write: Any,
) -> None:
    """Explain, field by field, how one write is judged.

    Give a saved AdmissionReview, or the old and the new object with --as. A file may be "-". Nothing is written.

    \b
    Examples:
      kubectl get namespace team-a -o yaml --show-managed-fields > old.yaml
      fieldkeeper review --policy policies/ old.yaml new.yaml --as operators/pipelines
      fieldkeeper review --policy policies/ --create new.yaml --as tenants/deployer
    """
    is_saved = len(files) == 1 and not of_write["create"]
    if not is_saved and (len(files) != 2 - of_write["create"] or validate or not of_write["user"]):
        objects = "NEW alone" if of_write["create"] else "one AdmissionReview, or OLD and NEW"
        raise click.UsageError(f"give {objects} with --as USER and without --validate")
    if is_saved and any(of_write.values()):
        raise click.UsageError(
            "an AdmissionReview says who writes, and how; --as and its like go with OLD and NEW, or --create"
        )

    policies, labels = policies_for(paths, namespace_labels, control_plane, kube)
    moment = parse_time(at) if at else None
    if is_saved:
        explanation = review_saved(files[0], policies, labels, moment, validate)
    else:
        explanation = review_objects(files, policies, labels, moment, **of_write)
    show_explanation(explanation, output)
