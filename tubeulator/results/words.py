"""A route as a line of text or a list of legs."""

from tubeulator.results.legs import itinerary_html
from tubeulator.results.route import Route
from tubeulator.text.wording import counted, percent

FAR_SLOWER_MINUTES = 5
BLIND = "This model cannot see disruptions. It meets one only when the mask stops it, and never notices a delay."
RULES_SEE = (
    "This model cannot see disruptions, and picks its lines as usual. Its rules then choose where to change by the "
    "disrupted minutes, so its routes can still move for a delay."
)
RETRIED = "The search lost every hypothesis to dead ends. These routes come from a retry, with dead ends masked."
UNTRAINED_JUMPS = (
    "This model was trained with the mask on, so it only ever had to rank a station’s neighbours. Its scores for all "
    "the other stations were never corrected, and with the mask off they can win."
)


def blindness_words(names_stations: bool) -> str:
    """For a model that does not read disruptions."""
    return BLIND if names_stations else RULES_SEE


def lines_ridden(route: Route) -> str:
    return " › ".join(route.topology.line_names[leg.line] for leg in route.itinerary.legs)


def route_summary(route: Route, rank: int) -> str:
    chance = "" if route.probability is None else f" · {percent(route.probability)}"
    return f"#{rank}{chance} · {route.minutes:.1f} min · {counted(route.changes, 'change')}"


def slowness_words(minutes: float, fastest: float) -> str:
    """Empty unless a first route is far slower than the fastest."""
    if (lost := round(minutes - fastest, 2)) < FAR_SLOWER_MINUTES:
        return ""
    return f"The first route is {lost:.1f} minutes slower than the fastest, which takes {fastest:.1f}."


def legs_html(route: Route) -> str:
    return itinerary_html(route.topology, route.itinerary)
