"""A pydeck map of a network, to which routes, marks and labels are added."""

import itertools
import json
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pydeck

from tubeulator.network.topology import Topology
from tubeulator.plots.palette import Screen, is_light, rgba

Row = dict[str, Any]

MARGIN = 46  # pixels round the framed stations
MAX_ZOOM = 13.5
LABEL_SIZE = 13
DISTANT, COLLISION = 12, 200  # what a label pays for standing off from its station, and for hiding another


class _Deck(pydeck.Deck):
    def to_json(self) -> str:
        # pydeck indents its JSON, which is ten times slower to write and three times the size.
        return json.dumps(self, default=pydeck.bindings.json_tools.default_serialize, separators=(",", ":"))


class Canvas:
    def __init__(
        self, topology: Topology, screen: Screen, size: tuple[int, int], framed: Iterable[int], tiles: bool = False
    ) -> None:
        self.topology, self.screen, self.size, self.tiles = topology, screen, size, tiles
        self.layers: list[pydeck.Layer] = []
        self._labels: dict[int, tuple[str, str | None, bool]] = {}
        self._drawn: list[np.ndarray] = []  # pixels that labels should keep off

        world = _mercator(topology)
        inside = world[list(framed)]
        low, high = inside.min(axis=0), inside.max(axis=0)
        room = np.array(size) - 2 * MARGIN
        self.zoom = min(MAX_ZOOM, float(np.log2((room / np.maximum(high - low, 1e-9)).min())))
        self._centre = (low + high) / 2
        self._pixels = (world - self._centre) * 2**self.zoom + np.array(size) / 2

    def point(self, station: int) -> list[float]:
        return [self.topology.stations[station].lon, self.topology.stations[station].lat]

    def line_colour(self, line: int) -> str:
        lines = self.topology.network.lines
        return lines[line].colour if line < len(lines) else "#8A93A3"

    def path(self, stations: Sequence[int], colour: list[int], width: float, tip: str, **extra: Any) -> Row:
        return {"path": [self.point(s) for s in stations], "colour": colour, "width": width, "tip": tip, **extra}

    def add_network(self, opacity: float = 0.3) -> None:
        network = self.topology.network
        if network.water and not self.tiles:
            outlines = [{"outline": outline} for outline in network.water]
            colour = rgba(self.screen.water)
            self._add("PolygonLayer", "water", outlines, get_polygon="outline", get_fill_color=colour, stroked=False)
        rows = [
            self.path(stations, self._muted(line, opacity), 1.2 + opacity, self.topology.line_names[line])
            for line, stations in _tracks(self.topology)
        ]
        self.add_paths("network", rows, pickable=False)

    def add_paths(
        self, name: str, rows: list[Row], pickable: bool = True, lanes: bool = False, dashed: bool = False
    ) -> None:
        """With `lanes`, each row has an `offset` to one side, in multiples of its width."""
        style: Row = (
            {"extensions": [{"@@type": "PathStyleExtension", "offset": lanes, "dash": dashed}]}
            if lanes or dashed
            else {}
        )
        style |= {"get_offset": "offset"} if lanes else {}
        style |= {"get_dash_array": (2.2, 1.8)} if dashed else {}
        self._add(
            "PathLayer",
            name,
            rows,
            get_path="path",
            get_color="colour",
            get_width="width",
            width_units="'pixels'",
            joint_rounded=not lanes,
            cap_rounded=not (lanes or dashed),
            miter_limit=2,
            pickable=pickable,
            auto_highlight=lanes,
            highlight_color=rgba(self.screen.ink),
            **style,
        )

    def add_dots(self, name: str, rows: list[Row], pickable: bool = True) -> None:
        self._add(
            "ScatterplotLayer",
            name,
            rows,
            get_position="at",
            get_radius="radius",
            get_fill_color="fill",
            get_line_color="edge",
            get_line_width=1.6,
            radius_units="'pixels'",
            line_width_units="'pixels'",
            stroked=True,
            pickable=pickable,
        )

    def dot(self, station: int, radius: float, fill: list[int], edge: list[int], note: str = "") -> Row:
        lines = ", ".join(self.topology.line_names[line] for line in sorted(self.topology.lines_at[station]))
        tip = "\n".join(filter(None, [self.topology.name(station), note or lines]))
        return {"station": station, "at": self.point(station), "radius": radius, "fill": fill, "edge": edge, "tip": tip}

    def add_stations(self) -> None:
        """Every station, small to the eye but easy to hit."""
        muted, clear = rgba(self.screen.ink, 0.3), [0, 0, 0, 1]
        rows = [self.dot(station, 6, clear, clear) for station in range(self.topology.size)]
        plain = [{"at": row["at"]} for row in rows]
        pixels = "'pixels'"
        self._add(
            "ScatterplotLayer",
            "ticks",
            plain,
            get_position="at",
            get_radius=1.8,
            radius_units=pixels,
            get_fill_color=muted,
        )
        self.add_dots("stations", rows)

    def label(self, station: int, text: str = "", colour: str | None = None, optional: bool = False) -> None:
        """The first label given to a station stands, and earlier labels get the better places."""
        self._labels.setdefault(station, (text or self.topology.name(station), colour, optional))

    def keep_clear(self, stations: Sequence[int]) -> None:
        points = self._pixels[list(stations)]
        self._drawn += [points[:-1] + (points[1:] - points[:-1]) * share for share in np.linspace(0, 1, 6)]

    def deck(self) -> pydeck.Deck:
        self._add_labels()
        x, y = self._centre / 512
        latitude = math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * y))))
        view = pydeck.ViewState(longitude=x * 360 - 180, latitude=latitude, zoom=self.zoom)
        tiles = {"map_provider": "carto", "map_style": "dark" if self.screen.dark else "light"}
        style = {
            "backgroundColor": self.screen.ink,
            "color": self.screen.paper,
            "fontSize": "13px",
            "borderRadius": "6px",
        }
        return _Deck(
            self.layers,
            initial_view_state=view,
            tooltip={"text": "{tip}", "style": style},  # "text", not "html": names are the user's
            **(tiles if self.tiles else {"map_provider": None}),
        )

    def _add(self, kind: str, name: str, rows: list[Row], **properties: Any) -> None:
        if rows:
            self.layers.append(pydeck.Layer(kind, rows, id=name, **{"pickable": False} | properties))

    def _muted(self, line: int, opacity: float) -> list[int]:
        colour = rgba(self.line_colour(line), opacity)
        return rgba(self.screen.ink, 0.8 * opacity) if self.screen.dark and sum(colour[:3]) < 120 else colour

    def _add_labels(self) -> None:
        """Each goes where it hides least: off other labels first, then inside the map, then off the routes."""
        drawn = np.concatenate([self._pixels[list(self._labels)].reshape(-1, 2), *self._drawn])
        placed: list[tuple[np.ndarray, np.ndarray]] = [(self._pixels[s], np.array([6, 6])) for s in self._labels]
        rows = []
        for station, (text, colour, optional) in self._labels.items():
            half = np.array([len(text) * LABEL_SIZE * 0.27 + 6, LABEL_SIZE * 0.85])
            sides = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0.8, -1), (-0.8, -1), (0.8, 1), (-0.8, 1)])
            offsets = np.concatenate([sides * (half + 11), sides * (half + np.array([11, 30]))])
            centres = self._pixels[station] + offsets
            covered = (np.abs(centres[:, None] - drawn) < half + 4).all(axis=2).sum(axis=1)
            penalty = np.sqrt(covered) + np.arange(16) * 0.15 + DISTANT * (np.arange(16) >= len(sides))
            penalty += 3 * (np.maximum(half - centres, 0) + np.maximum(centres + half - self.size, 0)).sum(axis=1)
            for centre, other in placed:
                penalty += COLLISION * (np.abs(centres - centre) < half + other).all(axis=1)
            best = int(penalty.argmin())
            if optional and penalty[best] >= DISTANT:
                continue
            placed.append((centres[best], half))
            ink = self.screen.ink if colour is None else "#10141C" if is_light(colour) else "#FFFFFF"
            back = rgba(self.screen.paper, 0.88) if colour is None else rgba(colour)
            offset = offsets[best].round().tolist()
            rows.append({"at": self.point(station), "text": text, "offset": offset, "ink": rgba(ink), "back": back})
        self._add(
            "TextLayer",
            "labels",
            rows,
            get_position="at",
            get_text="text",
            get_pixel_offset="offset",
            get_color="ink",
            get_size=LABEL_SIZE,
            background=True,
            get_background_color="back",
            background_padding=(5, 3),
            background_border_radius=4,
            character_set="'auto'",
            font_family="'Helvetica, Arial, sans-serif'",
            font_weight=600,
            font_settings={"fontSize": 2 * LABEL_SIZE},
        )


@lru_cache(maxsize=8)
def _mercator(topology: Topology) -> np.ndarray:
    """Each station's pixel at zoom 0, where the world is 512 wide."""
    lon = np.array([station.lon for station in topology.stations])
    lat = np.radians(np.clip([station.lat for station in topology.stations], -85, 85))
    return 512 * np.column_stack([(lon + 180) / 360, (1 - np.arcsinh(np.tan(lat)) / np.pi) / 2])


@lru_cache(maxsize=8)
def _tracks(topology: Topology) -> list[tuple[int, list[int]]]:
    """Stretches that draw each hop once, in the first line to run it."""
    tracks: list[tuple[int, list[int]]] = []
    seen = set()
    for line, stops in [(run.line, run.stops) for run in topology.runs] + [
        (topology.walk_line, w) for w in topology.walks
    ]:
        for start, end in itertools.pairwise(stops):
            if (start, end) not in seen:
                seen |= {(start, end), (end, start)}
                if tracks and tracks[-1][0] == line and tracks[-1][1][-1] == start:
                    tracks[-1][1].append(end)
                else:
                    tracks.append((line, [start, end]))
    return tracks
