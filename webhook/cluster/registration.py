"""Keeps the two webhook configurations in step with the policies and the CA."""

import base64
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit

from webhook.cluster.mirror import Mirror, without_managed_fields
from webhook.cluster.probe import probe_webhook
from webhook.cluster.repair import bundles, is_paused, repair
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import MUTATING, VALIDATING, ApiResource
from webhook.kube.watch import Selection
from webhook.policy.catalog import PolicySet
from webhook.routing.configuration import webhook_configurations

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Installation:
    """What the webhook's objects are called, and where the API server finds it: at a Service, or else a URL."""

    name: str
    namespace: str
    service: tuple[str, int] | None = None
    url: str = ""

    @property
    def host(self) -> str:
        """The name that the API server checks the certificate against."""
        return f"{self.service[0]}.{self.namespace}.svc" if self.service else urlsplit(self.url).hostname or ""

    def client_config(self, bundle: bytes) -> Object:
        trust = {"caBundle": base64.b64encode(bundle).decode()}
        if self.service:
            return {"service": {"namespace": self.namespace, "name": self.service[0], "port": self.service[1]}, **trust}
        return {"url": self.url, **trust}


class Registration:
    def __init__(self, client: KubeClient, installation: Installation, changed: Callable[[], None]) -> None:
        self._client = client
        self._installation = installation
        self._mirrors = {
            resource: Mirror(client, Selection(resource, name=installation.name), without_managed_fields, changed)
            for resource in (MUTATING, VALIDATING)
        }
        self._derived = lru_cache(maxsize=2)(self._derive)

    def start(self) -> None:
        for mirror in self._mirrors.values():
            mirror.start()

    @property
    def synced(self) -> bool:
        return all(mirror.synced.is_set() for mirror in self._mirrors.values())

    @property
    def paused(self) -> bool:
        return any(map(is_paused, self._existing()))

    @property
    def bundles(self) -> list[bytes]:
        """Every caBundle that is registered."""
        return [bundle for live in self._existing() for bundle in bundles(live)]

    def seen(self, resource: ApiResource) -> Object | None:
        return self._mirrors[resource].items.get(self._installation.name)

    def looks_right(self, policies: PolicySet, bundle: bytes) -> bool:
        """Compares the configurations with those that this replica's watch has shown. It makes no request."""
        return all(
            (live := self.seen(resource)) and not repair(live, webhooks)
            for resource, webhooks in self._wanted(policies, bundle).items()
        )

    def write(self, read_policies: Callable[[], PolicySet], bundle_for: Callable[[list[bytes]], bytes]) -> None:
        """Reads the configurations, then the policies, and writes only if the configurations are still as read.

        So a replica whose watch lags never undoes the work of one that is ahead.
        """
        current = {resource: self._read(resource) for resource in self._mirrors}
        bundle = bundle_for([bundle for live in current.values() for bundle in bundles(live)])
        for resource, webhooks in self._wanted(read_policies(), bundle).items():
            if patch := repair(current[resource], webhooks):
                self._client.patch(resource, self._installation.name, None, patch)
                log.info("%s %s now has %d webhooks", resource.kind, self._installation.name, len(patch["webhooks"]))

    def _existing(self) -> list[Object]:
        return [live for resource in self._mirrors if (live := self.seen(resource))]

    def _read(self, resource: ApiResource) -> Object:
        name = self._installation.name
        try:
            return self._client.find(resource, name) or self._client.create(resource, {"metadata": {"name": name}})
        except ApiError as error:
            if error.status == 403 and "cannot create" in error.reason:
                raise ApiError(404, f"{resource.kind} {name} is gone; `helm upgrade` puts it back") from error
            raise

    def _wanted(self, policies: PolicySet, bundle: bytes) -> dict[ApiResource, list[Object]]:
        """A condition has no clock, so the webhooks are derived again each time that an exemption ends."""
        ends = (subject.until for policy in policies for subject in policy.exempt if subject.until is not None)
        now = time.time()
        return self._derived(policies, bundle, max((end for end in ends if end <= now), default=None))

    def _derive(self, policies: PolicySet, bundle: bytes, as_of: float | None) -> dict[ApiResource, list[Object]]:
        client_config = self._installation.client_config(bundle)
        mutating, validating = webhook_configurations(policies, client_config, self._installation.name, as_of)
        probe = probe_webhook(client_config, self._installation.namespace)
        return {MUTATING: [*mutating["webhooks"], probe], VALIDATING: validating["webhooks"]}
