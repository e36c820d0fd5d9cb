"""More different policies under `failurePolicy: Protect` than a webhook configuration has room for."""

import json
import re

from click.testing import CliRunner

from tests.support.writers import guard
from tools.harness.release import MUTATING, POLICIES
from webhook.cli.main import main
from webhook.sandbox import wait_for

TENANTS = [f"tenant-{number:02}" for number in range(55)]


def test_status_names_the_policies_that_an_outage_would_not_protect_until_they_are_fewer(release):
    def conditions():
        result = CliRunner().invoke(main, ["status", "-o", "json", f"--kubeconfig={release.cluster.kubeconfig()}"])
        (check,) = [each for each in json.loads(result.stdout)["checks"] if each["check"] == "conditions"]
        return f"{check['result']}: {check['detail']}"

    release.install(defaultPolicy={"enabled": False})
    for name in TENANTS:  # each selector needs a webhook of its own
        release.apply(guard(name, "configmaps", match={"namespaceSelector": {"matchLabels": {"tenant": name}}}))
    release.start(1)

    said = wait_for("the pod's note", lambda: "no room" in (found := conditions()) and found, 60)

    webhooks = [each for each in release.admin.get(MUTATING).check()["webhooks"] if ".protect" in each["name"]]
    proven = set(re.findall(r"tenant-\d+", json.dumps([each["namespaceSelector"] for each in webhooks])))
    left_out = sorted(set(TENANTS) - proven)
    assert said.startswith(f"failed: there is no room for the conditions of {len(left_out)} policies, so")
    assert "use fewer different policies, or `match.namespaces`" in said
    assert re.findall(r"(tenant-\d+) on configmaps", said) == left_out[:10]

    for name in left_out:
        by_name = {"spec": {"match": {"namespaceSelector": None, "namespaces": [name]}}}
        release.admin.patch(f"{POLICIES}/{name}", by_name).check()
    # These share one more webhook, for which another has to make room.
    for name in sorted(proven)[:2]:
        release.admin.delete(f"{POLICIES}/{name}").check()
    wait_for("the note to go", lambda: conditions().startswith("ok"), 60)
