"""Results on London that take too long to work out while a page waits. `scripts/measure_london.py` makes them."""

from functools import cache

from tubeulator.errors import CheckpointError
from tubeulator.files.storage import write_atomically
from tubeulator.network.files import load_network
from tubeulator.network.schema import Many, Record, Service, Text
from tubeulator.network.topology import Topology
from tubeulator.passengers.defaults import FOLDER
from tubeulator.passengers.documents import load_record, record_content

FILE = FOLDER / "london-results.json"
KIND = "passenger-results"
FORMAT_VERSION = 1


class LondonResults(Record):
    fingerprint: Text  # of the network
    credit: Text
    errors: dict[str, float]  # by model: its loads from the demand of 2014, against that year's counts
    closures: dict[str, Many[dict[str, str | float]]]  # by model: the first rows of `rank_closures`


def london_results(topology: Topology) -> LondonResults | None:
    """None for any other network. The fingerprint ignores trains, on which these depend."""
    is_london = _stored().fingerprint == topology.fingerprint and topology.network.services == _services()
    return _stored() if is_london else None


def save_london_results(results: LondonResults) -> None:
    write_atomically(FILE, record_content(results, KIND, FORMAT_VERSION))


@cache
def _services() -> tuple[Service, ...]:
    return load_network("london").services


@cache
def _stored() -> LondonResults:
    return load_record(LondonResults, FILE, KIND, FORMAT_VERSION, CheckpointError)
