"""Disruptions in words, as a table's `disruptions` column holds them: "Victoria suspended; Bank shut"."""

import re
from collections.abc import Iterator
from typing import Any

from tubeulator.network.names import StationFinder
from tubeulator.network.topology import Topology
from tubeulator.routing.disruptions import Disruptions, Kind, disruption_words

COLUMN = "disruptions"
EXAMPLES = (
    "“Bank – Moorgate closed”, “Victoria suspended”, “Jubilee suspended, Stanmore – Neasden”, “Bank shut”, "
    "“Central delayed ×1.5” or “Avoiding Bank”, with semicolons between them"
)

_FORMS = {
    Kind.CLOSED: r"(?P<ends>.+) closed",
    Kind.SUSPENDED: r"(?P<line>.+) suspended(, ?(?P<ends>.+))?",
    Kind.SHUT: r"(?P<station>.+) shut",
    Kind.DELAYED: r"(?P<line>.+) delayed [×x*]? ?(?P<factor>\d+(\.\d+)?)",
    Kind.AVOID: r"avoid(ing)? (?P<station>.+)",
}


def disruptions_text(topology: Topology, disruptions: Disruptions) -> str:
    """Empty for none. `RequestReader.in_words` reads it back, and takes no notice of the punctuation in a name."""
    return "; ".join(disruption_words(topology, each).replace(";", ",") for each in disruptions)


def readings(phrase: str, stations: StationFinder) -> Iterator[dict[str, Any]]:
    """What one disruption's words could mean, as the keywords of `Router.routes`. A name may look like a form."""
    for kind, form in _FORMS.items():
        if not (found := re.fullmatch(form, phrase, re.IGNORECASE | re.DOTALL)):
            continue
        parts = found.groupdict()
        ends = tuple(stations.split(parts["ends"], " – " if " – " in phrase else " - ")) if parts.get("ends") else ()
        match kind:
            case Kind.CLOSED:
                yield {kind: [ends]}
            case Kind.SUSPENDED:
                yield {kind: [(parts["line"], *ends) if ends else parts["line"]]}
            case Kind.DELAYED:
                yield {kind: {parts["line"]: float(parts["factor"])}}
            case _:
                yield {kind: [parts["station"]]}
