"""A job for the upload page, in a process of its own: `python -m tubeulator.ui.worker STATUS_FILE JOB_JSON`.

It keeps STATUS_FILE up to date with a `Status`, which is all that the page reads.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tubeulator.errors import TubeulatorError
from tubeulator.files.storage import write_atomically

STRESS_PAIRS = 200  # the navigator thinks afresh for each: 1,000 would triple the wait on New York


class Status(NamedTuple):
    share: float = 0.0  # that is done
    activity: str = "Starting"
    error: str = ""
    report: tuple[str, ...] = ()
    route_types: tuple[int, ...] = ()  # that the feed has, if it has none of those asked for

    @classmethod
    def read(cls, path: Path) -> "Status":
        return cls(**json.loads(path.read_bytes())) if path.is_file() else cls()

    def write(self, path: Path) -> None:
        write_atomically(path, json.dumps(self._asdict()).encode())


def import_feed(status: Path, feed: str, out: str, options: dict[str, Any], title: str) -> None:
    from tubeulator.network import gtfs
    from tubeulator.network.files import save_network

    network, report = gtfs.import_gtfs(Path(feed), gtfs.GtfsOptions.as_typed(**options))
    save_network(network.model_copy(update={"title": title}) if network.title == network.name else network, Path(out))
    Status(1, "Done", report=tuple(report.lines())).write(status)


def train_quickly(status: Path, network: str, decoder: str, folder: str) -> None:
    from tubeulator.routing.automaton import load_automaton
    from tubeulator.training.run import train
    from tubeulator.training.setup import plan_run

    automaton, resume = load_automaton(network), Path(folder).is_dir()
    train(
        automaton, *plan_run(automaton.topology, decoder, "quick", {}, Path(folder), resume), resume, _reporter(status)
    )


def evaluate(status: Path, network: str, model: str) -> None:
    from tubeulator.evaluation.checkpoints import evaluate_model

    evaluate_model(model, network, save=True, report=_reporter(status), stress_pairs=STRESS_PAIRS)


def _reporter(status: Path) -> Callable[[float, str], None]:
    last = Status()

    def report(share: float, activity: str) -> None:
        nonlocal last
        if (now := Status(round(share, 2), activity)) != last:
            (last := now).write(status)

    return report


JOBS: dict[str, Any] = {"import": import_feed, "train": train_quickly, "evaluate": evaluate}

if __name__ == "__main__":
    status_file, job = Path(sys.argv[1]), json.loads(sys.argv[2])
    try:
        JOBS[job.pop("job")](status_file, **job)
    except TubeulatorError as error:
        Status(error=str(error), route_types=getattr(error, "available", ())).write(status_file)
        sys.exit(1)
