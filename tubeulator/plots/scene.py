"""All that a browser needs to play searches back on a map, as plain values."""

from typing import Any

import numpy as np

from tubeulator.plots.maps.backdrop import line_colour
from tubeulator.plots.maps.layout import Layout
from tubeulator.plots.palette import ALERT, CAUTION, Screen, visible
from tubeulator.routing.disruptions import Kind
from tubeulator.routing.journey import Journey


def scene(layout: Layout, screen: Screen, journey: Journey, framed: set[int]) -> dict[str, Any]:
    """Coordinates are in thousandths of the frame's longer side, from its middle."""
    topology, inside = layout.topology, layout.world[list(framed)]
    low, high = inside.min(axis=0), inside.max(axis=0)
    scale = 1000 / max((high - low).max(), 1e-9)

    def placed(world: np.ndarray) -> list[list[float]]:
        return ((world - (low + high) / 2) * scale).round(1).tolist()

    def of_kind(*kinds: Kind) -> list[Any]:
        return [each for each in journey.disruptions if each.kind in kinds]

    delayed = {each.line for each in of_kind(Kind.DELAYED)}
    return {
        "size": ((high - low) * scale).round(1).tolist(),
        "points": placed(layout.world),
        "names": [station.name for station in topology.stations],
        "water": list(map(placed, layout.water)),
        "tracks": [
            {"colour": visible(line_colour(topology, line), screen.dark), "stations": stations, "lane": lane}
            | ({"delayed": True} if line in delayed else {})
            for line, stations, lane in layout.tracks
        ],
        "neighbours": topology.neighbours,
        "origin": journey.origin,
        "targets": journey.targets,
        **{
            kind.value: sorted({(min(hop), max(hop)) for each in of_kind(kind) for hop in each.hops})
            for kind in (Kind.CLOSED, Kind.SUSPENDED)
        },
        **{kind.value: [each.stations[0] for each in of_kind(kind)] for kind in (Kind.AVOID, Kind.SHUT)},
        "colours": {"ink": screen.ink, "paper": screen.paper, "water": screen.water, "alert": ALERT, "delay": CAUTION},
    }
