"""Flows as a map, and as the files that `Flows.save` writes."""

import codecs
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import pandas as pd

from tubeulator.drawing.saving import PICTURES, checked_format, checked_suffix, picture
from tubeulator.errors import ConfigError
from tubeulator.files import workbooks
from tubeulator.files.storage import check_output, write_atomically
from tubeulator.network.clock import When
from tubeulator.passengers import geojson
from tubeulator.passengers.flow_tables import FlowTables
from tubeulator.text.markup import csv_bytes

if TYPE_CHECKING:
    from tubeulator.drawing.maps.canvas import Canvas

TABLES = ("hops", "pairs", "stations", "lines")
HOURLY = "hourly"  # one more, of flows for some hours
PLAYER = ".html"
_FIGURES = (*PICTURES, PLAYER)
A4_MAP = (880, 560)  # pixels. Across the page, its names are 6.7 points, and larger in landscape
_HEADINGS = re.compile(
    rb"from,to,(line,(hours,)?)?(passengers|share|journeys),(\w+,)*from_name,to_name|id,name,entries,exits,|id,line,boardings,"
)
_SIGNATURES: dict[str, bytes | re.Pattern[bytes]] = {
    ".csv": _HEADINGS,
    ".xlsx": workbooks.SIGNATURE,
    ".geojson": geojson.SIGNATURE,
}


class Results(Protocol):
    """What is needed of `Flows`, which calls this module."""

    @property
    def tables(self) -> FlowTables: ...
    def for_people(self, table: str | pd.DataFrame) -> pd.DataFrame: ...
    def title(self) -> str: ...
    def summary(self) -> str: ...
    def notes(self) -> list[str]: ...


class FlowView(NamedTuple):
    """The arguments of `Flows.map`."""

    change: bool = True
    layout: str = "diagram"
    dark: bool = False
    crop: bool = False
    scale: float | None = None


def check_flows_output(path: str | Path) -> str:
    """Its suffix, if flows may be saved there. A name with none, or with .txt, is for CSV."""
    if not isinstance(path, str | Path):
        raise ConfigError(f"To save flows, give a file's path, not {path!r}.")
    is_text = Path(path).suffix.lower() in ("", ".txt")
    if (suffix := ".csv" if is_text else checked_suffix(path, *_FIGURES, *_SIGNATURES)) in _FIGURES:
        return checked_format(path, suffix)
    check_output(Path(path).expanduser(), _SIGNATURES[suffix], "the results of flows")
    return suffix


def save_flows(flows: Results, path: str | Path, table: str | pd.DataFrame, view: FlowView, title: str | None) -> None:
    from tubeulator.drawing.sheet import chosen_title

    suffix, title = check_flows_output(path), chosen_title(title, flows.title())
    if suffix in PICTURES:
        content = picture(flows_svg(flows, view, title), suffix)
    elif suffix == PLAYER:
        content = flows_player(flows, view, title).encode()
    elif suffix == ".geojson":
        rows = flows.for_people(table)
        content = geojson.flows_geojson(flows.tables, rows, title, [flows.summary(), *flows.notes()])
    else:
        content = flows_workbook(flows, title) if suffix == ".xlsx" else flows_csv(flows, table)
    write_atomically(Path(path).expanduser(), content)


def flows_csv(flows: Results, table: str | pd.DataFrame) -> bytes:
    content = csv_bytes(flows.for_people(table))
    # Excel needs the byte-order mark only for accents, and other programs are better without it.
    return plain if (plain := content.removeprefix(codecs.BOM_UTF8)).isascii() else content


def flows_workbook(flows: Results, title: str | None = None) -> bytes:
    """A sheet for each table, and one of notes."""
    names = [*TABLES, HOURLY] if len(flows.tables.loads.when.hours) > 1 else TABLES
    sheets, most = {name: flows.for_people(name) for name in names}, workbooks.MOST_ROWS
    notes = [title or flows.title(), flows.summary(), *flows.notes()]
    if len(flows.tables.pairs) > most:
        sheets["pairs"] = sheets["pairs"].loc[flows.tables.pairs["journeys"].nlargest(most).index]
        notes.append(f"A sheet holds only the {most:,} busiest pairs. Save them as CSV to have them all.")
    return workbooks.workbook_bytes(sheets | {"notes": pd.DataFrame({"notes": notes})})


def flows_svg(flows: Results, view: FlowView, title: str | None = None) -> str:
    return flows_canvas(flows, view).svg(flows.title() if title is None else title, flows.summary())


def check_playable(when: When) -> None:
    if len(when.hours) < 2:
        raise ConfigError(
            "The player goes from hour to hour, so it needs flows for two or more hours. Give a range, such as "
            '"06:00-10:00", or "all" for the whole day.'
        )


def flows_player(flows: Results, view: FlowView, title: str | None = None) -> str:
    """The hours, played one after another, as one HTML file."""
    from tubeulator.drawing.palette import Screen
    from tubeulator.drawing.player import DAY, player_page
    from tubeulator.drawing.player.day import day_show
    from tubeulator.library.diagrams import layout_for

    check_playable(flows.tables.loads.when)
    layout, screen = layout_for(flows.tables.loads.topology, view.layout), Screen(dark=view.dark)
    data, keys = day_show(layout, screen, flows.tables)
    return player_page(layout, screen, data, title or flows.title(), flows.summary(), DAY, keys, flows.notes())


def flows_canvas(flows: Results, view: FlowView) -> "Canvas":
    from tubeulator.drawing.maps.canvas import Canvas
    from tubeulator.drawing.maps.flows import changed_stations
    from tubeulator.drawing.palette import Screen
    from tubeulator.library.diagrams import NOTEBOOK_SIZE, layout_for

    topology = flows.tables.loads.topology
    framed = (view.crop and sorted(changed_stations(flows.tables))) or range(topology.size)
    size, plan = A4_MAP if view.crop else NOTEBOOK_SIZE, layout_for(topology, view.layout)
    canvas = Canvas(topology, Screen(dark=view.dark), size, framed, layout=plan)
    canvas.keeps_size = view.crop
    draw_on(canvas, flows, view.change, view.scale)
    return canvas


def draw_on(canvas: "Canvas", flows: Results, change: bool, scale: float | None = None) -> None:
    from tubeulator.drawing.maps.flows import draw_flows

    draw_flows(canvas, flows.tables, change and flows.tables.compared, scale)
    canvas.notes += flows.notes()
    canvas.redrawn = partial(_redrawn, flows, FlowView(change, canvas.layout.kind, canvas.screen.dark))


def _redrawn(flows: Results, view: FlowView, crop: bool, scale: float | None) -> "Canvas":
    return flows_canvas(flows, view._replace(crop=crop, scale=scale))
