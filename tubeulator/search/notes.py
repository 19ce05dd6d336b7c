"""What to tell a passenger besides the route: which stations their words meant, and whether to walk."""

from collections.abc import Sequence

from tubeulator.routing.requests import RequestReader

TOOK, WALKING = "Took", "Walking"  # how each kind of note begins


def taken_words(reader: RequestReader, typed: Sequence[str], stations: Sequence[int]) -> list[str]:
    """For each name that was not a station's whole name, the one of `stations` that it was taken for."""
    notes = []
    for text, station in zip(typed, stations):
        if len(reader.names.find_end(text)) > 1:
            notes.append(f"{TOOK} {text!r} to mean {reader.topology.name(station)}, which suits this journey best.")
        elif reader.names.is_partial(text):
            notes.append(f"{TOOK} {text!r} to mean {reader.topology.name(station)}.")
    return list(dict.fromkeys(notes))


def walk_words(minutes: float | None) -> str:
    """For a route's `quicker_walk`. Empty if it has none."""
    if minutes is None:
        return ""
    return f"{WALKING} the whole way would be quicker: about {minutes:.0f} minutes, going by the distance."
