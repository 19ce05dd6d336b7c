"""The rows of stops.txt, and the place that each belongs to."""

import re
from dataclasses import dataclass
from functools import cached_property

from tubeulator.errors import FeedError
from tubeulator.network.geometry import distance_metres
from tubeulator.network.gtfs.tables import Feed, fault, quoted
from tubeulator.network.gtfs.values import codes, degrees, one_line
from tubeulator.network.names import name_key
from tubeulator.network.schema import Station

FURTHEST_PLATFORM_METRES = 1000  # from its station; beyond that, its position is a slip
_STATION = 1
_COPY_NUMBERS = re.compile(r"(?<=[^_])(_\d+)+$")  # some editors make names unique as Name_1, Name_1_2


@dataclass(frozen=True, slots=True)
class Stop:
    row: int
    id: str
    name: str
    lat: str
    lon: str
    parent: str
    code: str
    is_station: bool

    @property
    def has_position(self) -> bool:
        """Feeds write 0, 0 where they do not know."""
        return bool(self.lat or self.lon) and not degrees(self.lat, 90) == degrees(self.lon, 180) == 0


def bare_name(name: str) -> str:
    return _COPY_NUMBERS.sub("", name)


def matching_name(name: str) -> str:
    return name_key(bare_name(name)) or name


class Stops:
    """Stops are checked only when a trip uses them: an entrance may lack a name and coordinates."""

    def __init__(self, feed: Feed) -> None:
        table = feed.table("stops.txt", may_be_empty=False).keyed_by("stop_id")
        columns = ("stop_id", "stop_name", "stop_lat", "stop_lon", "parent_station", "stop_code")
        is_station = codes(table, "location_type", range(5), blank=0) == _STATION
        rows = zip(table.rows.index, *(table[column].tolist() for column in columns), is_station.tolist())
        self.by_id = {stop.id: stop for stop in (Stop(*row) for row in rows)}
        self.ids = sorted(self.by_id)
        self._places: dict[str, Station] = {}

    def lineage(self, stop_id: str) -> list[Stop]:
        """The stop, then its parent, and so on. A parent that the feed lacks is ignored."""
        chain = [self.by_id[stop_id]]
        while (parent := self.by_id.get(chain[-1].parent)) and parent is not chain[-1]:
            if parent in chain:
                problem = f"{quoted(parent.id)} leads round in a circle of parents"
                raise FeedError(fault("stops.txt", chain[-1].row, "parent_station", problem))
            chain.append(parent)
        return chain

    def has_station(self, stop_id: str) -> bool:
        """Whether the feed itself says which station this stop is part of."""
        chain = self.lineage(stop_id)
        return len(chain) > 1 or chain[0].is_station

    def place(self, stop_id: str) -> Station:
        """The stop's topmost parent, with whatever it lacks taken from the stop."""
        if stop_id not in self._places:
            chain = self.lineage(stop_id)[::-1]
            name = next(filter(None, (one_line(stop.name) for stop in chain)), None)
            if name is None:
                raise FeedError(fault("stops.txt", chain[0].row, "stop_name", "a stop in use needs a name"))
            written = next((stop for stop in chain if stop.lat or stop.lon), chain[-1])
            lat, lon = _position(self._locator(stop_id) or written)
            self._places[stop_id] = Station(id=chain[0].id, name=name, lat=lat, lon=lon)
        return self._places[stop_id]

    def is_located(self, stop_id: str) -> bool:
        """Whether the feed gives the position of the stop's place."""
        return self._locator(stop_id) is not None

    def put(self, stop_id: str, lat: float, lon: float) -> None:
        """Give a guessed position to the place of a stop that is not located."""
        self._places[stop_id] = self.place(stop_id).model_copy(update={"lat": lat, "lon": lon})

    def platform(self, stop_id: str) -> Station | None:
        """The stop's place, moved to the stop itself if that has a likely position. None if neither has one."""
        if not self.is_located(stop_id):
            return None
        place, stop = self.place(stop_id), self.by_id[stop_id]
        lat, lon = degrees(stop.lat, 90), degrees(stop.lon, 180)
        if lat is None or lon is None or not stop.has_position:
            return place
        platform = place.model_copy(update={"lat": lat, "lon": lon})
        return platform if distance_metres(place, platform) <= FURTHEST_PLATFORM_METRES else place

    def metres(self, a: str, b: str) -> float:
        """The straight line between two stops, which no walk can beat. 0 if it is not known."""
        start, end = self.platform(a), self.platform(b)
        return distance_metres(start, end) if start and end else 0

    def _locator(self, stop_id: str) -> Stop | None:
        """The stop that gives its place a position: the topmost that has one, or else another of the station's."""
        chain = self.lineage(stop_id)[::-1]
        return next((stop for stop in chain if stop.has_position), None) or self._located_children.get(chain[0].id)

    @cached_property
    def _located_children(self) -> dict[str, Stop]:
        children = (self.by_id[stop_id] for stop_id in reversed(self.ids))
        return {stop.parent: stop for stop in children if stop.parent and stop.has_position}


def _position(stop: Stop) -> tuple[float, float]:
    lat, lon = degrees(stop.lat, 90), degrees(stop.lon, 180)
    if lat is None:
        problem = f"{quoted(stop.lat)} is not a latitude from -90 to 90"
        raise FeedError(fault("stops.txt", stop.row, "stop_lat", problem))
    if lon is None:
        problem = f"{quoted(stop.lon)} is not a longitude from -180 to 180"
        raise FeedError(fault("stops.txt", stop.row, "stop_lon", problem))
    return lat, lon
