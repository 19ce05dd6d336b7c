"""A route as a line of text or a list of legs."""

from typing import TYPE_CHECKING

from tubeulator.markup import html_text
from tubeulator.wording import counted, percent

if TYPE_CHECKING:
    from tubeulator.route import Route


def lines_ridden(route: "Route") -> str:
    return " › ".join(route.topology.line_names[leg.line] for leg in route.itinerary.legs)


def route_summary(route: "Route", rank: int) -> str:
    chance = "" if route.probability is None else f" · {percent(route.probability)}"
    return f"#{rank}{chance} · {route.minutes:.1f} min · {counted(route.changes, 'change')}"


def legs_html(route: "Route") -> str:
    lines, items = route.topology.network.lines, []
    for leg, words in zip(route.itinerary.legs, route.directions()):
        colour = lines[leg.line].colour if leg.line < len(lines) else "transparent"
        change = f"{leg.change_minutes:g} to change + " if leg.change_minutes else ""
        items.append(
            f'<li><i style="background:{colour}"></i>{html_text(words)}<span>{change}{leg.minutes:.1f} min</span></li>'
        )
    return f'<ul class="legs">{"".join(items)}</ul>'
