"""A map of a network, to which routes, ribbons, marks and labels are added."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tubeulator.drawing.layout.lettering import map_names
from tubeulator.drawing.layout.plan import GEOGRAPHY, Layout, geographic_layout
from tubeulator.drawing.maps import backdrop
from tubeulator.drawing.maps.badges import LABEL_SIZE, PADDING, TAG_SIZE, Badge, Obstacles, place_badges
from tubeulator.drawing.maps.names import Subject, name_rows
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import LEADER, Frame, Key, Layer, Unit, named_stations
from tubeulator.drawing.maps.svg import Figure, figure_svg
from tubeulator.drawing.palette import Screen, blend, is_light, rgba
from tubeulator.drawing.saving import save_picture
from tubeulator.network.topology import Hop, Topology

if TYPE_CHECKING:
    import pydeck

RECEDED = 0.42
ENLARGEMENTS = (1, 1.25, 1.5)
TAG_POINTS = 12  # tried along a route's own track
STATION_TARGET = Unit(0.9, 3.5, 9)
MIDDLE_TARGET = Unit(0.45, 1.3, 4)


class Canvas:
    """Layers are drawn in the order in which they are added, and words over them all."""

    def __init__(
        self,
        topology: Topology,
        screen: Screen,
        size: tuple[int, int] | None,
        framed: Iterable[int],
        *,
        layout: Layout | None = None,
    ) -> None:
        """The map opens on the `framed` stations, `size` pixels across, or with no size as large as its names need.

        Without a `layout`, it is in true geography.
        """
        if layout is None:
            layout = geographic_layout(topology, GEOGRAPHY)
        self.topology = topology
        self.screen = screen
        self.layout = layout
        self.tracks = backdrop.tracks_of(layout)
        self.framed = list(framed)
        self.frame = Frame.with_room(layout, self.framed, size) if size else Frame.for_print(layout, self.framed)
        self.size = self.frame.size
        self.zoom = self.frame.zoom
        self.layers: list[Layer] = []
        self.keys: list[Key] = []  # for the legend, beside the lines
        self.notes: list[str] = []  # for a saved map's footnote
        self.largest = 0.0  # of a ribbon's amounts
        self.shows_change = False
        self.keeps_size = False  # when it is saved
        self.redrawn: Callable[[bool, float | None], Canvas] | None = None  # a map of flows, given `crop` and `scale`
        self._badges: dict[int | str, Badge] = {}
        self._taken: list[tuple[Hop, float, Unit | None]] = []  # sections, and the width drawn on each
        self._needed: list[int] = []
        self._passed: list[int] = []
        self._dotted = np.zeros(topology.size)  # the radius of each station's disc
        self._notes: dict[Hop, Row] | None = None  # if sections can be picked
        self._name_ink: list[int] | None = None

    def point(self, station: int) -> list[float]:
        return self.tracks.stations[station]

    def line_colour(self, line: int) -> str:
        return backdrop.line_colour(self.topology, line)

    def path(self, stations: Sequence[int], colour: list[int], width: float, tip: str, **extra: Any) -> Row:
        """Along the track, also where a train passes stations without stopping."""
        return {"path": self.tracks.along(stations), "colour": colour, "width": width, "tip": tip, **extra}

    def dot(self, station: int, radius: float, fill: list[int], edge: list[int], note: str = "") -> Row:
        tip = backdrop.station_tip(self.topology, station, note)
        return {"station": station, "at": self.point(station), "radius": radius, "fill": fill, "edge": edge, "tip": tip}

    def add(self, layer: Layer) -> None:
        if layer.rows:
            self.layers.append(layer)

    def add_network(self, opacity: float = RECEDED) -> None:
        """The lines, the stations and their names. Below an `opacity` of 1 they recede."""
        for layer in backdrop.network_layers(self.layout, self.screen.dark, opacity):
            self.add(layer)
        self._name_ink = rgba(blend(self.screen.paper, self.screen.ink, 0.55 + 0.45 * opacity))

    def add_sections(self, along: Sequence[int] = ()) -> None:
        """Make each section of the network, or only those `along` a route, easy to hit."""
        self._notes = self._notes or {}
        for section in self.sections_along(along):
            self.note(section, "")
        if not along:
            self.add(Layer("paths", "sections", backdrop.section_rows(self.layout), pickable=True, unseen=True))

    def note(self, section: Hop, words: str, **found: Any) -> None:
        """Add `words` to a section's tooltip, and `found` to what a click on it reports."""
        self._notes = self._notes or {}
        if usual := self._notes.get(section) or backdrop.middle_rows(self.layout).get(section):
            self._notes[section] = usual | found | {"tip": f"{usual['tip']}\n{words}".strip()}

    def add_paths(
        self, name: str, rows: list[Row], pickable: bool = True, lanes: bool = False, dashed: bool = False
    ) -> None:
        """With `lanes`, each row has an `offset` to one side, in multiples of its width."""
        self.add(Layer("paths", name, rows, pickable=pickable, lanes=lanes, dashed=dashed))

    def add_dots(self, name: str, rows: list[Row], pickable: bool = True) -> None:
        self.add(Layer("dots", name, rows, pickable=pickable))
        for row in rows if pickable else ():
            if "station" in row:
                self._dotted[row["station"]] = max(row["radius"], self._dotted[row["station"]])

    def add_stations(self) -> None:
        """Make every station easy to hit, and with them the sections that have a note."""
        noted = [
            row | {"path": self.tracks.section(*section), "width": 7} for section, row in (self._notes or {}).items()
        ]
        self.add(Layer("paths", "route-sections", noted, pickable=True, unseen=True))
        rows = backdrop.station_rows(self.layout)
        self.add(Layer("dots", "stations", rows, STATION_TARGET, pickable=True, unseen=True))

    def raise_stations(self) -> None:
        """Draw the marks of the stations along whatever words keep clear of again, over it, in full strength."""
        covered = {station for section, _, _ in self._taken for station in section}
        for layer in backdrop.mark_layers(self.layout, self.screen.dark, 1):
            rows = [row for row in layer.rows if row["station"] in covered]
            self.add(layer._replace(name=f"raised-{layer.name}", rows=rows))

    def add_signs(self, name: str, rows: list[Row], size: int) -> None:
        """A character at each row's `at`, on a round badge."""
        self.add(Layer("badges", name, [{"offset": [0, 0]} | row for row in rows], size=size, padding=(3, 0)))

    def label(self, station: int, text: str = "", colour: str | None = None, optional: bool = False) -> None:
        """The first label given to a station stands, and earlier labels get the better places."""
        words, row = text or map_names(self.topology)[station], self._badge_colours(colour) | {"station": station}
        badge = Badge(self.layout.points[[station]], words, row, station, optional, colour is not None)
        self._badges.setdefault(station, badge)

    def name_first(self, stations: Iterable[int], *, plain_too: bool = False) -> None:
        """A route's or a scheme's. Those where one can change are named before all others, and the rest if they fit."""
        for station in stations:
            (self._needed if plain_too or station in self.layout.railway.interchanges else self._passed).append(station)

    def tag(self, sections: Sequence[Hop], text: str, colour: str, amid: bool = False, **found: Any) -> None:
        """A label that points at one of `sections`, best the first. `found` is what the pointer finds on it.

        It is left out where it could be taken for other track's, unless it may stand `amid` that.
        """
        samples = [self.tracks.samples(section) for section in sections]
        points = [each[round(share * (len(each) - 1))] for share in (0.5, 0.3, 0.7) for each in samples]
        row, own = self._badge_colours(colour) | found, frozenset(sections)
        own |= {section for section, _, _ in self._taken if amid}
        self._badges.setdefault(text, Badge(np.array(points[:TAG_POINTS]), text, row, size=TAG_SIZE, sections=own))

    def keep_clear(self, stations: Sequence[int], width: float = 5, unit: Unit | None = None) -> None:
        """Words keep off this much of the track along some stations."""
        self._taken += [(section, width, unit) for section in self.sections_along(stations)]

    def sections_along(self, stops: Sequence[int], line: int | None = None) -> list[Hop]:
        return [section for start, end in pairwise(stops) for section in self.tracks.passed(start, end, line)]

    def scene(self, frame: Frame | None = None) -> list[Layer]:
        """Every layer, with the words placed for this map's own frame or another."""
        frame = frame or self.frame
        obstacles, reach = self._obstacles(frame)
        badges = [
            badge._replace(reach=6 if badge.station is None else reach[badge.station])
            for badge in sorted(self._badges.values(), key=lambda badge: (badge.station is None, badge.optional))
        ]
        placed = place_badges(frame, badges, obstacles)
        layers, ink = list(self.layers), rgba(self.screen.ink)
        if self._name_ink:
            labelled = [badge.station for badge in badges if badge.station is not None]
            rows = name_rows(
                frame, placed, obstacles, Subject([*labelled, *self._needed], self._passed, reach, self._dotted, ink)
            )
            back = rgba(self.screen.paper, 0.72)
            layers.append(
                Layer("names", "names", rows, size=frame.type_size, ink=self._name_ink, back=back, leader=LEADER)
            )
        anchors = backdrop.places(self.layout, np.reshape([each.point for each in placed], (-1, 2)))
        rows = [
            each.badge.row
            | {"at": at, "text": each.badge.text, "offset": each.offset.tolist()}
            | ({"leader": at} if each.has_leader else {})
            for each, at in zip(placed, anchors)
        ]
        for name, size in (("labels", LABEL_SIZE), ("tags", TAG_SIZE)):
            own = [row for row, each in zip(rows, placed) if each.badge.size == size]
            layers.append(
                Layer("badges", name, own, pickable=name == "tags", size=size, padding=PADDING, ink=ink, leader=LEADER)
            )
        if self._notes is not None:  # last, so that the middle of a section is that section whatever lies near
            for name, middles in (
                ("middles", backdrop.shared_middle_rows(self.layout)),
                ("notes", [*self._notes.values()]),
            ):
                layers.append(Layer("dots", name, middles, MIDDLE_TARGET, pickable=True, unseen=True))
        return [layer for layer in layers if layer.rows]

    def legend(self, frame: Frame | None = None) -> list[Key]:
        """The `keys`, with their widths in pixels."""
        em = (frame or self.frame).em
        keys = dict.fromkeys(self.keys)
        return [key._replace(width=key.width * key.unit.pixels(em), unit=None) if key.unit else key for key in keys]

    def deck(self) -> "pydeck.Deck":
        from tubeulator.drawing.maps.deck_layers import scene_deck  # pydeck is slow to import

        return scene_deck(self.scene(), self.frame, self.screen)

    def figure(self, title: str = "", subtitle: str = "", *, for_print: bool = True) -> Figure:
        """`for_print` makes the map as large as the names of the framed stations need; otherwise it keeps its size."""
        frame = self._print_frame() if for_print else self.frame
        return Figure(self.scene(frame), frame, self.screen, self.legend(frame), title, subtitle, self.notes)

    def svg(self, title: str = "", subtitle: str = "") -> str:
        """The map for print, under these headings, with a legend and the data's credit. Its words are text."""
        return figure_svg(self.figure(title, subtitle, for_print=not self.keeps_size))

    def save(self, path: str | Path, title: str = "", subtitle: str = "") -> None:
        """Write `svg` to a file, whose name must end in .svg, .png or .pdf."""
        save_picture(path, lambda: self.svg(title, subtitle))

    def _print_frame(self) -> Frame:
        """A ribbon pushes names out towards other stations, so a part of a map may need more room than usual."""
        for enlarged in ENLARGEMENTS:
            frame = Frame.for_print(self.layout, self.framed, enlarged)
            if frame.is_whole or named_stations(self.scene(frame), frame) >= {*self.framed}:
                break
        return frame

    def _badge_colours(self, colour: str | None) -> Row:
        if colour is None:
            return {"ink": rgba(self.screen.ink), "back": rgba(self.screen.paper, 0.88)}
        return {"ink": rgba("#10141C" if is_light(colour) else "#FFFFFF"), "back": rgba(colour)}

    def _obstacles(self, frame: Frame) -> tuple[Obstacles, np.ndarray]:
        """What words keep off, and how many pixels are taken round each station."""
        radii: dict[Hop, float] = {}
        for section, width, unit in self._taken:
            radii[section] = max(width * (unit.pixels(frame.em) if unit else 1) / 2, radii.get(section, 0))
        reach = self._dotted.copy()
        for section, radius in radii.items():
            for station in section:
                reach[station] = max(radius, reach[station])
        samples = [self.tracks.samples(section) for section in radii]
        points = np.concatenate([np.empty((0, 2)), *samples])
        sections = [section for section, each in zip(radii, samples) for _ in each]
        return Obstacles(points, np.array([radii[section] for section in sections]), sections), reach
