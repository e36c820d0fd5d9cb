"""`serve --watch` outside the chart, and the chart's client-certificate check."""

import json
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from tests.support.writers import RULES, guard, is_protected, new_namespace
from tools.harness.release import CONFIGURATIONS, NAME, NAMESPACE, Release
from webhook.cli.main import main
from webhook.sandbox import free_port, wait_for
from webhook.sandbox.fieldkeeper import COMMAND

WATCH = ["--watch", "--tls-secret=a"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--no-events"], "--no-events needs --watch"),
        (["--watch"], "needs either --tls-secret, or all of"),
        (["--watch", "--tls-cert=a", "--tls-key=b"], "needs either --tls-secret, or all of"),
        ([*WATCH, "--tls-cert=a"], "needs either --tls-secret, or all of"),
        ([*WATCH, "--service=a", "--url=https://a"], "not both"),
        ([*WATCH, "--service=team/a"], "the name of a Service"),
        ([*WATCH, "--url=http://a"], "takes only https://"),
        ([*WATCH, "--ca-lifetime=2y"], "is not a duration"),
        ([*WATCH, "--probe-interval=0s"], "at least 1s"),
    ],
)
def test_flags_that_do_not_fit_are_named(flags, message):
    done = CliRunner().invoke(main, ["serve", *flags], catch_exceptions=False)
    assert done.exit_code == 2
    assert message in done.stderr


def test_the_kubernetes_client_is_not_loaded_before_the_worker_needs_it():
    script = "import sys, webhook.cli.serve; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "gunicorn" in loaded
    assert not {"kubernetes", "urllib3"} & set(loaded)


def test_missing_credentials_end_the_server_and_leave_no_file(installed, tmp_path):
    binds = [f"--bind=127.0.0.1:{free_port()}", f"--ops-bind=127.0.0.1:{free_port()}"]
    command = [*COMMAND, "serve", *WATCH, *binds, f"--kubeconfig={tmp_path / 'absent'}"]
    process = installed.cluster.run("no-credentials", command, {"TMPDIR": str(tmp_path)})
    assert process.wait(60) != 0
    assert process.output().startswith("Error: there is no kubeconfig at")
    assert "Traceback" not in process.output()
    assert list(tmp_path.iterdir()) == []


def test_it_registers_a_url_with_certificates_from_files(installed, name):
    cluster, port = installed.cluster, free_port()
    installed.apply(guard("labels"))
    options = {
        "kubeconfig": cluster.kubeconfig(),
        "name": "by-hand",
        "url": f"https://127.0.0.1:{port}",
        "bind": f"127.0.0.1:{port}",
        "ops-bind": f"127.0.0.1:{free_port()}",
        "tls-cert": cluster.cert_file,
        "tls-key": cluster.key_file,
        "ca-file": cluster.ca_file,
    }
    command = [*COMMAND, "serve", "--watch", *(f"--{key}={value}" for key, value in options.items())]
    with cluster.run("by-hand", command) as process:
        process.wait_until(lambda: "the API server reaches the webhook" in process.output())
        assert is_protected(cluster, new_namespace(cluster, name))
    for path in CONFIGURATIONS:
        installed.admin.delete(path.replace(NAME, "by-hand")).check()


@pytest.mark.extended
def test_with_a_client_ca_only_an_api_server_that_presents_its_certificate_is_answered(private_cluster):
    cluster = private_cluster
    with closing(Release(cluster)) as release:
        checked = {"ca": cluster.ca_file.read_text(), "names": ["localhost"]}
        release.install(defaultPolicy={"action": "Strip", "rules": RULES}, clientCertificate=checked)
        pod = release.launch()
        release.endpoints.append(pod)
        pod.wait_for_log("the API server cannot reach the webhook")
        assert pod.metric("fieldkeeper_errors_total", kind="unauthorized") > 0

        port = release.webhooks()[0]["clientConfig"]["service"]["port"]
        identity = {"client-certificate": str(cluster.cert_file), "client-key": str(cluster.key_file)}
        users = [{"name": f"{NAME}.{NAMESPACE}.svc:{port}", "user": identity}]
        (kubeconfig := cluster.folder / "webhooks.json").write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "users": users})
        )
        version = {"apiVersion": "apiserver.config.k8s.io/v1"}
        plugin = version | {"kind": "WebhookAdmissionConfiguration", "kubeConfigFile": str(kubeconfig)}
        plugins = [{"name": f"{kind}AdmissionWebhook", "configuration": plugin} for kind in ("Mutating", "Validating")]
        (admission := cluster.folder / "admission.json").write_text(
            json.dumps(version | {"kind": "AdmissionConfiguration", "plugins": plugins})
        )
        cluster.flags.append(f"--admission-control-config-file={admission}")
        cluster.restart_api_server()
        wait_for("the probe", pod.at_work)
        assert is_protected(cluster, new_namespace(cluster, "team-a"))
