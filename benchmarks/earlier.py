"""The release that today's speeds are set beside, unpacked from the repository's history."""

import io
import subprocess
import tarfile
from pathlib import Path

COMMIT = "80df989"
ROOT = Path(__file__).parent.parent


def earlier_release(commit: str = COMMIT) -> Path:
    """`python -m tubeulator` in this folder runs it, on today's libraries."""
    if not (folder := ROOT / "build" / commit).exists():
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(["git", "archive", commit], cwd=ROOT))) as archive:
            archive.extractall(folder, filter="data")
    return folder


def beside(work: str, ours: float, earlier: float, unit: str, target: float | None) -> tuple[str, ...]:
    times = (f"{each:.{int(unit == 's')}f} {unit}" for each in (ours, earlier))
    verdict = f"≤ {target:g}×: {'met' if ours <= target * earlier else 'MISSED'}" if target else "none"
    return work, *times, f"{ours / earlier:.2f}× its time", verdict
