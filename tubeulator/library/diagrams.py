"""A network's diagram, as tables and as a picture."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tubeulator.drawing.layout.plan import DIAGRAM, Layout
from tubeulator.drawing.layout.store import layout_to_show
from tubeulator.errors import DiagramWarning
from tubeulator.network.files import load_network
from tubeulator.network.schema import Network
from tubeulator.network.topology import Topology

if TYPE_CHECKING:
    import pydeck

    from tubeulator.drawing.maps.canvas import Canvas

NOTEBOOK_SIZE = (900, 520)


class Diagram:
    """A schematic map of a network: where each station is drawn, and the course of each track.

    Lengths are in ems: every name fits when it is set in type of size 1. x runs east, and y north.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    @property
    def kind(self) -> str:
        """ "diagram", or "magnified" for a network that is too large or too dense for one."""
        return self.layout.kind

    @cached_property
    def stations(self) -> pd.DataFrame:
        """A table of each station's `x` and `y`, indexed by its id."""
        topology = self.layout.topology
        ids = pd.Index([station.id for station in topology.stations], name="id")
        return pd.DataFrame(self.layout.points[: topology.size], ids, ["x", "y"], copy=True)

    @cached_property
    def tracks(self) -> dict[tuple[str, str], list[tuple[float, float]]]:
        """For each hop that a train makes, by its stations' ids: the middle of its track, with sharp corners."""
        topology = self.layout.topology
        return {
            (topology.stations[a].id, topology.stations[b].id): [
                (x, y) for x, y in self.layout.corners((a, b)).tolist()
            ]
            for a, b in topology.hops
            if min(topology.hop_minutes[a, b]) != topology.walk_line
        }

    def map(self, *, dark: bool = False) -> "pydeck.Deck":
        """An interactive map of the whole network. Showing it needs the internet, from which pydeck loads."""
        return self._canvas(dark).deck()

    def save(self, path: str | Path, *, dark: bool = False, title: str | None = None) -> None:
        """Write an .svg, .png or .pdf file with every name, a legend and the data's credit."""
        from tubeulator.drawing.sheet import chosen_title

        self._canvas(dark).save(path, chosen_title(title, self.layout.topology.network.title))

    def _canvas(self, dark: bool) -> "Canvas":
        from tubeulator.drawing.maps.canvas import Canvas
        from tubeulator.drawing.palette import Screen

        topology = self.layout.topology
        canvas = Canvas(topology, Screen(dark=dark), NOTEBOOK_SIZE, range(topology.size), layout=self.layout)
        canvas.add_network(opacity=1)
        canvas.add_stations()
        return canvas

    def __repr__(self) -> str:
        return f"<Diagram, {self.layout.topology.network.title}: {self.layout.topology.size} stations>"

    def _repr_svg_(self) -> str:
        return self._canvas(False).svg(self.layout.topology.network.title)


def diagram(network: str | Path | Network = "london") -> Diagram:
    """Return the diagram of a network, which may be given as a name, a file or a `Network`.

    The diagrams of the bundled networks are ready-made. Any other is drawn on the first call, and kept in the user
    folder. A network that is too large or too dense gets its geographic map with the centre magnified, and a
    `DiagramWarning`.
    """
    return Diagram(layout_for(Topology(network if isinstance(network, Network) else load_network(network))))


def layout_for(topology: Topology, kind: str = DIAGRAM) -> Layout:
    """ "diagram", "magnified" or "geography". It waits for a diagram to be drawn, and warns if there can be none."""
    shown = layout_to_show(topology, kind, wait=True)
    if shown.notice:
        warnings.warn(shown.notice, DiagramWarning, stacklevel=3)
    return shown.layout
