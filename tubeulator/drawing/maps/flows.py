"""The whole network, with each line as wide as its load, or as the change in it."""

from functools import partial

from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.disruptions import add_closures, add_delays, add_station_disruptions, add_suspensions
from tubeulator.drawing.maps.ribbon import Amount, add_ribbon
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import rgba
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.demand import Basis
from tubeulator.passengers.flow_tables import FlowTables
from tubeulator.passengers.stretches import leading_stretches
from tubeulator.passengers.words import amount_words

NAMED_STRANDED = 6
NOTABLE_CHANGE = 0.3  # of the largest gain


def changed_stations(tables: FlowTables) -> set[int]:
    """Those of the new disruptions, those cut off, and those round the largest gains."""
    comparison, loads = tables.comparison, tables.loads
    new = [each for each in loads.disruptions if each not in comparison.usual.disruptions]
    stations = {s for each in new for group in (each.stations, *each.hops) for s in group} | {*comparison.stranded()}
    if tables.compared:
        gains = tables.hops["gain"].to_numpy()[: loads.links.size]
        stations.update(loads.links.ends[gains > NOTABLE_CHANGE * gains.max()].flat)
    return set(map(int, stations))


def draw_flows(canvas: Canvas, tables: FlowTables, change: bool) -> None:
    """With `change`, it shows where the journeys that still arrive have left, and where they go."""
    comparison, loads, links = tables.comparison, tables.loads, tables.loads.links
    hops = tables.hops if change else tables.hops[["passengers"]]
    values = hops["gain" if change else "passengers"].to_numpy()
    noise = 1e-7 * loads.demand.total
    rows = zip(links.ends.tolist(), links.line.tolist(), values.tolist())
    amounts = [Amount(start, end, line, value) for (start, end), line, value in rows if abs(value) > noise]
    add_delays(canvas, loads.disruptions)
    canvas.add_network()
    canvas.add_sections()
    add_ribbon(
        canvas,
        amounts,
        signed=change,
        words=partial(amount_words, loads.demand),
        caption="of journeys" if loads.demand.basis == Basis.EVEN else "passengers",
    )
    add_suspensions(canvas, loads.disruptions, over_ribbon=True)
    add_closures(canvas, loads.disruptions)
    canvas.add_stations()
    add_station_disruptions(canvas, loads.disruptions)
    for end in leading_stretches(loads, hops, 1)[["from", "to"]].to_numpy().flat:
        canvas.label(loads.topology.index[end])
    _add_stranded(canvas, comparison)


def _add_stranded(canvas: Canvas, comparison: Comparison) -> None:
    conditions, screen = comparison.loads.automaton.conditions, canvas.screen
    stranded = [station for station in comparison.stranded() if not (conditions.shut | conditions.avoided)[station]]
    dots = [canvas.dot(station, 4.5, rgba(screen.ink), rgba(screen.paper), "Cut off") for station in stranded]
    canvas.add_dots("stranded", dots)
    if stranded:
        canvas.keys.append(Key("Cut off", screen.ink, 9, shape="disc"))
    for station in stranded if len(stranded) <= NAMED_STRANDED else ():
        canvas.label(station, optional=True)
