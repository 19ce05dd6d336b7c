"""Each kind of disruption's own mark on a Canvas."""

from tubeulator.drawing.maps.backdrop import places
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import ALERT, CAUTION, blend, rgba, visible
from tubeulator.network.topology import Hop
from tubeulator.routing.disruptions import Disruption, Disruptions, Kind, disruption_words


def add_delays(canvas: Canvas, disruptions: Disruptions) -> None:
    """An amber glow along the line. It goes under the network."""
    glow, rows = blend(canvas.screen.paper, CAUTION, 0.42), []
    for each in _of_kind(disruptions, Kind.DELAYED):
        words = disruption_words(canvas.topology, each)
        strokes = (stroke.points for stroke in canvas.layout.strokes if stroke.line == each.line)
        rows += [{"path": places(canvas.layout, s), "colour": rgba(glow), "width": 13, "tip": words} for s in strokes]
        canvas.keys.append(Key(words, glow, 11))
    canvas.add_paths("delayed", rows, pickable=False)


def add_suspensions(canvas: Canvas, disruptions: Disruptions, over_ribbon: bool = False) -> None:
    """The line's own colour, broken up, between red edges. It goes under the routes: other lines may still run.

    Over a ribbon it is narrower, so that what those lines carry shows beside it.
    """
    edge, bed, dash = (6.2, 3, 1.6) if over_ribbon else (8.6, 6.4, 2.4)
    edges, beds, dashes = [], [], []
    for each in _of_kind(disruptions, Kind.SUSPENDED):
        colour = rgba(visible(canvas.line_colour(each.line), canvas.screen.dark))
        edges += _section_rows(canvas, each, rgba(ALERT), edge)
        beds += _section_rows(canvas, each, rgba(canvas.screen.paper), bed)
        dashes += _section_rows(canvas, each, colour, dash)
        canvas.keys.append(Key(disruption_words(canvas.topology, each), canvas.screen.paper, min(bed, 6), ALERT))
    for row in edges if over_ribbon else ():
        canvas.keep_clear(row["section"], edge)
    canvas.add_paths("suspended-bed", edges + beds, pickable=False)
    canvas.add_paths("suspended", dashes, dashed=True)


def add_closures(canvas: Canvas, disruptions: Disruptions) -> None:
    """Red dashes, with a cross in the middle."""
    closures, paper = _of_kind(disruptions, Kind.CLOSED), rgba(canvas.screen.paper)
    beds = [row for each in closures for row in _section_rows(canvas, each, paper, 8)]
    canvas.add_paths("closed-bed", beds)
    canvas.add_paths("closed", [row | {"colour": rgba(ALERT), "width": 4} for row in beds], dashed=True)
    canvas.keys += [Key(disruption_words(canvas.topology, each), ALERT, 4, shape="dashes") for each in closures]
    for row in beds:
        canvas.keep_clear(row["section"], 20)
    middles = [canvas.tracks.middle(row["section"]) for row in beds]
    crosses = [{"at": at, "text": "×", "ink": rgba("#FFFFFF"), "back": rgba(ALERT)} for at in middles]
    canvas.add_signs("closed-signs", crosses, 12)


def add_station_disruptions(canvas: Canvas, disruptions: Disruptions) -> None:
    """A red disc where no train may pass. A red ring where trains run through but nobody may use them."""
    red, paper, name = rgba(ALERT), rgba(canvas.screen.paper), canvas.topology.name
    avoided, shut = ([each.stations[0] for each in _of_kind(disruptions, kind)] for kind in (Kind.AVOID, Kind.SHUT))
    canvas.add_dots("avoided", [canvas.dot(station, 6.5, red, paper, "Avoided") for station in avoided])
    rings = [(8, [0, 0, 0, 1]), (5.5, paper)]
    canvas.add_dots("shut", [canvas.dot(s, radius, fill, red, "Shut") for s in shut for radius, fill in rings])
    canvas.keys += [Key("Avoided", ALERT, 11, shape="disc")] if avoided else []
    canvas.keys += [Key("Shut", canvas.screen.paper, 11, ALERT, "disc")] if shut else []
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

    stopped = disruption.links(canvas.topology)
    sections = sorted({section for line, hop in stopped for section in canvas.sections_along(hop, line)})
    return [canvas.path(section, colour, width, tip(section), section=section) for section in sections]
