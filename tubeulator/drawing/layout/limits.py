"""Which networks are too large or too dense to get a diagram."""

from tubeulator.drawing.layout.railway import railway_of
from tubeulator.errors import NetworkError
from tubeulator.network.topology import Topology

MAX_STATIONS = 800
MAX_CHAINS = 450
MAX_LANES = 10


class DiagramError(NetworkError):
    """The network is too large or too dense for a diagram."""


def check_drawable(topology: Topology) -> None:
    """The refusals that take no time."""
    title = topology.network.title
    if topology.size > MAX_STATIONS:
        raise DiagramError(
            f"{title} is too large for a diagram: it has {topology.size:,} stations, over {MAX_STATIONS}."
        )
    if (lanes := max(map(len, railway_of(topology).sections.values()))) > MAX_LANES:
        raise DiagramError(f"{title} is too dense for a diagram: {lanes} lines share one track, over {MAX_LANES}.")
