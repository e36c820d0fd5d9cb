import json

import pytest
import yaml
from click.testing import CliRunner

from tests.support.manifests import create, deployment
from webhook.cli.main import main


@pytest.fixture
def run(cluster):
    """A command, in this process, as a user of the shared cluster. It has to exit with `code`."""

    def invoke(*arguments, user="admin", code=0, on=cluster):
        command = [*map(str, arguments), f"--kubeconfig={on.kubeconfig(user)}"]
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def data(run):
    """What a command prints with -o json."""
    return lambda *arguments, **options: json.loads(run(*arguments, "-o", "json", **options).stdout)


@pytest.fixture
def deploy(cluster, namespace):
    """Creates a Deployment in the test's namespace as a user, and returns its path."""

    def create_as(user, name="web", container=None, **query):
        return create(cluster, user, namespace, "deployments", deployment(name, **(container or {})), **query)

    return create_as


@pytest.fixture
def saved(tmp_path):
    """Writes documents to a new file."""

    def save(*documents):
        path = tmp_path / f"file-{len(list(tmp_path.iterdir()))}.yaml"
        path.write_text(yaml.safe_dump_all(json.loads(json.dumps(documents))))
        return path

    return save
