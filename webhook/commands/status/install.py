"""The checks of an install itself: its pods, its registration and its certificate."""

import base64
from collections.abc import Iterator
from contextlib import suppress

from webhook.cluster.probe import NotReachedError, probe_once
from webhook.cluster.repair import PAUSED, bundles, is_paused
from webhook.commands.status.model import Answer, Health, LiveInstall
from webhook.kube.client import Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import PODS, SECRETS
from webhook.text import counted
from webhook.tls.identity import Certificates, parse_bundle

_LAST_PART_OF_LIFE = 6
"""A certificate is renewed with a third of its life left. At half of that, the renewal has plainly not happened."""


def check_dry_run(install: LiveInstall) -> Answer:
    if not install.probe_webhook:
        if install.is_chart or not install.mutating.get("webhooks"):
            return Health.FAILED, "no webhook is registered to answer it"
        return Health.UNKNOWN, "only `serve --watch` registers the webhook that answers it"
    failure = probe_once(install.client, install.namespace, install.name)
    if failure:
        return Health.FAILED if isinstance(failure, NotReachedError) else Health.UNKNOWN, str(failure)
    return Health.OK, "the API server reaches the webhook"


def check_pods(install: LiveInstall, is_reached: bool) -> Answer:
    deployment, where = install.deployment, f"in namespace {install.namespace}"
    if not deployment:
        if install.is_chart:
            return Health.FAILED, f"there is no Deployment {install.name} {where}; `helm upgrade` puts it back"
        return Health.WARNING, "they are not checked, since the chart did not install this webhook"
    labels = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())
    pods = list(filter(_is_live, install.client.objects(PODS, install.namespace, labels=labels)))
    if not pods and is_reached:
        return Health.WARNING, f"there is none {where}, so what answers is a server that runs elsewhere"
    wanted, faults = deployment["spec"]["replicas"], list(_faults(pods))
    ready = f"{sum(map(_is_ready, pods))} of {max(wanted, len(pods))} are ready {where}"
    if faults or len(pods) < max(wanted, 1):
        fix = f"see kubectl describe -n {install.namespace} deployment,pods -l {labels}"
        return Health.FAILED, "; ".join([ready, *faults, fix])
    return Health.OK, ready


def _is_live(pod: Object) -> bool:
    """One that is stopping, or was evicted, has been replaced."""
    return not pod["metadata"].get("deletionTimestamp") and pod["status"].get("phase") not in ("Failed", "Succeeded")


def _is_ready(pod: Object) -> bool:
    return any((each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", ()))


def _faults(pods: list[Object]) -> Iterator[str]:
    for pod in pods:
        name, status = pod["metadata"]["name"], pod["status"]
        if not _is_ready(pod):
            reasons = (each["state"].get("waiting", {}).get("reason") for each in status.get("containerStatuses", ()))
            yield f"{name} is not ready ({next(filter(None, reasons), status.get('phase'))})"


def check_registration(install: LiveInstall) -> Answer:
    if install.validating is None:
        return Health.FAILED, f"ValidatingWebhookConfiguration {install.name} is gone; `helm upgrade` puts it back"
    mutating, validating = (len(each.get("webhooks", ())) for each in (install.mutating, install.validating))
    if not mutating:
        cause = "the off switch is on" if is_switched_off(install) else "no pod has filled it; see the pods' log"
        return Health.FAILED, f"MutatingWebhookConfiguration {install.name} is empty: {cause}"
    return Health.OK, f"{mutating} mutating and {counted(validating, 'validating webhook')}"


def is_switched_off(install: LiveInstall) -> bool:
    return any(is_paused(each) for each in (install.mutating, install.validating) if each)


def check_off_switch(install: LiveInstall) -> Answer:
    if not is_switched_off(install):
        return Health.OK, "Fieldkeeper is switched on"
    fix = f"kubectl annotate mutatingwebhookconfiguration,validatingwebhookconfiguration {install.name} {PAUSED}-"
    return Health.FAILED, f"Fieldkeeper is switched off, so nothing is protected; to switch it on: {fix}"


def check_certificate(install: LiveInstall) -> Answer:
    """Only its dates. The dry run shows whether the API server accepts it."""
    authorities = [each for bundle in bundles(install.mutating) for each in parse_bundle(bundle)]
    dated = {"the certificate": next(iter(_served(install)), None)}
    dated["its CA"] = max(authorities, key=lambda each: each.not_valid_after_utc, default=None)
    known = {name: certificate for name, certificate in dated.items() if certificate}
    if not known:
        return Health.UNKNOWN, "no CA is registered, and no certificate could be read"
    for name, certificate in known.items():
        start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
        if end <= install.now:
            return Health.FAILED, f"{name} expired at {end:%FT%TZ}; renew it"
        if end - install.now < (end - start) / _LAST_PART_OF_LIFE:
            return Health.WARNING, f"{name} expires at {end:%FT%TZ}, and has not been renewed"
    said = ", and ".join(f"{name} is valid until {each.not_valid_after_utc:%FT%TZ}" for name, each in known.items())
    return Health.OK, said if dated["the certificate"] else f"{said}; the certificate itself could not be read"


def _served(install: LiveInstall) -> Certificates:
    with suppress(ApiError):  # few may read the Secret, and the dry run fails if the certificate has expired
        if name := install.flag("--tls-secret"):
            data = install.client.get(SECRETS, name, install.namespace).get("data", {})
            return parse_bundle(base64.b64decode(data.get("tls.crt", "")))
    return ()
