"""The trains of some hours on a map: a band each way, as wide as its passengers and coloured by their crowding."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tubeulator.drawing.layout.plan import Layout
from tubeulator.drawing.layout.railway import section_of
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.ribbon import STATED, check_scale, in_lanes, scale_keys, section_stroke, shown_colour
from tubeulator.drawing.maps.scene import Key, Layer, Unit
from tubeulator.drawing.palette import LOSS, Screen, blend, rgba
from tubeulator.network.topology import Hop
from tubeulator.passengers.demand import Basis
from tubeulator.passengers.fullness import CROWDING, OVERFULL, PACKED, Fullness
from tubeulator.passengers.words import amount_words, rounded

# The fuller the train, the more it stands out from the paper.
_LIGHT = dict(zip(CROWDING, ("#A5D6D0", "#F5A623", "#D01C3F", "#3D0B37")))
_DARK = dict(zip(CROWDING, ("#2F6F73", "#C48519", "#FF5470", "#FFE3FA")))
ONE_WAY = Unit(3.6, 6, 16, zooms=False)  # the width of the most that go one way
LEAST = 0.07  # of that, so that the colour of a quiet train can be seen
LANE = 0.11  # of that: each line, in its own colour, between the two bands
CASING = 0.05  # of that: the paper on each side of those lines
NEW_LANES = 3  # that are left for a proposal's track, which is drawn over them
RELIEF = 0.22  # of that: the stripe beside a relieved train
LEAST_RELIEF = 0.03  # of its capacity
TAGGED = 3


class Way(NamedTuple):
    """One direction of a section."""

    section: Hop
    side: int  # 1 to the right of the section's own direction, and -1 to its left
    gap: float  # from the middle of the track to the first band
    links: list[int]  # from the middle outwards


def crowding_colours(screen: Screen) -> dict[str, str]:
    return _DARK if screen.dark else _LIGHT


def ways_of(layout: Layout, fullness: Fullness) -> list[Way]:
    """Those on which any train runs. A non-stop hop is on every section that it passes."""
    links, topology, running = fullness.loads.links, layout.topology, defaultdict(list)
    for link in np.flatnonzero(np.nansum(fullness.loads.trains, axis=0)).tolist():
        for step in pairwise(layout.railway.passed(tuple(links.ends[link].tolist()), links.line.item(link))):
            running[step].append(link)
    new, ways = {section_of(*hop) for _, hop in topology.own_track}, []
    for (a, b), own in running.items():
        section = section_of(a, b)
        lanes = max(len(layout.railway.sections.get(section, ())), NEW_LANES * (section in new))
        ways.append(Way(section, -1 if a < b else 1, round(lanes * LANE / 2 + CASING, 3), own))
    return ways


def links_over(layout: Layout, fullness: Fullness, stretch: Hop) -> list[int]:
    """Those that join its two stations, and those that pass over it without stopping, either way."""
    ways, ends = ways_of(layout, fullness), fullness.loads.links.ends.tolist()
    section = section_of(*stretch)
    return sorted({link for way in ways for link in way.links if section in (way.section, section_of(*ends[link]))})


def most_one_way(ways: list[Way], passengers: np.ndarray) -> float:
    """`passengers` is [links] or [hours, links]."""
    return max((float(passengers[..., way.links].sum(axis=-1).max()) for way in ways), default=0)


def plain_colour(screen: Screen) -> str:
    """For trains whose crowding is not known. A line's own colour could be taken for standing or for packed."""
    return blend(screen.paper, "#64748B", 0.65 if screen.dark else 0.42)


def add_crowds(canvas: Canvas, fullness: Fullness, scale: float | None = None, relief: bool = False) -> None:
    """Call it as `add_ribbon`. With no `scale`, a quiet hour leaves room for the busiest of its day.

    With `relief`, a stripe marks the trains on which people stood in the baseline, and that are now emptier.
    """
    loads, ways = fullness.loads, ways_of(canvas.layout, fullness)
    passengers, rows = loads.by_hour.sum(axis=0), fullness.over_range.to_dict("records")
    canvas.largest, unit = most_one_way(ways, passengers), ONE_WAY if scale is None else STATED
    check_scale(scale, canvas.largest)
    if not canvas.largest:
        return
    assert loads.timing
    full = scale or canvas.largest * max(1, loads.timing.busiest_hour / loads.demand.total)
    colours, plain = crowding_colours(canvas.screen), plain_colour(canvas.screen)
    is_relieved = _is_relieved(fullness) if relief else np.zeros(len(rows), bool)
    bands, stripes = [], []
    for section, side, edge, links in ways:
        for link in links:
            crowding, width = rows[link]["crowding"], LEAST + passengers[link] / full
            colour = rgba(colours.get(crowding, plain))
            band = section_stroke(canvas, section, colour, width, side * (edge + width / 2)) | {"section": section}
            bands.append((CROWDING.index(crowding) if crowding in colours else -1, band))
            canvas.note(section, _link_words(fullness, link, passengers[link], rows[link]))
            edge += width
        if is_relieved[links].any():
            stripes.append(section_stroke(canvas, section, rgba(LOSS), RELIEF, side * (edge + RELIEF / 2)))
        canvas.keep_clear(section, 2 * edge, unit)
    canvas.add(Layer("paths", "relieved", stripes, unit, lanes=True))
    canvas.add(Layer("paths", "crowds", [row for _, row in sorted(bands, key=lambda each: each[0])], unit, lanes=True))
    add_lanes(canvas, ways, unit)
    canvas.keys += crowd_keys(canvas, fullness, ways, full, unit)
    canvas.keys += [Key("Relieved, where people stood", LOSS, 3)] if stripes else []


def add_lanes(canvas: Canvas, ways: list[Way], unit: Unit) -> None:
    """The lines in their own colours, between the bands."""
    rows = []
    for section in dict.fromkeys(way.section for way in ways):
        lines = in_lanes(canvas, section, canvas.layout.railway.sections.get(section, ()))
        for lane, line in enumerate(lines):
            aside = (lane - (len(lines) - 1) / 2) * LANE
            rows.append(section_stroke(canvas, section, rgba(shown_colour(canvas, line)), LANE, aside))
    canvas.add(Layer("paths", "ribbon-lines", rows, unit, lanes=True))


def crowd_keys(canvas: Canvas, fullness: Fullness, ways: list[Way], full: float | None, unit: Unit) -> list[Key]:
    """With the amount that is drawn at the `full` width, they include a scale."""
    demand, keys = fullness.loads.demand, []
    if not np.isnan(fullness.fullness).all():
        colours = crowding_colours(canvas.screen)
        shown = [word for word in CROWDING if word != OVERFULL or (fullness.over_capacity > 0).any()]
        keys = [Key(word.capitalize(), colours[word], 9) for word in shown]
    if demand.basis != Basis.EVEN and np.isnan(fullness.seats[[link for way in ways for link in way.links]]).any():
        keys.append(Key("No capacity given", plain_colour(canvas.screen), 9))
    caption = "of journeys" if demand.basis == Basis.EVEN else "passengers"
    scale = scale_keys(canvas, None, False, full, unit, partial(amount_words, demand), caption) if full else []
    keys += [key._replace(words=f"{key.words} one way, drawn on its left") for key in scale[1:]]
    return keys


def tag_trains(canvas: Canvas, fullness: Fullness, is_compared: bool, is_scheme: bool) -> None:
    """Those that a scheme relieves most, or else those that fill most; and the fullest, if they are packed."""
    leading = fullness.changed(TAGGED, relieved=is_scheme) if is_compared else fullness.fullest(0)
    fullest = fullness.fullest(TAGGED)
    fullest = fullest[fullest["crowding"].isin([PACKED, OVERFULL])] if len(leading) else fullest
    links, colours = fullness.loads.links, crowding_colours(canvas.screen)
    table = pd.concat([leading, fullest.drop(leading.index, errors="ignore")]).iloc[
        : 2 if canvas.screen.narrow else TAGGED + 1
    ]
    for link, row in zip(table.index, table.to_dict("records")):
        line, tip = links.line.item(link), _link_words(fullness, link, row["passengers"], row)
        figure = f"{rounded(row['per_train'])} a train" if np.isnan(row["fullness"]) else _change_words(row)
        colour = LOSS if is_scheme and link in leading.index else colours.get(row["crowding"], canvas.screen.ink)
        sections, words = canvas.sections_along(links.ends[link].tolist(), line), canvas.topology.line_names[line]
        canvas.tag(sections, f"{words}: {figure}", colour, amid=True, section=sections[0], tip=tip)


def _is_relieved(fullness: Fullness) -> np.ndarray:
    usual, now = (fullness.over_range[column].to_numpy() for column in ("usual_fullness", "fullness"))
    return (usual - now >= LEAST_RELIEF) & (usual > fullness.seats / (fullness.seats + fullness.standing))


def _change_words(row: Mapping[Any, Any]) -> str:
    usual, now = (f"{row.get(column, np.nan):.0%}" for column in ("usual_fullness", "fullness"))
    return f"{now} full" if usual in (now, "nan%") else f"{usual} to {now} full"


def _link_words(fullness: Fullness, link: int, passengers: float, row: Mapping[Any, Any]) -> str:
    loads = fullness.loads
    topology, figures = loads.topology, [amount_words(loads.demand, passengers, "passengers")]
    if not np.isnan(row["fullness"]):
        figures += [_change_words(row), row["crowding"]]
    elif not np.isnan(row["per_train"]):
        figures.append(f"{rounded(row['per_train'])} a train")
    line, end = topology.line_names[loads.links.line[link]], topology.name(loads.links.ends[link, 1])
    return f"{line} to {end}: {', '.join(figures)}"
