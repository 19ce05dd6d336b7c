"""A day's trains as the player takes them: every line's hops, hour by hour, and the map on which they run."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from tubeulator.drawing.layout.plan import Layout
from tubeulator.drawing.maps import crowds
from tubeulator.drawing.maps.backdrop import line_colour
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.flows import add_changes, add_ground, add_stranded
from tubeulator.drawing.maps.scene import Key, Unit
from tubeulator.drawing.palette import Screen, visible
from tubeulator.drawing.player.scene import stage
from tubeulator.network.clock import MORNING_FIRST, day_words
from tubeulator.passengers.demand import Basis
from tubeulator.passengers.flow_tables import FlowTables
from tubeulator.passengers.fullness import CROWDING, Fullness

MAP_SHARE, HEIGHT = 0.7, 600  # for which the names are placed
MARGINS = (14, 22)
LISTED = 4
UNIT = Unit(*crowds.ONE_WAY[:2], 22)


def day_show(
    layout: Layout, screen: Screen, tables: FlowTables, hour: int | None = None
) -> tuple[dict[str, Any], list[Key]]:
    """What the player is given, to start at this `hour` or else at the first; and its legend."""
    fullness, topology = tables.fullness, layout.topology
    assert fullness
    canvas = Canvas(topology, screen, (screen.column_width(MAP_SHARE), HEIGHT), range(topology.size), layout=layout)
    add_ground(canvas, tables)
    below, ways = len(canvas.layers), crowds.ways_of(layout, fullness)
    full, peaks = crowds.most_one_way(ways, fullness.loads.by_hour), fullness.loads.by_hour.max(axis=0)
    for way in ways if full else ():
        canvas.keep_clear(way.section, 2 * (way.gap + crowds.LEAST + peaks[way.links].sum() / full), UNIT)
    crowds.add_lanes(canvas, ways, UNIT)
    add_changes(canvas, tables)
    add_stranded(canvas, tables.comparison, "Cut off, in some hours or all")
    parts = played_parts(fullness)
    hours = [fullness.loads.when.hours[part] for part in parts]
    data = day_figures(screen, tables, sorted({link for way in ways for link in way.links})) | {
        "scene": stage(canvas, below, canvas.frame, MARGINS),
        "ways": ways,
        "bands": {"unit": UNIT, "least": crowds.LEAST, "full": full},
        "leading": [_leading(fullness, part) for part in parts],
        "opening": _opening(tables),
        "start": hours.index(hour) if hour in hours else 0,
        # The browser keeps its place through a rerun, unless the loads have changed.
        "identity": hashlib.sha256(fullness.loads.by_hour.tobytes()).hexdigest(),
    }
    canvas.keys[:0] = crowds.crowd_keys(canvas, fullness, ways, None, UNIT)
    return data, canvas.legend()


def day_figures(screen: Screen, tables: FlowTables, links: list[int]) -> dict[str, Any]:
    """Enough for the charts of these links. A figure that is not known is None."""
    fullness, loads, topology = tables.fullness, tables.loads, tables.loads.topology
    assert fullness
    parts, table, are_shares = played_parts(fullness), fullness.by_hour(), loads.demand.basis == Basis.EVEN

    def by_link(values: Any, digits: int) -> list[list[float | None]]:
        return _listed(np.reshape(values, (-1, loads.links.size))[parts][:, links].T, digits)

    columns = {
        "passengers": by_link(table["passengers"], 8 if are_shares else 2),
        "trains": by_link(table["trains"], 2),
        "crowding": by_link(table["crowding"].map(dict(zip(CROWDING, range(len(CROWDING))))).astype(float), 0),
        "usual": by_link(table["usual_fullness"], 4) if tables.compared else [None] * len(links),
        "seats": _listed(fullness.seats[links], 0),
        "capacity": _listed((fullness.seats + fullness.standing)[links], 0),
        "line": loads.links.line[links].tolist(),
        "ends": loads.links.ends[links].tolist(),
    }
    return {
        "day": day_words(loads.when.day),
        "hours": [loads.when.hours[part] for part in parts],
        "links": {str(link): dict(zip(columns, row)) for link, *row in zip(links, *columns.values())},
        "stations": [station.name for station in topology.stations],
        "lines": [
            {"name": topology.line_names[line], "colour": visible(line_colour(topology, line), screen.dark)}
            for line in range(topology.walk_line)
        ],
        "crowding": [{"word": word, "colour": colour} for word, colour in crowds.crowding_colours(screen).items()],
        "plain": crowds.plain_colour(screen),
        "shares": are_shares,
    }


def played_parts(fullness: Fullness) -> list[int]:
    """From the first hour in which anyone travels to the last. All 24 start in the early morning, not at midnight."""
    loads = fullness.loads
    parts = list(loads.parts)
    if len(parts) == len(MORNING_FIRST):
        parts = list(map(loads.when.hours.index, MORNING_FIRST))
    busy = [place for place, part in enumerate(parts) if part in loads.busy_parts]
    return parts[max(0, min(busy[0], busy[-1] - 1)) : max(busy[-1] + 1, 2)] if busy else parts


def _leading(fullness: Fullness, part: int) -> list[int]:
    """The fullest in one hour. Where that is not known, those with most on a train, or with most in all."""
    loads = fullness.loads
    measures = (fullness.fullness, fullness.per_train, loads.by_hour * (loads.trains > 0))
    measure = next(each for each in measures if not np.isnan(each).all())
    return fullness.leading(measure * (np.array(loads.parts) == part)[:, None], LISTED).index.tolist()


def _opening(tables: FlowTables) -> int | None:
    """The link that is charted first: that which changes most or, failing that, the fullest."""
    fullness = tables.fullness
    assert fullness
    changed = fullness.changed(1, tables.comparison.networks_differ) if tables.compared else pd.DataFrame()
    busiest = int(fullness.loads.by_hour.sum(axis=1).argmax())
    return next(
        iter([*changed.index.tolist(), *fullness.fullest(1).index.tolist(), *_leading(fullness, busiest)]), None
    )


def _listed(values: np.ndarray, digits: int) -> list:
    """Short, as JSON."""
    rounded = values.round(digits)
    whole = np.nan_to_num(rounded).astype(int)
    return np.where(
        np.isnan(rounded), np.array(None), np.where(rounded == whole, whole.astype(object), rounded)
    ).tolist()
