"""The alerts, the dashboard and the docs, against what a real pod serves and a real Prometheus makes of it."""

import http.client
import json
import re
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tools.harness.release import CHART, ROOT, Release
from tools.harness.traffic import Traffic
from webhook.sandbox import control_plane, free_port, settle, tool, wait_for

pytestmark = pytest.mark.sandbox

RULES = CHART / "files" / "alerts.yaml"
ALERTS = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]
PANELS = json.loads((CHART / "files" / "dashboard.json").read_text())["panels"]
PAGE = (ROOT / "docs" / "guides" / "monitoring.md").read_text()


@pytest.fixture(scope="module")
def fight():
    """The chart's pod, under a fight."""
    with control_plane() as cluster, closing(Release(cluster)) as release:
        release.install(defaultPolicy={"action": "Strip"})
        [pod] = release.start(1)
        wait_for("the webhooks", release.covered)
        settle(cluster)
        with Traffic(cluster, "watched", 1, pause=0.1).running():
            yield SimpleNamespace(cluster=cluster, release=release, pod=pod)


@pytest.fixture(scope="module")
def ask(fight):
    """Asks a Prometheus that scrapes the pod and the API server, and has loaded the alerts."""
    cluster, pod, port = fight.cluster, fight.pod, free_port()
    api_server = {
        "job_name": "apiserver",
        "scheme": "https",
        "tls_config": {"ca_file": str(cluster.ca_file)},
        "bearer_token": cluster.admin.headers["Authorization"].split()[1],
        "static_configs": [{"targets": [f"127.0.0.1:{cluster.port}"]}],
        "scrape_interval": "3s",
    }
    ours = {"job_name": "fieldkeeper", "static_configs": [{"targets": [f"{pod.ip}:{pod.ports['ops']}"]}]}
    config = {"global": {"scrape_interval": "1s"}, "rule_files": [str(RULES)], "scrape_configs": [ours, api_server]}
    (file := cluster.folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
    flags = f"--config.file={file}", f"--storage.tsdb.path={file.with_suffix('')}"
    cluster.run("prometheus", [tool("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"])

    def query(expression):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", f"/api/v1/query?{urlencode({'query': expression})}")
            response = connection.getresponse()
            if response.status == 503:  # it is starting
                return []
            answer = json.load(response)
        assert answer["status"] == "success", answer
        return answer["data"]["result"]

    return query


def served(pod):
    families = text_string_to_metric_families(pod.get("/metrics")[1])
    return {family.name + ("_total" if family.type == "counter" else "") for family in families}


def test_the_docs_list_each_metric_and_each_alert(fight):
    ours = {name for name in served(fight.pod) if name.startswith("fieldkeeper_")}
    assert set(re.findall(r"^\| `(fieldkeeper_\w+)", PAGE, re.MULTILINE)) == ours
    assert set(re.findall(r"^\| `(Fieldkeeper\w+)", PAGE, re.MULTILINE)) == {rule["alert"] for rule in ALERTS}


def test_no_page_or_query_names_a_metric_that_does_not_exist(fight):
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *CHART.glob("files/*"), *CHART.glob("templates/*")]
    named = {name for file in files for name in re.findall(r"\bfieldkeeper_[a-z_]+[a-z]\b", file.read_text())}
    assert {re.sub(r"_(bucket|count|sum)$", "", name) for name in named} - served(fight.pod) == set()


def test_each_query_of_the_dashboard_has_data(ask):
    for target in (target for panel in PANELS for target in panel["targets"]):
        expression = target["expr"].replace("$__rate_interval", "1m").replace("$policy", ".*").removesuffix(" > 0")
        wait_for(f"data for {expression}", lambda expression=expression: ask(expression))


def test_each_series_that_an_alert_selects_exists(fight, ask):
    """The API server counts calls that failed open from the first one on, so the pod is cut off for a moment."""
    fight.release.endpoints.clear()
    fight.release.service.cut()
    wait_for("a failed call", lambda: fight.cluster.metric("apiserver_admission_webhook_fail_open_count"))
    fight.release.endpoints.append(fight.pod)
    for rule in ALERTS:
        [selector] = re.findall(r"\b(?:fieldkeeper_\w+|apiserver_\w+|up)(?:\{.*?\})?", rule["expr"])
        wait_for(f"data for {selector}", lambda selector=selector: ask(selector))
