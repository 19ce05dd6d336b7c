"""The player, of a search or of a day: its scripts and styles, and the whole of it as one HTML file."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tubeulator.drawing.layout.plan import Layout
from tubeulator.drawing.maps.backdrop import line_keys
from tubeulator.drawing.maps.legend import keys_html
from tubeulator.drawing.maps.ribbon import PALE, ribbon_paints
from tubeulator.drawing.maps.rows import script_json
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import Screen, blend, is_light
from tubeulator.drawing.player.scene import search_scene
from tubeulator.routing.journey import Journey
from tubeulator.text.markup import html_text

KEYS = "Space plays and pauses. ← and → step, Home and End jump, + and − zoom, and 0 resets the view."
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


class Search(NamedTuple):
    """One side."""

    name: str
    colour: str
    width: int
    frames: list[dict[str, Any]]  # none for the exact router
    route: Sequence[int]  # its first row
    rule: str = ""  # what decides the cut-off, if not probability alone


class Show(NamedTuple):
    """What is played. Its scripts define `makeShow`, for the clock and the controls that all share."""

    scripts: tuple[str, ...]
    styles: tuple[str, ...]

    def script(self) -> str:
        """It defines `mountPlayer`."""
        return "\n".join(_read(f"{name}.js") for name in ("../viewer/layers", "stage", *self.scripts, "player"))

    def style(self) -> str:
        return "".join(_read(f"{name}.css") for name in ("player", *self.styles))


SEARCH = Show(("search", "ribbon", "map", "lists", "sides"), ())
DAY = Show(("../viewer/picking", "day_chart", "day_map", "day"), ("day",))


def player_data(
    layout: Layout, screen: Screen, journey: Journey, framed: set[int], searches: Sequence[Search | None]
) -> dict[str, Any]:
    """None leaves a side empty."""
    sides = [search and search._asdict() | _paints(search.colour, screen) for search in searches]
    return {
        "scene": search_scene(layout, screen, journey, framed, [search.route for search in searches if search]),
        "searches": sides,
        # The browser keeps its place through a rerun, unless the searches have changed.
        "identity": hashlib.sha256(json.dumps([journey.origin, searches]).encode()).hexdigest(),
    }


def player_page(
    layout: Layout,
    screen: Screen,
    data: dict[str, Any],
    title: str,
    subtitle: str,
    show: Show = SEARCH,
    keys: Sequence[Key] = (),
    notes: Sequence[str] = (),
) -> str:
    """A page that fills its window or frame, and can make no request. `keys` and `notes` go at its foot."""
    colours = (
        f"--st-text-color:{screen.ink};background:{screen.paper};color-scheme:{'dark' if screen.dark else 'light'}"
    )
    credit = layout.topology.network.credit
    footnote = " ".join([*(note for note in notes if note not in credit), credit, "Drawn by Tubeulator."])
    legend = keys_html([*keys, *line_keys(layout.topology, screen)])
    return f"""<!doctype html>
<html lang="en" style="{colours}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<link rel="icon" href="data:,">
<title>{html_text(title)}</title>
<style>{show.style()}{_read("page.css")}</style>
</head>
<body>
<header><h1>{html_text(title)}</h1><p>{html_text(subtitle)}</p></header>
<main></main>
<footer>{legend}<p class="keys">{KEYS}</p><p>{html_text(footnote)}</p></footer>
<script>
{show.script()}
mountPlayer({{ data: {script_json(data)}, parentElement: document.querySelector("main"), keyboard: document }});
</script>
</body>
</html>
"""


def _paints(colour: str, screen: Screen) -> dict[str, str]:
    body, edge = ribbon_paints(colour, screen.paper, screen.ink)
    pale = blend(screen.paper, colour, PALE)
    return {"body": body, "edge": edge, "pale": pale, "ink": "#10141C" if is_light(colour) else "#FFFFFF"}


@cache
def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")
