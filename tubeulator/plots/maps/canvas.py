"""A pydeck map of a network, to which routes, marks and labels are added."""

import copy
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pydeck

from tubeulator.network.topology import Topology
from tubeulator.plots.maps import backdrop
from tubeulator.plots.maps.deck_json import MapDeck, Row
from tubeulator.plots.maps.layout import layout_of, to_degrees
from tubeulator.plots.palette import Screen, is_light, rgba

MARGIN = 46  # pixels round the framed stations
MAX_ZOOM = 13.5
LABEL_SIZE = 13
DISTANT, COLLISION = 12, 200  # what a label pays for standing off from its station, and for hiding another
CLEAR = [0, 0, 0, 1]  # unseen, but not so transparent that it cannot be picked
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0.8, -1), (-0.8, -1), (0.8, 1), (-0.8, 1)])


@cache
def _empty_deck(dark: bool, ink: str, paper: str, tiles: bool) -> MapDeck:
    """To be copied: making one searches the disk for Jupyter's widgets, five times over."""
    style = {"backgroundColor": ink, "color": paper, "fontSize": "13px", "borderRadius": "6px"}
    streets = {"map_provider": "carto", "map_style": "dark" if dark else "light"}
    tooltip = {"text": "{tip}", "style": style}  # "text", not "html": names are the user's
    return MapDeck([], tooltip=tooltip, **(streets if tiles else {"map_provider": None}))


class Canvas:
    def __init__(
        self,
        topology: Topology,
        screen: Screen,
        size: tuple[int, int],
        framed: Iterable[int],
        tiles: bool = False,
        magnified: bool = False,
    ) -> None:
        """Street tiles are in true geography, so with them nothing is magnified."""
        self.topology, self.screen, self.size, self.tiles = topology, screen, size, tiles
        self.layout = layout_of(topology, magnified and not tiles)
        self.layers: list[pydeck.Layer] = []
        self._labels: dict[int, tuple[str, str | None, bool]] = {}
        self._drawn: list[np.ndarray] = []  # pixels that labels should keep off

        inside = self.layout.world[list(framed)]
        low, high = inside.min(axis=0), inside.max(axis=0)
        room = np.array(size) - 2 * MARGIN
        self.zoom = min(MAX_ZOOM, float(np.log2((room / np.maximum(high - low, 1e-9)).min())))
        self._centre = (low + high) / 2
        self._pixels = (self.layout.world - self._centre) * 2**self.zoom + np.array(size) / 2

    def point(self, station: int) -> list[float]:
        return self.layout.points[station]

    def line_colour(self, line: int) -> str:
        return backdrop.line_colour(self.topology, line)

    def path(self, stations: Sequence[int], colour: list[int], width: float, tip: str, **extra: Any) -> Row:
        return {"path": [self.point(s) for s in stations], "colour": colour, "width": width, "tip": tip, **extra}

    def add_network(self, opacity: float = 0.42) -> None:
        if not self.tiles:
            water, colour = backdrop.water_rows(self.layout), rgba(self.screen.water)
            self._add("PolygonLayer", "water", water, get_polygon="outline", get_fill_color=colour, stroked=False)
        tracks = backdrop.track_rows(self.layout, self.screen.dark, opacity)
        self.add_paths("network", tracks, pickable=False, lanes=True)

    def add_sections(self, along: Sequence[int] = ()) -> None:
        """Make each hop of the network, or only those `along` a route, easy to hit."""
        hops = [hop for hop in pairwise(along) if hop in self.topology.hop_index]
        rows = (
            [backdrop.section_row(self.layout, *hop) for hop in hops] if along else backdrop.section_rows(self.layout)
        )
        style = {"get_path": "path", "get_color": CLEAR, "get_width": 7, "width_units": "'pixels'"}
        self._add("PathLayer", "route-sections" if along else "sections", rows, **style, **self._hoverable())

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
            auto_highlight=lanes and pickable,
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
        tip = backdrop.station_tip(self.topology, station, note)
        return {"station": station, "at": self.point(station), "radius": radius, "fill": fill, "edge": edge, "tip": tip}

    def add_stations(self) -> None:
        """Every station, small to the eye but easy to hit."""
        self._add(
            "ScatterplotLayer",
            "stations",
            backdrop.station_rows(self.layout),
            get_position="at",
            get_radius=1.8,
            get_fill_color=rgba(self.screen.ink, 0.35),
            radius_units="'pixels'",
        )
        style = {"get_position": "at", "get_radius": 5, "get_fill_color": CLEAR, "radius_units": "'pixels'"}
        self._add("ScatterplotLayer", "targets", backdrop.station_rows(self.layout), **style, **self._hoverable())

    def add_signs(self, name: str, rows: list[Row], size: int) -> None:
        """A character at each row's `at`, on a round badge."""
        self._add_text(name, rows, size, background_padding=(3, 0), background_border_radius=8)

    def label(self, station: int, text: str = "", colour: str | None = None, optional: bool = False) -> None:
        """The first label given to a station stands, and earlier labels get the better places."""
        self._labels.setdefault(station, (text or self.topology.name(station), colour, optional))

    def keep_clear(self, stations: Sequence[int]) -> None:
        points = self._pixels[list(stations)]
        self._drawn += [points[:-1] + (points[1:] - points[:-1]) * share for share in np.linspace(0, 1, 6)]

    def deck(self) -> pydeck.Deck:
        self._add_labels()
        longitude, latitude = to_degrees(self._centre[None])[0].tolist()
        deck = copy.copy(_empty_deck(self.screen.dark, self.screen.ink, self.screen.paper, self.tiles))
        deck.layers = self.layers
        deck.initial_view_state = pydeck.ViewState(longitude=longitude, latitude=latitude, zoom=self.zoom)
        return deck

    def _add(self, kind: str, name: str, rows: list[Row], **properties: Any) -> None:
        if rows:
            self.layers.append(pydeck.Layer(kind, rows, id=name, **{"pickable": False} | properties))

    def _hoverable(self) -> Row:
        return {"pickable": True, "auto_highlight": True, "highlight_color": rgba(self.screen.ink, 0.45)}

    def _add_labels(self) -> None:
        """Each goes where it hides least: off other labels first, then inside the map, then off the routes."""
        drawn = np.concatenate([self._pixels[list(self._labels)].reshape(-1, 2), *self._drawn])
        placed: list[tuple[np.ndarray, np.ndarray]] = [(self._pixels[s], np.array([6, 6])) for s in self._labels]
        rows = []
        for station, (text, colour, optional) in self._labels.items():
            half = np.array([len(text) * LABEL_SIZE * 0.27 + 6, LABEL_SIZE * 0.85])
            offsets = np.concatenate([_SIDES * (half + (7 if optional else 9)), _SIDES * (half + np.array([11, 28]))])
            centres = self._pixels[station] + offsets
            covered = (np.abs(centres[:, None] - drawn) < half + 4).all(axis=2).sum(axis=1)
            penalty = np.sqrt(covered) + np.arange(16) * 0.15 + DISTANT * (np.arange(16) >= len(_SIDES))
            penalty += 3 * (np.maximum(half - centres, 0) + np.maximum(centres + half - self.size, 0)).sum(axis=1)
            taken, halves = np.array(placed).transpose(1, 0, 2)  # each [labels and their stations, 2]
            penalty += COLLISION * (np.abs(centres[:, None] - taken) < half + halves).all(axis=2).sum(axis=1)
            best = int(penalty.argmin())
            if penalty[best] >= (DISTANT if optional else np.inf if colour else COLLISION):
                continue
            placed.append((centres[best], half))
            ink = self.screen.ink if colour is None else "#10141C" if is_light(colour) else "#FFFFFF"
            back = rgba(self.screen.paper, 0.88) if colour is None else rgba(colour)
            offset = offsets[best].round().tolist()
            rows.append({"at": self.point(station), "text": text, "offset": offset, "ink": rgba(ink), "back": back})
        self._add_text(
            "labels", rows, LABEL_SIZE, get_pixel_offset="offset", background_padding=(5, 3), background_border_radius=4
        )

    def _add_text(self, name: str, rows: list[Row], size: int, **style: Any) -> None:
        self._add(
            "TextLayer",
            name,
            rows,
            get_position="at",
            get_text="text",
            get_color="ink",
            get_size=size,
            background=True,
            get_background_color="back",
            character_set="'auto'",
            font_family="'Helvetica, Arial, sans-serif'",
            font_weight=600,
            font_settings={"fontSize": 2 * size},
            **style,
        )
