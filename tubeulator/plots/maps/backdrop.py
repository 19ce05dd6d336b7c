"""The rows that every map of a network shares. They are built, and written as JSON, once."""

from collections.abc import Iterable
from functools import lru_cache

from tubeulator.network.topology import Topology
from tubeulator.plots.maps.deck_json import Row, SharedRows
from tubeulator.plots.maps.layout import Layout, to_degrees
from tubeulator.plots.palette import WALKING, Screen, rgba, visible
from tubeulator.text.markup import html_text


def line_colour(topology: Topology, line: int) -> str:
    lines = topology.network.lines
    return lines[line].colour if line < len(lines) else WALKING


def station_tip(topology: Topology, station: int, note: str = "") -> str:
    note = note or ", ".join(topology.line_names[line] for line in sorted(topology.lines_at[station]))
    return "\n".join(filter(None, [topology.name(station), note]))


@lru_cache(maxsize=12)
def water_rows(layout: Layout) -> SharedRows:
    return SharedRows({"outline": to_degrees(outline).round(5).tolist()} for outline in layout.water)


@lru_cache(maxsize=24)
def track_rows(layout: Layout, dark: bool, opacity: float) -> SharedRows:
    def colour(line: int) -> list[int]:
        return rgba(visible(line_colour(layout.topology, line), dark), opacity)

    return SharedRows(
        {"path": [layout.points[s] for s in stations], "colour": colour(line), "width": 1.4 + opacity, "offset": lane}
        for line, stations, lane in layout.tracks
    )


@lru_cache(maxsize=12)
def station_rows(layout: Layout) -> SharedRows:
    tips = (station_tip(layout.topology, station) for station in range(layout.topology.size))
    return SharedRows({"station": i, "at": at, "tip": tip} for i, (at, tip) in enumerate(zip(layout.points, tips)))


@lru_cache(maxsize=12)
def section_rows(layout: Layout) -> SharedRows:
    return SharedRows(section_row(layout, *section) for section in layout.sections)


def section_row(layout: Layout, a: int, b: int) -> Row:
    topology = layout.topology
    lines = ", ".join(topology.line_names[line] for line in layout.sections[min(a, b), max(a, b)])
    tip = f"{topology.name(a)} – {topology.name(b)}\n{lines}"
    return {"section": [a, b], "path": [layout.points[a], layout.points[b]], "tip": tip}


def legend_html(topology: Topology, screen: Screen, lines: Iterable[int] | None = None) -> str:
    items = (
        f'<span><i style="background:{visible(line_colour(topology, line), screen.dark)}"></i>'
        f"{html_text(topology.line_names[line])}</span>"
        for line in (range(topology.walk_line) if lines is None else lines)
    )
    return f'<div class="legend">{"".join(items)}</div>'
