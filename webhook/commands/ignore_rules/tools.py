"""What each GitOps tool is called in a cluster, what it can say, and how its settings are laid out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from webhook.commands.ignore_rules.aims import Aim, label_selector
from webhook.commands.ignore_rules.paths import InexpressibleError, jq_path, pointer
from webhook.commands.ignore_rules.refusals import Refusals
from webhook.fields.globs import regex
from webhook.fields.patterns import Pattern
from webhook.ownership.managers import MANIFEST_TOOLS

Rules = Mapping[Aim, Sequence[Pattern]]


class Tool(ABC):
    title: str
    accounts: tuple[str, ...]
    """The service accounts that a default install may write as, each as namespace/name."""
    managers: tuple[str, ...]
    mark: str
    """The label or annotation that it puts on what it deploys."""
    advice: tuple[str, ...]
    """Where the settings go, and what they do not do."""

    def spell(self, pattern: Pattern) -> str:
        """Raises InexpressibleError, as `check` does."""
        return pointer(pattern)

    def check(self, aim: Aim) -> None:
        if "*" in aim.name + aim.namespace or aim.selector:
            raise InexpressibleError("it matches objects by exact name and namespace only")

    def under_deny(self, refusals: Refusals) -> Iterator[str]:
        """Yields what the user must know of the fields whose change is refused."""
        yield from ()

    @abstractmethod
    def settings(self, rules: Rules, refusals: Refusals) -> dict[str, Any]: ...


class ArgoCD(Tool):
    title = "Argo CD"
    accounts = ("argocd/argocd-application-controller",)
    managers = MANIFEST_TOOLS["Argo CD"]
    mark = "argocd.argoproj.io/tracking-id"
    advice = (
        "Add to the Application, beside the entries that these lists have already.",
        "Without RespectIgnoreDifferences, a sync still writes the ignored fields.",
    )

    def spell(self, pattern: Pattern) -> str:
        with suppress(InexpressibleError):
            return pointer(pattern)
        return jq_path(pattern)

    def under_deny(self, refusals: Refusals) -> Iterator[str]:
        if refusals.managers:
            yield (
                "managedFieldsManagers keeps Deny from refusing the dry run of a server-side diff. It hides drift in "
                "every field that those managers set on the object, so leave it out if you use no server-side diff"
            )
        if refusals.has_others:
            yield (
                "the annotation turns server-side diff off: Deny can refuse its dry run for a field that no ignore "
                "rule takes out of it, and the whole application's comparison then fails"
            )

    def settings(self, rules: Rules, refusals: Refusals) -> dict[str, Any]:
        entries = []
        for aim in dict.fromkeys([*rules, *refusals.managers]):
            paths = list(map(self.spell, rules.get(aim, ())))
            lists = {
                "jsonPointers": [path for path in paths if path.startswith("/")],
                "jqPathExpressions": [path for path in paths if not path.startswith("/")],
                "managedFieldsManagers": sorted(refusals.managers.get(aim, ())),
            }
            entries.append({"group": aim.served.group, **_exactly(aim), **_given(lists)})
        spec = {"ignoreDifferences": entries, "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]}}
        if refusals.has_others:
            annotations = {"argocd.argoproj.io/compare-options": "ServerSideDiff=false"}
            return {"metadata": {"annotations": annotations}, "spec": spec}
        return {"spec": spec}


class FluxKustomization(Tool):
    title = "Flux"
    accounts = ("flux-system/kustomize-controller",)
    managers = MANIFEST_TOOLS["Flux's kustomize-controller"]
    mark = "kustomize.toolkit.fluxcd.io/name"
    advice: tuple[str, ...] = (
        "Add to the Kustomization. It needs kustomize-controller 1.9 or later.",
        "For a HelmRelease, run this with --helm-release.",
    )

    def check(self, aim: Aim) -> None:
        """Its targets take regular expressions and label selectors."""

    def under_deny(self, refusals: Refusals) -> Iterator[str]:
        if refusals:
            yield (
                "these rules do not get Flux past Deny, because its dry run has the ignored fields too; "
                "take those fields out of Git, or set the policy's action to Strip"
            )

    def settings(self, rules: Rules, refusals: Refusals) -> dict[str, Any]:
        return {"spec": {"ignore": self._entries(rules)}}

    def _entries(self, rules: Rules) -> list[dict[str, Any]]:
        return [{"target": _flux_target(aim), "paths": list(map(pointer, paths))} for aim, paths in rules.items()]


class FluxHelmRelease(FluxKustomization):
    accounts = ("flux-system/helm-controller",)
    managers = MANIFEST_TOOLS["Flux's helm-controller"]
    mark = "helm.toolkit.fluxcd.io/name"
    advice = (
        "Add to the HelmRelease. It counts where driftDetection.mode is enabled or warn.",
        "It governs drift detection only: an upgrade still sends the chart's values for these fields.",
    )

    def settings(self, rules: Rules, refusals: Refusals) -> dict[str, Any]:
        return {"spec": {"driftDetection": {"ignore": self._entries(rules)}}}


class Fleet(Tool):
    title = "Fleet"
    # The agent acts as fleet-default if its namespace has that account. In Rancher's own cluster the namespace differs.
    accounts = (
        "cattle-fleet-system/fleet-agent",
        "cattle-fleet-system/fleet-default",
        "cattle-fleet-local-system/fleet-agent",
        "cattle-fleet-local-system/fleet-default",
    )
    managers = MANIFEST_TOOLS["Fleet"]
    mark = "objectset.rio.cattle.io/id"
    advice = (
        "Add to fleet.yaml.",
        "With correctDrift, a rollback for other drift still sends the ignored fields.",
    )

    def settings(self, rules: Rules, refusals: Refusals) -> dict[str, Any]:
        patches = [
            {"apiVersion": aim.served.api_version, **_exactly(aim), "jsonPointers": list(map(pointer, patterns))}
            for aim, patterns in rules.items()
        ]
        return {"diff": {"comparePatches": patches}}


def tool_named(name: str, helm_release: bool = False) -> Tool:
    flux = FluxHelmRelease() if helm_release else FluxKustomization()
    return {"argocd": ArgoCD(), "flux": flux, "fleet": Fleet()}[name]


def _exactly(aim: Aim) -> dict[str, str]:
    return _given({"kind": aim.served.kind, "namespace": aim.namespace, "name": aim.name})


def _flux_target(aim: Aim) -> dict[str, str]:
    """Flux anchors each expression, and takes an empty one for "any": the core group has to be spelt out."""
    target = {key: regex(glob) for key, glob in _exactly(aim).items()}
    selector = {"labelSelector": label_selector(aim.selector)} if aim.selector else {}
    return {"group": regex(aim.served.group) or "^$"} | target | selector


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
