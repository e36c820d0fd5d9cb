"""Keeps the two webhook configurations in step with the policies, the CA and the path secret."""

import base64
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from webhook.cluster.chart_check import check_webhook
from webhook.cluster.mirror import Mirror, without_managed_fields
from webhook.cluster.path_secrets import PathSecrets, with_secret
from webhook.cluster.path_trial import needs_trial
from webhook.cluster.probe import PATH_TRIAL, probe_webhook
from webhook.cluster.rejections import Rejections, find_rejections
from webhook.cluster.repair import bundles, is_paused, repair
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import MUTATING, VALIDATING, ApiResource
from webhook.kube.watch import Selection
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Policy, Resource
from webhook.routing.configuration import Webhooks, derive_webhooks
from webhook.text import printable

log = logging.getLogger(__name__)

REFUSALS = (400, 403, 413, 422)
"""The statuses with which the API server, or an admission check of the cluster's, turns a configuration down."""
_TRIAL_VALID_SECONDS = 5

Configurations = dict[ApiResource, Object]


@dataclass(frozen=True)
class Installation:
    """What the webhook's objects are called, and where the API server finds it: at a Service, or else a URL."""

    name: str
    namespace: str
    service: tuple[str, int] | None = None
    url: str = ""
    has_chart: bool = False

    @property
    def host(self) -> str:
        """The name that the API server checks the certificate against."""
        return f"{self.service[0]}.{self.namespace}.svc" if self.service else urlsplit(self.url).hostname or ""

    def client_config(self, bundle: bytes) -> Object:
        trust = {"caBundle": base64.b64encode(bundle).decode()}
        if self.service:
            return {"service": {"namespace": self.namespace, "name": self.service[0], "port": self.service[1]}, **trust}
        return {"url": self.url, **trust}


class _Access(NamedTuple):
    """How the API server is to call the pods."""

    bundle: bytes
    secrets: PathSecrets
    on_trial: bool


class Registration:
    def __init__(self, client: KubeClient, installation: Installation, changed: Callable[[], None]) -> None:
        self._client = client
        self._installation = installation
        self._mirrors = {
            resource: Mirror(client, Selection(resource, name=installation.name), without_managed_fields, changed)
            for resource in (MUTATING, VALIDATING)
        }
        self._derived = lru_cache(maxsize=2)(self._derive)
        self._rejections: Rejections | None = None
        self._trial_valid_until = 0.0

    def start(self) -> None:
        for mirror in self._mirrors.values():
            mirror.start()

    @property
    def synced(self) -> bool:
        return all(mirror.synced.is_set() for mirror in self._mirrors.values())

    @property
    def existing(self) -> list[Object]:
        return [live for resource in self._mirrors if (live := self.seen(resource))]

    @property
    def paused(self) -> bool:
        return any(map(is_paused, self.existing))

    @property
    def bundles(self) -> list[bytes]:
        """Every caBundle that is registered."""
        return [bundle for live in self.existing for bundle in bundles(live)]

    @property
    def rejected(self) -> dict[str, str]:
        """For each policy that is not wholly registered, a sentence that says why."""
        return self._rejections.by_policy() if self._rejections else {}

    def unprotected(self, policies: PolicySet, bundle: bytes) -> list[tuple[Policy, Resource]]:
        """Returns each policy that fails open on a resource, since its conditions found no room."""
        accepted = self._rejections.accepted if self._rejections else policies
        return self._for(accepted, bundle).unprotected

    def seen(self, resource: ApiResource) -> Object | None:
        return self._mirrors[resource].items.get(self._installation.name)

    def pass_trial(self) -> None:
        self._trial_valid_until = time.monotonic() + _TRIAL_VALID_SECONDS

    def ask_for_next_secret(self, spent: str) -> None:
        """Changes only the annotation, unless another replica has. Whoever holds the Lease makes the paths follow."""
        live = self._read(MUTATING)
        secrets = PathSecrets.of(live)
        if secrets and secrets.current == spent:
            version = live["metadata"]["resourceVersion"]
            metadata = {"resourceVersion": version, "annotations": secrets.advanced().annotations()}
            self._client.patch(MUTATING, self._installation.name, None, {"metadata": metadata})

    def looks_right(self, policies: PolicySet, bundle: bytes) -> bool:
        """Compares the configurations with those that this replica's watch has shown. It makes no request."""
        current = {resource: live for resource in self._mirrors if (live := self.seen(resource))}
        if current.keys() != self._mirrors.keys():
            return False
        if self._rejections and not self._rejections.hold_for(policies):
            return False
        accepted = self._rejections.accepted if self._rejections else policies
        return not self._patches(current, accepted, self._access(current, bundle))

    def write(
        self, read_policies: Callable[[], PolicySet], bundle_for: Callable[[list[bytes]], bytes], spent_secret: str
    ) -> None:
        """Reads the configurations, then the policies, and writes only if the configurations are still as read.

        So a replica whose watch lags never undoes the work of one that is ahead.
        """
        current = {resource: self._read(resource) for resource in self._mirrors}
        access = self._access(current, bundle_for([bundle for live in current.values() for bundle in bundles(live)]))
        if access.secrets.current == spent_secret:
            log.info("replacing the secret in the webhooks' paths")
            access = access._replace(secrets=access.secrets.advanced())
        policies = read_policies()
        if self._rejections and self._rejections.hold_for(policies):
            self._store(current, self._rejections.accepted, access)
            return
        try:
            self._store(current, policies, access)
            self._rejections = None
        except ApiError as error:
            if error.status not in REFUSALS:
                raise
            self._note(find_rejections(policies, lambda part: self._refusal(current, part, access)))
            if not self._rejections:
                raise
            self._store(current, self._rejections.accepted, access)

    def _store(self, current: Configurations, policies: PolicySet, access: _Access) -> None:
        """Updates `current` with each configuration that it has written."""
        name = self._installation.name
        for resource, patch in self._patches(current, policies, access).items():
            current[resource] = self._client.patch(resource, name, None, patch)
            log.info("%s %s now has %d webhooks", resource.kind, name, len(current[resource].get("webhooks", ())))

    def _refusal(self, current: Configurations, policies: PolicySet, access: _Access) -> str:
        try:
            for resource, patch in self._patches(current, policies, access).items():
                del patch["metadata"]["resourceVersion"]
                self._client.patch(resource, self._installation.name, None, patch, dry_run=True)
        except ApiError as error:
            if error.status not in REFUSALS:
                raise
            # A refusal may quote a path, and its text goes where many can read it.
            return error.reason.replace(access.secrets.current, "...")
        return ""

    def _note(self, rejections: Rejections | None) -> None:
        known = self.rejected
        self._rejections = rejections
        for policy, reason in self.rejected.items() - known.items():
            log.error("policy %s: %s", policy, printable(reason))

    def _read(self, resource: ApiResource) -> Object:
        name = self._installation.name
        try:
            return self._client.find(resource, name) or self._client.create(resource, {"metadata": {"name": name}})
        except ApiError as error:
            if error.status == 403 and "cannot create" in error.reason:
                raise ApiError(404, f"{resource.kind} {name} is gone; `helm upgrade` puts it back") from error
            raise

    def _access(self, current: Configurations, bundle: bytes) -> _Access:
        on_trial = needs_trial(current[MUTATING]) and time.monotonic() > self._trial_valid_until
        return _Access(bundle, PathSecrets.of(current[MUTATING]) or PathSecrets.new(), on_trial)

    def _patches(self, current: Configurations, policies: PolicySet, access: _Access) -> dict[ApiResource, Object]:
        """Returns a patch for each configuration that is not as it should be."""
        secret = "" if access.on_trial else access.secrets.current
        derived = self._for(policies, access.bundle)
        mutating = [with_secret(webhook, secret) for webhook in derived.mutating]
        validating = [with_secret(webhook, secret) for webhook in derived.validating]
        patches = {
            MUTATING: repair(current[MUTATING], [*mutating, *self._own(access)], access.secrets.annotations()),
            VALIDATING: repair(current[VALIDATING], validating, {}),
        }
        return {resource: patch for resource, patch in patches.items() if patch}

    def _own(self, access: _Access) -> list[Object]:
        """Returns the webhooks that serve Fieldkeeper itself."""
        client_config = self._installation.client_config(access.bundle)
        namespace = self._installation.namespace
        webhooks = [probe_webhook(client_config, namespace)]
        if access.on_trial:
            webhooks.append(probe_webhook(client_config, namespace, PATH_TRIAL))
        elif self._installation.has_chart:
            webhooks.append(with_secret(check_webhook(client_config, namespace), access.secrets.current))
        return webhooks

    def _for(self, policies: PolicySet, bundle: bytes) -> Webhooks:
        """A condition has no clock, so the webhooks are derived again each time that an exemption ends."""
        ends = (subject.until for policy in policies for subject in policy.exempt if subject.until is not None)
        now = time.time()
        return self._derived(policies, bundle, max((end for end in ends if end <= now), default=None))

    def _derive(self, policies: PolicySet, bundle: bytes, as_of: float | None) -> Webhooks:
        return derive_webhooks(policies, self._installation.client_config(bundle), as_of)
