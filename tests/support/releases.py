"""The last release, taken from the repository's history. Tests that use it need a full clone."""

import os
import subprocess
from unittest import mock

from tools.harness.release import ROOT

LAST_RELEASE = "af6c2d7"


def last_release(folder):
    """Unpacks its package and its chart into the folder, and returns that."""
    source = subprocess.check_output(["git", "archive", LAST_RELEASE, "webhook", "charts"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=source, cwd=folder, check=True)
    return folder


def run_as(source):
    """Servers that start inside this block run the package in `source`."""
    return mock.patch.dict(os.environ, PYTHONPATH=str(source))
