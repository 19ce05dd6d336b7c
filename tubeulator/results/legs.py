"""An itinerary's legs as an HTML list."""

from tubeulator.network.topology import Topology
from tubeulator.routing.directions import leg_words
from tubeulator.routing.pricing import Itinerary
from tubeulator.text.markup import html_text

LEGS_STYLE = (
    ".legs{max-width:40em;padding:0;list-style:none}.legs li{display:flex;gap:.6em;margin:.2em 0}"
    ".legs i{flex:none;width:.4em;outline:1px solid #8886}.legs span{margin-left:auto;opacity:.7}"
)


def itinerary_html(topology: Topology, itinerary: Itinerary) -> str:
    lines, items = topology.network.lines, []
    for leg in itinerary.legs:
        colour = lines[leg.line].colour if leg.line < len(lines) else "transparent"
        change = f"{leg.change_minutes:g} to change + " if leg.change_minutes else ""
        words = html_text(leg_words(topology, leg))
        items.append(f'<li><i style="background:{colour}"></i>{words}<span>{change}{leg.minutes:.1f} min</span></li>')
    return f'<ul class="legs">{"".join(items)}</ul>'
