"""The whole network, with each line as wide as its load, or as the change in it."""

from functools import partial

from tubeulator.passengers.demand import Basis
from tubeulator.passengers.links import links_of
from tubeulator.passengers.loads import Loads
from tubeulator.passengers.words import amount_words
from tubeulator.plots.maps.beams import draw_network
from tubeulator.plots.maps.canvas import Canvas
from tubeulator.plots.maps.disruptions import add_closures, add_station_disruptions
from tubeulator.plots.maps.ribbon import Amount, add_ribbon


def draw_flows(canvas: Canvas, loads: Loads, usual: Loads | None = None) -> None:
    """Against `usual`, it shows where passengers leave and where they go."""
    links = links_of(canvas.topology)
    values = loads.passengers if usual is None else loads.passengers - usual.passengers
    noise = 1e-7 * loads.demand.total
    rows = zip(links.ends.tolist(), links.line.tolist(), values.tolist())
    amounts = [Amount(start, end, line, value) for (start, end), line, value in rows if abs(value) > noise]
    draw_network(canvas, loads.disruptions, sections=True)
    add_ribbon(
        canvas,
        amounts,
        signed=usual is not None,
        words=partial(amount_words, loads.demand),
        caption="of journeys" if loads.demand.basis == Basis.EVEN else "passengers",
    )
    add_closures(canvas, loads.disruptions)
    canvas.add_stations()
    add_station_disruptions(canvas, loads.disruptions)
