"""The chart's alerts, as promtool sees them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tools.harness.release import CHART
from webhook.sandbox import tool

pytestmark = pytest.mark.extended  # promtool is not in the sandbox

PROMTOOL = Path(sys.executable).with_name("promtool")
RULES = CHART / "files" / "alerts.yaml"
DAY = 86400

LATENCY = 'fieldkeeper_review_duration_seconds_bucket{{route="mutate", le="{}"}}'
FAILED_OPEN = 'apiserver_admission_webhook_fail_open_count{{name="{}"}}'
DECISIONS = 'fieldkeeper_decisions_total{{policy="p", resource="namespaces", decision="{}"}}'


def steady(value):
    return f"{value}+0x120"


def rising(per_minute):
    return f"0+{per_minute}x120"


def pods(metric, *values):
    return {f'{metric}{{job="fieldkeeper", pod="{pod}"}}': steady(value) for pod, value in enumerate(values)}


# Alert: the series that must raise it, and a near miss that must not. Each is two hours of samples, a minute apart.
CASES = {
    "FieldkeeperDown": (pods("up", 0, 0), pods("up", 0, 1)),
    "FieldkeeperUnreachable": (pods("fieldkeeper_reachable", 0, 0), pods("fieldkeeper_reachable", 0, 1)),
    "FieldkeeperFailingOpen": (
        {FAILED_OPEN.format("ignore.fieldkeeper.dev"): rising(1)},
        {FAILED_OPEN.format("other.example.com"): rising(1), FAILED_OPEN.format("ignore.fieldkeeper.dev"): steady(9)},
    ),
    "FieldkeeperNotRegistered": (pods("fieldkeeper_registered", 0, 0), pods("fieldkeeper_registered", 1, 0)),
    "FieldkeeperPaused": (pods("fieldkeeper_paused", 1), {"fieldkeeper_paused": "0+0x90 1+0x30"}),
    "FieldkeeperPolicyNotReady": (pods("fieldkeeper_policies_not_ready", 2), pods("fieldkeeper_policies_not_ready", 0)),
    "FieldkeeperInternalErrors": (
        {'fieldkeeper_errors_total{kind="internal"}': "0+0x115 1+0x5"},
        {'fieldkeeper_errors_total{kind="bad_request"}': rising(5)},
    ),
    "FieldkeeperLate": (
        {'fieldkeeper_errors_total{kind="late"}': "0+0x119 1"},
        {'fieldkeeper_errors_total{kind="late"}': steady(4), 'fieldkeeper_errors_total{kind="internal"}': rising(1)},
    ),
    "FieldkeeperLoop": (
        pods("fieldkeeper_last_loop_timestamp_seconds", 7200 - 10, 60),
        pods("fieldkeeper_last_loop_timestamp_seconds", 7200 - 180),
    ),
    "FieldkeeperClusterErrors": (
        {'fieldkeeper_cluster_errors_total{task="events"}': rising(1)},
        {'fieldkeeper_cluster_errors_total{task="events"}': "0+0x115 60+0x5"},
    ),
    "FieldkeeperUnverifiedReviews": (
        {"fieldkeeper_unverified_reviews_total": rising(1)},
        {"fieldkeeper_unverified_reviews_total": "0+0x115 60+0x5"},
    ),
    "FieldkeeperSlow": (
        {LATENCY.format(0.5): rising(950), LATENCY.format(1): rising(1000), LATENCY.format("+Inf"): rising(1000)},
        {LATENCY.format(0.5): rising(995), LATENCY.format(1): rising(1000), LATENCY.format("+Inf"): rising(1000)},
    ),
    # A pod that has no certificate yet reports 0.
    "FieldkeeperCertificateExpiring": (
        pods("fieldkeeper_certificate_expiry_timestamp_seconds", 6 * DAY, 90 * DAY),
        pods("fieldkeeper_certificate_expiry_timestamp_seconds", 8 * DAY, 0),
    ),
    "FieldkeeperCAExpiring": (
        pods("fieldkeeper_ca_expiry_timestamp_seconds", 29 * DAY),
        pods("fieldkeeper_ca_expiry_timestamp_seconds", 31 * DAY, 0),
    ),
    "FieldkeeperAuditLinesDropped": (
        {"fieldkeeper_audit_dropped_total": rising(1)},
        {"fieldkeeper_audit_dropped_total": "500+0x110 0+0x10"},
    ),
    "FieldkeeperRecordOverflow": (
        {"fieldkeeper_record_overflows_total": rising(1)},
        {"fieldkeeper_record_overflows_total": steady(7)},
    ),
    "FieldkeeperFight": (
        {DECISIONS.format("stripped"): rising(120)},
        {DECISIONS.format("stripped"): rising(30), DECISIONS.format("allowed"): rising(6000)},
    ),
}


def run(program, *arguments):
    assert program.exists(), "`make test-alerts` installs promtool"
    done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rendered(*flags):
    manifests = filter(None, yaml.safe_load_all(run(tool("helm"), "template", "fk", CHART, *flags)))
    return {(manifest["kind"], manifest["metadata"]["name"]): manifest for manifest in manifests}


@pytest.mark.parametrize("alert", [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]])
def test_an_alert_fires_on_its_fault_and_not_on_a_near_miss(tmp_path, alert):
    def case(series, firing):
        expression = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [{"expr": expression, "eval_time": "2h", "exp_samples": [{"value": firing}]}],
        }

    fault, near_miss = CASES[alert]
    suite = {"rule_files": [str(RULES)], "tests": [case(fault, 1), case(near_miss, 0)]}
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    assert "SUCCESS" in run(PROMTOOL, "test", "rules", tmp_path / "suite.yaml")


def test_the_chart_offers_the_rules_and_the_dashboard_unchanged(tmp_path):
    flags = "prometheusRule.enabled=true,prometheusRule.labels.release=stack,grafanaDashboard.enabled=true"
    offered = rendered("--set", flags)
    rule, dashboard = offered["PrometheusRule", "fk-fieldkeeper"], offered["ConfigMap", "fk-fieldkeeper-dashboard"]
    assert len(offered) - len(rendered()) == 2

    assert rule["metadata"]["labels"]["release"] == "stack"
    assert rule["spec"] == yaml.safe_load(RULES.read_text())
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rule["spec"]))
    assert f"{len(CASES)} rules found" in run(PROMTOOL, "check", "rules", tmp_path / "rules.yaml")

    assert dashboard["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert json.loads(dashboard["data"]["fieldkeeper.json"]) == json.loads((CHART / "files/dashboard.json").read_text())
