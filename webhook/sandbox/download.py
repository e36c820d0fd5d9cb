"""Installs one conda-forge package, with a progress display: `PACKAGE VERSION STAGING FINAL_PREFIX`.

It runs as a process of its own, because the installer's native threads cannot be interrupted.
"""

import asyncio
import os
import signal
import sys
from pathlib import Path

import rattler
from rattler.install import InstallerReporter
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


class Bar(InstallerReporter):
    """One bar for all of a package's downloads."""

    def __init__(self, progress: Progress, label: str) -> None:
        self.progress = progress
        self.task = progress.add_task(label, total=None)
        self.received: list[int] = []

    def on_download_start(self, cache_entry: int) -> int:
        self.received.append(0)
        return len(self.received) - 1

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.received[download_idx] = progress
        self.progress.update(self.task, completed=sum(self.received))


async def install(package: str, version: str, staging: Path, final: Path, progress: Progress) -> None:
    bar = Bar(progress, f"Installing {package} {version}")  # type: ignore[abstract]  # its other steps are optional
    records = await rattler.solve(
        ["conda-forge"],
        [f"{package}=={version}"],
        gateway=rattler.Gateway(cache_dir=final.with_name("repodata")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    unused = {"kubernetes-node"} - {package}  # the server's package depends on these 43 MB, and never runs them
    records = [record for record in records if record.name.normalized not in unused]
    size = sum(record.size or 0 for record in records)
    progress.update(bar.task, total=size)
    await rattler.install(
        records, staging / "prefix", cache_dir=staging / "packages", reporter=bar, alternative_target_prefix=final
    )
    progress.update(bar.task, completed=size)


def main(package: str, version: str, staging: Path, final: Path) -> int:
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # this is a background group that draws on the terminal
    console = Console(stderr=True)
    if not console.is_terminal:  # where no bar moves, say what the wait is for
        console.print(f"Fetching {package} {version} from conda-forge into {final.parent}", markup=False)
    columns = SpinnerColumn(finished_text="✓"), TextColumn("{task.description:<36}"), BarColumn(20), DownloadColumn()
    with Progress(*columns, TimeElapsedColumn(), console=console) as progress:
        console.show_cursor()  # Ctrl-C kills this process, which could then not bring the cursor back
        try:
            asyncio.run(install(package, version, staging, final, progress))
        except Exception as error:  # the installer's errors have no common base
            (staging / "error").write_text(str(error).strip())
            return 1
    return 0


if __name__ == "__main__":
    status = main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    sys.stderr.flush()
    os._exit(status)  # the native threads may still call into Python, which is unsafe while it shuts down
