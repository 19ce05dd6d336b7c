"""A route as a line of text or a list of legs."""

from typing import TYPE_CHECKING

from tubeulator.markup import html_text
from tubeulator.wording import counted, percent

if TYPE_CHECKING:
    from tubeulator.route import Route

FAR_SLOWER_MINUTES = 5
BLIND = "This model cannot see disruptions. It meets one only when the mask stops it, and never notices a delay."
RETRIED = "The search lost every hypothesis to dead ends. These routes come from a retry, with dead ends masked."
UNTRAINED_JUMPS = (
    "This model was trained with the mask on, so it only ever had to rank a station’s neighbours. Its scores for all "
    "the other stations were never corrected, and with the mask off they can win."
)

_LEGS_STYLE = (
    ".legs{max-width:40em;padding:0;list-style:none}.legs li{display:flex;gap:.6em;margin:.2em 0}"
    ".legs i{flex:none;width:.4em;outline:1px solid #8886}.legs span{margin-left:auto;opacity:.7}"
)


def lines_ridden(route: "Route") -> str:
    return " › ".join(route.topology.line_names[leg.line] for leg in route.itinerary.legs)


def route_summary(route: "Route", rank: int) -> str:
    chance = "" if route.probability is None else f" · {percent(route.probability)}"
    return f"#{rank}{chance} · {route.minutes:.1f} min · {counted(route.changes, 'change')}"


def slowness_words(minutes: float, fastest: float) -> str:
    """Empty unless a first route is far slower than the fastest."""
    if (lost := round(minutes - fastest, 2)) < FAR_SLOWER_MINUTES:
        return ""
    return f"The first route is {lost:.1f} minutes slower than the fastest, which takes {fastest:.1f}."


def legs_html(route: "Route") -> str:
    lines, items = route.topology.network.lines, []
    for leg, words in zip(route.itinerary.legs, route.directions()):
        colour = lines[leg.line].colour if leg.line < len(lines) else "transparent"
        change = f"{leg.change_minutes:g} to change + " if leg.change_minutes else ""
        items.append(
            f'<li><i style="background:{colour}"></i>{html_text(words)}<span>{change}{leg.minutes:.1f} min</span></li>'
        )
    return f'<ul class="legs">{"".join(items)}</ul>'


def route_html(route: "Route") -> str:
    """Whole in itself, for a notebook."""
    stations = route.stations
    chance = "" if route.probability is None else f" · probability {percent(route.probability)}"
    title = f"{stations[0].name} to {stations[-1].name} · {route.minutes:.1f} min · {counted(route.changes, 'change')}"
    return f"<style>{_LEGS_STYLE}</style><b>{html_text(title + chance)}</b>{legs_html(route)}"
