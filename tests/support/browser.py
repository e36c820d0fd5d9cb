"""The Chromium on PATH, headless and with no network traffic of its own."""

import shutil
from contextlib import contextmanager

NAMES = "chromium", "chromium-browser", "google-chrome"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SCREENS = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 360, "height": 740}}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright  # only `make test-all` installs it

    program = next(filter(None, map(shutil.which, NAMES)), None)
    assert program, "The tests of the report need Chromium on PATH. On Debian, install the package chromium."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()
