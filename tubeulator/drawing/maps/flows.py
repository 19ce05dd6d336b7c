"""The whole network, with each line as wide as its load, or as the change in it."""

from functools import partial

import numpy as np
import pandas as pd

from tubeulator.drawing.layout.plan import LINE_WIDTH
from tubeulator.drawing.layout.railway import section_of
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.crowds import add_crowds, tag_trains
from tubeulator.drawing.maps.disruptions import add_closures, add_delays, add_station_disruptions, add_suspensions
from tubeulator.drawing.maps.ribbon import FULL, STATED, Amount, add_ribbon
from tubeulator.drawing.maps.scene import Key, Layer, Unit
from tubeulator.drawing.palette import rgba, visible
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.demand import Basis
from tubeulator.passengers.flow_tables import FlowTables
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.stretches import leading_stretches
from tubeulator.passengers.words import amount_words, minutes_unit

NEW_TRACK = Unit(LINE_WIDTH, 3.5, 9)
NEW_STOP = Unit(0.62, 3.6, 9)
NAMED_STRANDED = 6
SAVINGS = (
    (0.1, "#8FD0C3", 3.5),
    (0.5, "#3FA796", 5),
    (1.5, "#14786B", 6.5),
    (4, "#2F6FD0", 8),
)  # least, colour, radius
NOTABLE_CHANGE = 0.3  # of the largest gain


def changed_stations(tables: FlowTables) -> set[int]:
    """Those of the new disruptions, those cut off, and those round the largest gains, of old journeys or new."""
    comparison, loads = tables.comparison, tables.loads
    new = [each for each in loads.disruptions if each not in comparison.usual.disruptions]
    stations = {s for each in new for group in (each.stations, *each.hops) for s in group} | {*comparison.stranded()}
    stations |= {end for _, hop in loads.topology.own_track - comparison.usual.topology.own_track for end in hop}
    if tables.compared:
        gains = tables.on_track.filter(["gain", "added"]).sum(axis=1).to_numpy()
        stations.update(loads.links.ends[gains > NOTABLE_CHANGE * gains.max()].flat)
    return set(map(int, stations))


def draw_flows(canvas: Canvas, tables: FlowTables, change: bool, scale: float | None = None) -> None:
    """With `change`, it shows where the journeys that still arrive have left, where they go, and what is new.

    Otherwise it shows the loads: for some hours, each way and with their crowding.
    """
    loads, fullness = tables.loads, tables.fullness
    hops = tables.on_track if change else tables.on_track[["passengers"]]
    is_scheme = tables.compared and tables.comparison.networks_differ
    add_ground(canvas, tables)
    is_crowds = bool(fullness and not change)
    if fullness and is_crowds:
        add_crowds(canvas, fullness, scale, relief=is_scheme)
    else:
        _add_loads(canvas, loads, hops, change, scale)
    add_changes(canvas, tables)
    if fullness:
        tag_trains(canvas, fullness, tables.compared, is_scheme)
    for end in () if is_crowds else leading_stretches(loads, hops, 1)[["from", "to"]].to_numpy().flat:
        canvas.name_first([loads.topology.index[end]], plain_too=True)
    add_stranded(canvas, tables.comparison)


def add_ground(canvas: Canvas, tables: FlowTables) -> None:
    """What goes under the loads."""
    add_delays(canvas, tables.loads.disruptions)
    canvas.add_network()
    canvas.add_sections()


def add_changes(canvas: Canvas, tables: FlowTables) -> None:
    """What is disrupted or proposed, which goes over the loads, and the stations."""
    disruptions = tables.loads.disruptions
    add_suspensions(canvas, disruptions, over_ribbon=True)
    add_new_track(canvas)
    add_closures(canvas, disruptions)
    canvas.add_stations()
    add_station_disruptions(canvas, disruptions)


def _add_loads(canvas: Canvas, loads: Loads, hops: pd.DataFrame, change: bool, scale: float | None) -> None:
    values = hops["gain" if change else "passengers"].to_numpy()
    added = hops["added"].to_numpy() if "added" in hops else 0 * values
    figures = np.c_[values + added.clip(max=0), added.clip(min=0)]  # a baseline's own new stations are a plain loss
    figures[np.abs(figures) < 1e-7 * loads.demand.total] = 0
    rows = zip(loads.links.ends.tolist(), loads.links.line.tolist(), figures.tolist())
    amounts = [Amount(start, end, line, amount, new) for (start, end), line, (amount, new) in rows]
    widest = float(np.clip(5.5 * canvas.frame.em, 9, FULL.least))  # or on a phone the ribbons would be one blot
    add_ribbon(
        canvas,
        amounts,
        signed=change,
        full=scale,
        unit=FULL._replace(least=widest) if scale is None else STATED,
        words=partial(amount_words, loads.demand),
        caption="of journeys" if loads.demand.basis == Basis.EVEN else "passengers",
    )


def add_new_track(canvas: Canvas) -> None:
    """A proposal's, in its line's colour over whatever is drawn. Over that go the stations that are covered."""
    topology, paper, dark = canvas.topology, rgba(canvas.screen.paper), canvas.screen.dark
    hops = sorted({(line, section_of(*hop)) for line, hop in topology.own_track if hop in topology.hop_index})
    rows = [
        {"path": canvas.tracks.section(*hop), "colour": rgba(visible(canvas.line_colour(line), dark)), "width": 1}
        for line, hop in hops
    ]
    canvas.add(Layer("paths", "new-track-bed", [row | {"colour": paper, "width": 1.5} for row in rows], NEW_TRACK))
    canvas.add(Layer("paths", "new-track", rows, NEW_TRACK))
    for _, hop in hops:
        canvas.keep_clear(hop, 1.5, NEW_TRACK)
    canvas.raise_stations()
    stops = sorted({*(end for _, hop in hops for end in hop), *topology.new_stations})
    dots = [canvas.dot(station, 1, paper, rgba(canvas.screen.ink)) for station in stops]
    canvas.add(Layer("dots", "new-stops", dots, NEW_STOP, pickable=True))
    canvas.name_first(reversed(stops), plain_too=True)


def draw_savings(canvas: Canvas, comparison: Comparison) -> None:
    """Each station's dot has the minutes that the average journey from it saves."""
    journeys = comparison.loads.demand.journeys * ~np.isnan(comparison.extra_minutes)
    saved = -(journeys * np.nan_to_num(comparison.extra_minutes)).sum(axis=1) / journeys.sum(axis=1).clip(1e-300)
    canvas.add_network()
    canvas.add_stations()
    dots, paper, unit = [], rgba(canvas.screen.paper), minutes_unit(comparison.is_perceived)
    for place in np.argsort(saved).tolist():
        if band := next((band for band in reversed(SAVINGS) if saved[place] >= band[0]), None):
            words = f"Saves {saved[place]:.1f} {unit} a journey"
            dots += [canvas.dot(s, band[2], rgba(band[1]), paper, words) for s in comparison.loads.demand.places[place]]
    add_new_track(canvas)
    canvas.add_dots("saved", dots)
    canvas.keys += [
        Key(f"{least:g}+ {unit} saved", colour, 2 * radius, shape="disc") for least, colour, radius in SAVINGS
    ]


def add_stranded(canvas: Canvas, comparison: Comparison, words: str = "Cut off") -> None:
    conditions, screen = comparison.loads.automaton.conditions, canvas.screen
    stranded = [station for station in comparison.stranded() if not (conditions.shut | conditions.avoided)[station]]
    dots = [canvas.dot(station, 4.5, rgba(screen.ink), rgba(screen.paper), words) for station in stranded]
    canvas.add_dots("stranded", dots)
    if stranded:
        canvas.keys.append(Key(words, screen.ink, 9, shape="disc"))
    canvas.name_first(stranded, plain_too=len(stranded) <= NAMED_STRANDED)
