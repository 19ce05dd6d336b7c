"""The whole network, with each station coloured by the minutes lost from it."""

import math
from bisect import bisect_left
from itertools import pairwise

import numpy as np

from tubeulator.drawing.maps.beams import draw_network
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.disruptions import add_closures, add_station_disruptions
from tubeulator.drawing.maps.legend import keys_html
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import rgba
from tubeulator.routing.disruptions import Disruptions

# The most minutes in each band, with its colour and the dot's radius: size repeats what colour says.
BANDS = (
    (1, "#4FB8A5", 2.6),
    (3, "#F6C945", 4.2),
    (6, "#F5922F", 4.9),
    (12, "#E0452F", 5.6),
    (math.inf, "#A3195B", 6.3),
)
NO_ROUTE = "#7A8699"
LABELLED = 3


def draw_minutes(
    canvas: Canvas, destination: int, disruptions: Disruptions, minutes: np.ndarray, notes: list[str]
) -> None:
    """`minutes` is by station: NaN where it is cut off, and infinite where a model finds no route."""
    paper, ink = rgba(canvas.screen.paper), rgba(canvas.screen.ink)
    draw_network(canvas, disruptions, sections=True)
    add_closures(canvas, disruptions)
    canvas.label(destination, colour=canvas.screen.ink)
    worst_last, dots = np.argsort(np.nan_to_num(minutes, nan=-1), kind="stable").tolist(), []
    for station in worst_last:
        if math.isfinite(minutes[station]):
            _, colour, radius = BANDS[bisect_left([band[0] for band in BANDS], minutes[station])]
            dots.append(canvas.dot(station, radius, rgba(colour), rgba(colour, 0.01), notes[station]))
        elif math.isinf(minutes[station]):
            dots.append(canvas.dot(station, 6, ink, paper, notes[station]))
        else:
            dots.append(canvas.dot(station, 3.5, paper, rgba(NO_ROUTE), notes[station]))
    canvas.add_dots("minutes", dots)
    canvas.keys += band_keys(canvas.screen.ink, canvas.screen.paper, bool(np.isinf(minutes).any()))
    add_station_disruptions(canvas, disruptions)
    canvas.add_dots("destination", [canvas.dot(destination, 8, ink, paper, "The destination")])
    for station in [s for s in reversed(worst_last) if minutes[s] > BANDS[0][0]][:LABELLED]:
        lost = f"+{minutes[station]:.0f}" if math.isfinite(minutes[station]) else "fails"
        canvas.label(station, f"{canvas.topology.name(station)} {lost}", optional=True)


def band_keys(ink: str, paper: str, failures: bool) -> list[Key]:
    limits = [band[0] for band in BANDS]
    names = ["Within a minute", *(f"{a} to {b}" for a, b in pairwise(limits[:-1])), f"Over {limits[-2]} minutes"]
    keys = [Key(name, colour, 2 * radius, shape="disc") for (_, colour, radius), name in zip(BANDS, names)]
    keys += [Key("Never arrives", ink, 12, shape="disc")] if failures else []
    return [*keys, Key("Cut off", paper, 7, NO_ROUTE, "disc")]


def bands_html(ink: str, failures: bool) -> str:
    return keys_html(band_keys(ink, "transparent", failures))
