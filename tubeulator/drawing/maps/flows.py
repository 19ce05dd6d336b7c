"""The whole network, with each line as wide as its load, or as the change in it."""

from functools import partial

from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.disruptions import add_closures, add_delays, add_station_disruptions, add_suspensions
from tubeulator.drawing.maps.ribbon import Amount, add_ribbon
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import rgba
from tubeulator.passengers.comparison import Comparison
from tubeulator.passengers.demand import Basis
from tubeulator.passengers.stretches import leading_stretches
from tubeulator.passengers.words import amount_words

NAMED_STRANDED = 6


def draw_flows(canvas: Canvas, comparison: Comparison, change: bool) -> None:
    """With `change`, it shows where the journeys that still arrive have left, and where they go."""
    loads, links = comparison.loads, comparison.loads.links
    values = comparison.hops["gain"].to_numpy() if change else loads.passengers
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
    for end in leading_stretches(loads, comparison.hops if change else loads.hops(), 1)[["from", "to"]].to_numpy().flat:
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
