"""Every command by the wall clock, start-up included, beside an earlier commit. Each run has an empty user folder.

Name some to time only those: python -m benchmarks.commands evaluate compare
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import NamedTuple

from benchmarks.earlier import ROOT, beside, earlier_release
from tubeulator import Router

COMMIT = "1fa9d37"
SOURCES = ROOT.parent / "shared" / "data"
PAIRS = 2000
EXPERIMENT = "seeds = 1\n[settings]\nepochs = 1\nepoch_routes = 4000\n[arms]\nA = {}\nB = { dropout = 0.1 }\n"


class Command(NamedTuple):
    """In its words, {in} is the folder of inputs, and {sources} that of other people's data."""

    words: str
    target: float | None = None  # times the earlier commit's seconds
    is_new: bool = False
    before: str = ""  # which is run first, in the same user folder, and not timed


_IMPORT_PATH = "import-gtfs {sources}/gtfs/path_2025.zip --out {out}/path.json"
COMMANDS = (
    Command("route Angel Brixton"),
    Command("route Angel Brixton --model exact"),
    Command("route-many {in}/pairs.csv --out {out}/routes.csv"),
    Command("evaluate", 0.25),
    Command("evaluate --model gru --split validation", 0.25),
    Command("evaluate --model gru", before="evaluate --model hybrid"),
    Command("evaluate --stress three --by-minutes", is_new=True),
    Command("evaluate --via Waterloo --limit 1000", is_new=True),
    Command("compare gru hybrid"),
    Command("compare gru hybrid --split validation", 0.25),
    Command("runs"),
    Command("train --profile quick --network {out}/path.json", 0.4, before=_IMPORT_PATH),
    Command("train --profile quick"),
    Command("train --profile quick --set objective=reward", is_new=True),
    Command("train --init hybrid --cost change=10", is_new=True),
    Command("experiment {in}/dropout.toml"),
    Command("flows", 0.5),
    Command("flows --model hybrid", 0.5),
    Command("flows --out {out}/brief.xlsx", 0.35),
    Command("flows --hours 08:00-09:00 --suspend Victoria", is_new=True),
    Command("fit-passengers --demand {in}/demand.csv --counts {in}/counts.csv"),
    Command("export Angel Brixton --out {out}/search.html"),
    Command("diagram --out {out}/london.svg"),
    Command("diagram --network {out}/path.json", before=_IMPORT_PATH),
    Command("import-gtfs {sources}/gtfs/nyc_subway_2018.zip"),
    Command("import-tfl {sources}/tfl --out {out}/london.json"),
)


def write_inputs(folder: Path) -> None:
    flows = Router.load("exact").flows()
    demand = flows.pairs[["from", "to", "journeys"]]
    demand.to_csv(folder / "demand.csv", index=False)
    demand[["from", "to"]].sample(PAIRS, random_state=0).to_csv(folder / "pairs.csv", index=False)
    counts = flows.hops.groupby(["from", "to"], as_index=False)["passengers"].sum()
    counts.to_csv(folder / "counts.csv", index=False)
    (folder / "dropout.toml").write_text(EXPERIMENT)


def seconds(command: Command, checkout: Path, inputs: Path) -> tuple[float, float]:
    """Until it ends, and until the first line reaches its log."""
    with tempfile.TemporaryDirectory() as out:
        folders = {"in": inputs, "out": out, "sources": SOURCES}
        own = os.environ | {"TUBEULATOR_HOME": f"{out}/home", "PYTHONPATH": str(checkout)}
        for words in filter(None, (command.before, command.words)):
            arguments, began = [word.format_map(folders) for word in shlex.split(words)], time.perf_counter()
            program = [sys.executable, "-m", "tubeulator", *arguments]
            with subprocess.Popen(program, cwd=checkout, env=own, stdout=PIPE, stderr=STDOUT, text=True) as process:
                assert process.stdout
                said, first_line = process.stdout.readline(), time.perf_counter() - began
                said += process.stdout.read()
            if process.returncode:
                sys.exit(f"`{words}` failed in {checkout}:\n{said}")
        return time.perf_counter() - began, first_line


def rows(only: Sequence[str] = ()) -> Iterator[tuple[str, ...]]:
    """`app` is timed with the browser."""
    yield from (("Command", "Ours", COMMIT, "Ratio", "Target", "Our first line after"), ("---",) * 6)
    checkouts = ROOT, earlier_release(COMMIT)
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(inputs := Path(folder))
        for checkout in checkouts:  # so that neither pays for compiling its modules
            subprocess.run([sys.executable, "-m", "compileall", "-q", checkout / "tubeulator"], check=True)
        for command in (each for each in COMMANDS if not only or each.words.split()[0] in only):
            words = " ".join(Path(word).name if "{" in word else word for word in command.words.split())
            label = f"`{words}`" + (", after another model" if command.before.startswith("evaluate") else "")
            if "{sources}" in command.before + command.words and not SOURCES.is_dir():
                yield label, f"needs {SOURCES}", "", "", "", ""
                continue
            ours, first_line = seconds(command, ROOT, inputs)
            if command.is_new:
                yield label, f"{ours:.1f} s", "", "", "none", f"{first_line:.1f} s"
            else:
                earlier, _ = seconds(command, checkouts[1], inputs)
                yield *beside(label, ours, earlier, "s", command.target), f"{first_line:.1f} s"


if __name__ == "__main__":
    for row in rows(sys.argv[1:]):
        print(f"| {' | '.join(row)} |", flush=True)
