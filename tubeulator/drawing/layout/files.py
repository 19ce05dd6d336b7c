"""A diagram's file (docs/diagram-layout.md), and the key that says which network it draws."""

import hashlib
import json
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from tubeulator.drawing.layout.plan import DIAGRAM, Layout, Name
from tubeulator.drawing.layout.railway import railway_of
from tubeulator.errors import NetworkError
from tubeulator.files.storage import check_output, first_problem, format_header, read_document, write_atomically
from tubeulator.network.schema import Many, Record
from tubeulator.network.topology import Topology

FORMAT_VERSION = 1
SIGNATURE = b'"tubeulator-diagram"'
Point = tuple[float, float]
Side = Literal[-1, 0, 1]


class DiagramFile(Record):
    key: str
    refusal: str = ""  # why there is no diagram
    points: Many[Point] = ()
    tracks: Many[Many[int]] = ()
    lanes: Many[tuple[int, int, Many[int]]] = ()
    names: Many[tuple[str, Point, tuple[Side, Side]]] = ()
    water: Many[Many[Point]] = ()

    @classmethod
    def of(cls, layout: Layout) -> "DiagramFile":
        return cls(
            key=diagram_key(layout.topology),
            points=layout.points.tolist(),
            tracks=tuple(layout.tracks.values()),
            lanes=tuple((*segment, tuple(lines)) for segment, lines in layout.lanes.items() if len(lines) > 1),
            names=tuple(layout.names or ()),  # type: ignore[arg-type]
            water=tuple(outline.tolist() for outline in layout.water),
        )

    def text(self) -> str:
        fields = format_header("diagram", FORMAT_VERSION) | self.model_dump(mode="json", exclude_defaults=True)
        rows = (f' "{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in fields.items())
        return "{\n" + ",\n".join(rows) + "\n}\n"

    def layout(self, topology: Topology) -> Layout:
        tracks = {(track[0], track[-1]): track for track in self.tracks if track}
        if not (
            tracks.keys() == railway_of(topology).sections.keys()
            and len(self.points) >= len(self.names) == topology.size
            and all(0 <= point < len(self.points) for track in self.tracks for point in track)
            and all(a != b for track in self.tracks for a, b in pairwise(track))
            and all(len(outline) > 3 for outline in self.water)
        ):
            raise NetworkError(f"The diagram does not fit {topology.network.title}.")
        layout = Layout(DIAGRAM, topology, np.array(self.points), tracks)
        if any(sorted(lines) != sorted(layout.lanes.get((a, b), [-1])) for a, b, lines in self.lanes):
            raise NetworkError(f"The diagram's lines are not those of {topology.network.title}.")
        layout.lanes |= {(a, b): list(lines) for a, b, lines in self.lanes}
        layout.names = [Name(*name) for name in self.names]
        layout.water = [np.array(outline) for outline in self.water]
        return layout


def read_diagram(path: Path) -> DiagramFile:
    try:
        return DiagramFile.model_validate(read_document(path, "diagram", FORMAT_VERSION, NetworkError))
    except ValidationError as error:
        raise NetworkError(f"{path} is not a valid diagram: {first_problem(error)}.") from error


def write_diagram(path: Path, diagram: DiagramFile) -> None:
    check_output(path, SIGNATURE, "a diagram")
    write_atomically(path, diagram.text().encode())


@lru_cache(maxsize=12)
def diagram_key(topology: Topology) -> str:
    """All that the generator reads. Times and colours may change freely."""
    railway = railway_of(topology)
    content = [
        [(station.name, station.lat, station.lon) for station in topology.stations],
        sorted(railway.courses),
        sorted(railway.interchanges),
        railway.walks,
        topology.network.water,
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
