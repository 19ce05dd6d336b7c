"""Disruptions as link parameters, and back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tubeulator.errors import JourneyError, TubeulatorError
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruption, Disruptions, Kind, avoidance, combined, shutting
from tubeulator.routing.requests import RequestReader
from tubeulator.ui import url

Parameters = Mapping[str, Sequence[str]]
_GROUPS = {
    "close": (2, "A closed section needs two stations."),
    "suspend_between": (3, "It needs a line and two stations."),
    "delay": (2, "A delay needs a line and a factor."),
}


def read_disruptions(
    reader: RequestReader, parameters: Parameters, reject: Callable[[str, str], None] = lambda key, reason: None
) -> Disruptions:
    builders: dict[str, Any] = {
        "avoid": lambda station: avoidance(reader.station(station)),
        "close": lambda *ends: reader.closure(ends),
        "suspend": reader.suspension,
        "suspend_between": lambda *stretch: reader.suspension(stretch),
        "shut": lambda station: shutting(reader.station(station)),
        "delay": lambda line, factor: reader.delay(line, _factor(factor)),
    }
    found: Disruptions = ()
    for key, build in builders.items():
        values, (size, incomplete) = parameters.get(key, ()), _GROUPS.get(key, (1, ""))
        if len(values) % size:
            reject(key, incomplete)
        for group in zip(*[iter(values)] * size):
            try:
                found = with_disruption(found, build(*group))
            except TubeulatorError as error:
                reject(key, str(error))
    return found


def disruption_parameters(topology: Topology, disruptions: Iterable[Disruption]) -> dict[str, list[str]]:
    """Every one of the keys, so that writing them also removes what is gone."""
    parameters: dict[str, list[str]] = {key: [] for key in url.DISRUPTIONS}
    for each in disruptions:
        stations, line = list(map(topology.name, each.stations)), topology.line_names[each.line]
        key, values = {
            Kind.AVOID: ("avoid", stations),
            Kind.CLOSED: ("close", stations),
            Kind.SUSPENDED: ("suspend_between" if stations else "suspend", [line, *stations]),
            Kind.SHUT: ("shut", stations),
            Kind.DELAYED: ("delay", [line, f"{each.factor:g}"]),
        }[each.kind]
        parameters[key] += values
    return parameters


def with_disruption(disruptions: Disruptions, new: Disruption) -> Disruptions:
    """A line has one delay, so a new one takes the place of the old."""
    replaced = [old for old in disruptions if old.kind == new.kind == Kind.DELAYED and old.line == new.line]
    return combined([*(old for old in disruptions if old not in replaced), new])


def carried_over(parameters: Parameters, old: RequestReader, new: RequestReader) -> dict[str, list[str]]:
    """The stations and disruptions that exist in another network too."""

    def station(text: str) -> str:
        try:
            known = old.topology.stations[old.station(text)]
        except TubeulatorError:
            return ""
        # Ids are compared only with the place, since unrelated feeds number their stops alike.
        same = (s for s in new.topology.stations if s.name == known.name or (s.id, s.lat) == (known.id, known.lat))
        return next((s.name for s in same), "")

    def end(text: str) -> str:
        return new.names.place(old.names.place(text)) or station(text)

    readers = {"from": end, "to": end, "via": station}
    kept = {key: list(filter(None, map(read, parameters.get(key, ())))) for key, read in readers.items()}
    disruptions: list[Disruption] = []
    for each in read_disruptions(old, parameters):
        names = {old.topology.name(s): station(old.topology.name(s)) for s in each.stations}
        written = disruption_parameters(old.topology, [each])
        disruptions += read_disruptions(
            new, {key: [names.get(v, v) for v in values] for key, values in written.items()}
        )
    return kept | disruption_parameters(new.topology, disruptions)


def _factor(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise JourneyError(f"A delay is a number from 1 to 5, not {text[:60]!r}.") from None
