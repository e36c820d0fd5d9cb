"""Writers in this process, with a clock of their own, against the real CRDs and with the chart's rights."""

from datetime import timedelta

import pytest

from tests.cluster.reports.lines import at, line
from tests.support.writers import new_namespace
from tools.harness.release import CLUSTER_REPORTS, NAME, NAMESPACE, REPORTS
from webhook.cluster.reports.backlog import Backlog
from webhook.cluster.reports.format import OwnershipReport
from webhook.cluster.reports.open_reports import OpenReports
from webhook.cluster.reports.store import ReportStore
from webhook.cluster.reports.upkeep import Upkeep
from webhook.cluster.reports.writer import ReportWriter
from webhook.cluster.viewers import Viewers
from webhook.history.reports import read_reports
from webhook.kube.connection import connect


class Replicas:
    """They have `home` for Fieldkeeper's namespace, and count writes in `team`."""

    def __init__(self, release, name):
        self.release, self.now, self.home, self.team = release, 0, f"{name}-home", name
        self._times = timedelta(seconds=15), timedelta(days=30), lambda: at(self.now)
        cluster = release.cluster
        self.client = connect(str(cluster.kubeconfig(cluster.service_account(f"{NAMESPACE}/{NAME}"))))
        self.viewers = Viewers(self.client)
        self.viewers.refresh()
        self.open_reports = OpenReports(self.client, self.viewers)
        self.store = ReportStore(self.client, self.open_reports)
        self.upkeep = Upkeep(self.store, self.open_reports, self.viewers, *self._times)
        for each in self.home, self.team:
            new_namespace(cluster, each)

    def new(self):
        replica = ReportWriter(self.store, Backlog(self.client), self.viewers, self.home, *self._times)
        replica.set_reached(True)
        return replica

    def count(self, replica, *violations, namespace=None, **fields):
        self.now += 1
        logged = line(self.now, self.team if namespace is None else namespace, *violations, **fields)
        logged.counted_as = replica.count(logged)
        return logged

    def stored(self, namespace=None):
        return self.release.admin.get(self.release.reports(namespace or self.team)).check()["items"]

    def rows(self, namespace=None):
        return [row for each in self.stored(namespace) for row in OwnershipReport.of(each).rows]

    def of_the_cluster(self):
        return self.release.admin.get(CLUSTER_REPORTS).check()["items"]

    def history(self, *lines):
        history = read_reports(self.client)
        for each in lines:
            history.subtract(each)
        return history


@pytest.fixture
def replicas(installed, name):
    yield Replicas(installed, name)
    for namespace in {each["metadata"]["namespace"] for each in installed.admin.get(REPORTS).check()["items"]}:
        installed.admin.delete(installed.reports(namespace)).check()
    installed.admin.delete(CLUSTER_REPORTS).check()


@pytest.fixture
def view_reads(installed):
    """Sets the rules of `view`, as the controller that aggregates roles would."""

    def set_rules(*rules):
        installed.admin.patch("/apis/rbac.authorization.k8s.io/v1/clusterroles/view", {"rules": list(rules)}).check()

    yield set_rules
    set_rules()
