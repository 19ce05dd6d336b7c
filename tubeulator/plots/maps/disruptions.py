"""Each kind of disruption's own mark on a Canvas."""

import numpy as np

from tubeulator.network.topology import Hop
from tubeulator.plots.maps.canvas import Canvas, Row
from tubeulator.plots.palette import ALERT, CAUTION, rgba, visible
from tubeulator.routing.disruptions import Disruption, Disruptions, Kind, disruption_words


def add_delays(canvas: Canvas, disruptions: Disruptions) -> None:
    """An amber glow along the line. It goes under the routes."""
    rows = [
        canvas.path(track.stations, rgba(CAUTION, 0.42), 13, disruption_words(canvas.topology, each))
        for each in disruptions
        if each.kind == Kind.DELAYED
        for track in canvas.layout.tracks
        if track.line == each.line
    ]
    canvas.add_paths("delayed", rows, pickable=False)


def add_suspensions(canvas: Canvas, disruptions: Disruptions) -> None:
    """The line's own colour, broken up, between red edges. It goes under the routes: other lines may still run."""
    edges, beds, dashes = [], [], []
    for each in _of_kind(disruptions, Kind.SUSPENDED):
        colour = rgba(visible(canvas.line_colour(each.line), canvas.screen.dark))
        edges += _section_rows(canvas, each, rgba(ALERT, 0.85), 9)
        beds += _section_rows(canvas, each, rgba(canvas.screen.paper), 6.4)
        dashes += _section_rows(canvas, each, colour, 2.4)
    canvas.add_paths("suspended-bed", edges + beds, pickable=False)
    canvas.add_paths("suspended", dashes, dashed=True)


def add_closures(canvas: Canvas, disruptions: Disruptions) -> None:
    """Red dashes, with a cross in the middle."""
    closures, paper = _of_kind(disruptions, Kind.CLOSED), rgba(canvas.screen.paper)
    beds = [row for each in closures for row in _section_rows(canvas, each, paper, 8)]
    canvas.add_paths("closed-bed", beds)
    canvas.add_paths("closed", [row | {"colour": rgba(ALERT), "width": 4} for row in beds], dashed=True)
    middles = [np.mean(row["path"], axis=0).tolist() for row in beds]
    crosses = [{"at": at, "text": "×", "ink": rgba("#FFFFFF"), "back": rgba(ALERT)} for at in middles]
    canvas.add_signs("closed-signs", crosses, 12)


def add_station_disruptions(canvas: Canvas, disruptions: Disruptions) -> None:
    """A red disc where no train may pass. A red ring where trains run through but nobody may use them."""
    red, paper, name = rgba(ALERT), rgba(canvas.screen.paper), canvas.topology.name
    avoided, shut = ([each.stations[0] for each in _of_kind(disruptions, kind)] for kind in (Kind.AVOID, Kind.SHUT))
    canvas.add_dots("avoided", [canvas.dot(station, 6.5, red, paper, "Avoided") for station in avoided])
    rings = [(8, [0, 0, 0, 1]), (5.5, paper)]
    canvas.add_dots("shut", [canvas.dot(s, radius, fill, red, "Shut") for s in shut for radius, fill in rings])
    for station in avoided:
        canvas.label(station, f"× {name(station)}", ALERT)
    for station in shut:
        canvas.label(station, f"{name(station)}: shut", ALERT)


def _of_kind(disruptions: Disruptions, kind: Kind) -> list[Disruption]:
    return [each for each in disruptions if each.kind == kind]


def _section_rows(canvas: Canvas, disruption: Disruption, colour: list[int], width: float) -> list[Row]:
    def tip(section: Hop) -> str:
        closed = disruption.kind == Kind.CLOSED
        what = "Closed" if closed else f"{canvas.topology.line_names[disruption.line]} suspended"
        return f"{what}\n{' – '.join(map(canvas.topology.name, section))}"

    sections = sorted({(min(hop), max(hop)) for hop in disruption.hops})
    return [canvas.path(section, colour, width, tip(section), section=section) for section in sections]
