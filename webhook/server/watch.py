"""Cluster mode: joins the watches, the registration, the certificate and the probe to a running server."""

import hashlib
import json
import logging
import os
import sys
from pathlib import Path

import gevent
from gunicorn.arbiter import Arbiter

import webhook
from webhook.cluster.availability import Availability
from webhook.cluster.chart_policies import ChartPolicies
from webhook.cluster.events import Events
from webhook.cluster.gate import Gate
from webhook.cluster.journal_writer import JournalWriter
from webhook.cluster.lease import BuildLease
from webhook.cluster.path_trial import PathTrial
from webhook.cluster.policies import Policies
from webhook.cluster.probe import Probe
from webhook.cluster.publisher import Circumstances, Publisher
from webhook.cluster.registration import Installation, Registration
from webhook.cluster.reports.backlog import Backlog
from webhook.cluster.reports.open_reports import OpenReports
from webhook.cluster.reports.store import ReportStore
from webhook.cluster.reports.upkeep import Upkeep
from webhook.cluster.reports.writer import ReportWriter
from webhook.cluster.secret import OwnSecret
from webhook.cluster.stale_tries import StaleTries
from webhook.cluster.tasks import Task
from webhook.cluster.viewers import Viewers
from webhook.errors import UserError
from webhook.inputs.policies import Report
from webhook.kube.client import KubeClient
from webhook.kube.connection import connect
from webhook.kube.resources import MUTATING
from webhook.server.certificates import CertificateSource, FromFiles, FromSecret, Trust
from webhook.server.runtime import Runtime
from webhook.server.settings import ClusterSettings, Settings
from webhook.text import printable
from webhook.tls.issuing import Issuer

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 10
_LAST_SAVE_SECONDS = 8


def start(settings: Settings, runtime: Runtime) -> None:
    """Returns at once. An API server that does not answer yet is waited for, but missing credentials end the server."""
    if (options := settings.watch) is None:
        return
    try:
        client = connect(options.kubeconfig, options.context, _REQUEST_SECONDS)
    except UserError as error:
        os.write(sys.stderr.fileno(), f"Error: {printable(str(error))}\n".encode())
        sys.exit(Arbiter.WORKER_BOOT_ERROR)  # after any other status, the master would start another worker
    _ClusterMode(client, settings, options, runtime).start()


class _ClusterMode:
    def __init__(self, client: KubeClient, settings: Settings, options: ClusterSettings, runtime: Runtime) -> None:
        namespace = settings.namespace or client.namespace
        self._client = client
        self._settings = settings
        self._options = options
        self._runtime = runtime
        has_chart = bool(options.policy_config_map)
        self._installation = Installation(options.name, namespace, options.service, options.url, has_chart)
        self._policies = Policies(client, settings.policies, settings.control_plane, namespace, self._policies_changed)
        self._policies.awaits_files = settings.chart_has_mistake
        self._chart = ChartPolicies(client, namespace, options.policy_config_map, self._chart_changed)
        self._registration = Registration(client, self._installation, self._registration_changed)
        self._certificates = self._certificate_source()
        self._lease = BuildLease(client, namespace, options.name, _build(settings, options, self._installation))
        self._journal = JournalWriter(self._lease)
        self._gate = Gate()
        circumstances = Circumstances(
            may_start=lambda: self._availability.has_looked_back,
            spent_secret=lambda: self._gate.spent_secret,
            probe_fails=lambda: self._probe.failing,
            chart_mistakes=lambda: self._chart.mistakes,
            unlisted={policy.name for policy in settings.other_policies},
        )
        trust = Trust(self._certificates)
        self._publisher = Publisher(
            client, self._policies, self._registration, self._lease, self._journal, trust, circumstances
        )
        self._availability: Availability = Availability(self._gate, self._journal, self._publisher.wake)
        seconds = options.probe_interval.total_seconds()
        self._probe: Probe = Probe(client, namespace, options.name, seconds, self._availability.probed)
        self._trial = PathTrial(
            client,
            namespace,
            options.name,
            mutating=lambda: self._registration.seen(MUTATING),
            may_run=lambda: self._lease.held and self._probe.reached,
            passed=self._trial_passed,
        )
        self._viewers = Viewers(client)
        open_reports = OpenReports(client, self._viewers)
        store = ReportStore(client, open_reports)
        interval = options.report_interval
        self._reports = ReportWriter(store, Backlog(client), self._viewers, namespace, interval, options.report_max_age)
        self._upkeep = Upkeep(store, open_reports, self._viewers, interval, options.report_max_age)

    def start(self) -> None:
        self._runtime.waiting_for = self._waiting_for
        self._runtime.namespace_labels = self._policies.namespaces.labels
        self._runtime.superseded = lambda: self._lease.superseded
        self._runtime.believes = self._gate.believes
        self._runtime.late_observers.append(self._availability.answered_late)
        stale_tries = StaleTries(self._client)
        self._runtime.screen = stale_tries.screen
        self._runtime.on_stop.append(stale_tries.finish)
        if self._installation.has_chart:
            self._chart.start()
        if self._options.reports or self._options.events:
            self._viewers.start()
        if self._options.reports and self._runtime.audit:
            self._runtime.audit.counter = self._reports.count
            self._runtime.on_stop.append(self._save_reports)
            self._reports.start()
            self._upkeep.start()
        if self._options.events:
            events = Events(self._client, self._viewers, self._installation.namespace)
            self._runtime.observers.append(events)
            self._runtime.loop_observers.append(events.loop)
            events.start()
        probing = Task("probe", self._run_probe, every=0.5)
        for part in (self._policies, self._registration, self._certificates, self._publisher, self._journal):
            part.start()
        probing.start()
        self._trial.start()
        Task("stalls", self._availability.tick, every=0.2).start()

    def _certificate_source(self) -> CertificateSource:
        options = self._options
        installation = self._installation
        if options.ca_file:
            return FromFiles(options.ca_file, self._certificate_changed)
        issuer = Issuer(installation.host, options.certificate_lifetime, options.ca_lifetime)
        return FromSecret(
            lambda changed: OwnSecret(self._client, installation.namespace, options.tls_secret, changed),
            installation.host,
            issuer if options.issue_certificates else None,
            self._settings.tls_cert,
            self._registration,
            self._certificate_changed,
        )

    def _waiting_for(self) -> str:
        if self._policies.awaits_files:
            return "waiting for the chart's policies, which have a mistake and no good version"
        if self._policies.current is None:
            return "waiting for the first list of policies"
        if not self._certificates.serving:
            return "waiting for a certificate"
        return "" if self._availability.has_looked_back else "waiting for the first probe"

    def _policies_changed(self) -> None:
        if self._policies.current is not None:
            self._runtime.policies = self._policies.current
        self._publisher.wake()

    def _registration_changed(self) -> None:
        if self._registration.synced:
            self._gate.see(self._registration.existing)
        self._publisher.wake()
        self._certificates.wake()

    def _certificate_changed(self) -> None:
        self._publisher.wake()

    def _chart_changed(self, chart: Report) -> None:
        """A user whom the chart stops counting as control plane stays one until this pod is replaced."""
        control_plane = tuple(dict.fromkeys([*self._settings.control_plane, *chart.control_plane]))
        self._policies.replace_files([*chart.policies, *self._settings.other_policies], control_plane)

    def _run_probe(self) -> None:
        if not self._availability.has_looked_back:
            self._availability.look_back(self._client, self._installation.namespace, self._installation.name)
            self._publisher.wake()
        if self._registration.paused:
            self._availability.paused()
        idle = self._waiting_for() or self._registration.paused or not self._registration.bundles
        self._reports.set_reached(not idle and not self._probe.failing and self._gate.believes_the_api_server)
        if idle:
            self._probe.rest()
        else:
            self._probe.run()

    def _trial_passed(self) -> None:
        self._registration.pass_trial()
        self._publisher.wake()

    def _save_reports(self) -> None:
        try:
            with gevent.Timeout(_LAST_SAVE_SECONDS):
                self._reports.stop()
        except (UserError, gevent.Timeout) as error:
            log.error("stopping without saving every OwnershipReport: %s", error)


def _build(settings: Settings, options: ClusterSettings, installation: Installation) -> str:
    """Names the code and the settings. Replicas that agree on both want the same webhook configurations.

    The chart's policies are no part of it, because every replica follows their ConfigMap.
    """
    chosen = [installation, options.tls_secret, options.ca_file, settings.control_plane]
    documents = [policy.document for policy in settings.other_policies]
    digest = hashlib.sha256(json.dumps([chosen, documents], default=str).encode())
    # Two images can carry one version number.
    for source in sorted(Path(webhook.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return f"{webhook.__version__}-{digest.hexdigest()[:12]}"
