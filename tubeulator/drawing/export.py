"""Searches as files that stand alone: the player as HTML, and a beam's map or tree as a picture."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tubeulator.drawing.charts.tree_plan import LOSERS, NO_TREE, TREE_WIDTH, plan_tree
from tubeulator.drawing.charts.tree_svg import LEGEND, tree_drawing
from tubeulator.drawing.layout.plan import Layout
from tubeulator.drawing.maps.beams import beam_canvas, draw_report, likely_stations
from tubeulator.drawing.maps.svg import figure_svg
from tubeulator.drawing.palette import Screen, model_colour
from tubeulator.drawing.player import Search, player_data, player_page
from tubeulator.drawing.saving import PICTURES, checked_format, save_picture
from tubeulator.drawing.sheet import Panel, chosen_title, sheet_svg
from tubeulator.errors import JourneyError
from tubeulator.files.storage import write_atomically
from tubeulator.models.labels import model_label
from tubeulator.search.fates import MEANINGS
from tubeulator.search.options import DIVERSE, SAMPLE, SearchOptions, width_words
from tubeulator.search.outcomes import outcome_names, outcome_summary
from tubeulator.search.report import SearchReport
from tubeulator.search.words import RETRIED

SUFFIXES = (".html", *PICTURES)


class Shown(NamedTuple):
    """A search, the row of its table that is picked out, and what it is called if not by its model."""

    seen: SearchReport
    rank: int = 1
    name: str = ""

    @property
    def options(self) -> SearchOptions | None:
        return self.seen.beam.trace.options if self.seen.beam.trace else None

    @property
    def label(self) -> str:
        name, width = model_label(self.seen.model), self.seen.width
        if self.name or self.options is None:
            return self.name or name
        return f"{name}, {width_words(self.options.strategy, width)}"

    @property
    def search(self) -> Search:
        seen = self.seen
        route = seen.outcomes[0].stations if seen.outcomes else (seen.journey.origin,)
        return Search(self.label, model_colour(seen.model), seen.width, seen.frames, route, _rule(self.options))


def save_searches(
    path: str | Path,
    sides: Sequence[Shown],
    layout: Callable[[], Layout],
    dark: bool = False,
    fastest: bool = False,
    title: str | None = None,
    tree: bool = False,
) -> None:
    first = sides[0].seen
    for other in (side.seen for side in sides[1:]):
        if other.journey != first.journey or other.automaton.topology.network != first.automaton.topology.network:
            raise JourneyError("Two searches can be shown together only if they are of one journey, on one network.")
    if tree:
        save_picture(path, lambda: tree_svg(sides, dark, title))
    elif checked_format(path, *SUFFIXES) == ".html":
        write_atomically(Path(path).expanduser(), player_html(sides, layout(), dark, title).encode())
    else:
        save_picture(path, lambda: beams_svg(sides, layout(), dark, fastest, title=title))


def player_html(sides: Sequence[Shown], layout: Layout, dark: bool = False, title: str | None = None) -> str:
    seen, screen = sides[0].seen, Screen(dark=dark)
    data = player_data(layout, screen, seen.journey, _framed(sides), [side.search for side in sides])
    notes = [*_conditions(seen), *(f"{side.label}: {RETRIED}" for side in sides if side.seen.retried)]
    return player_page(layout, screen, data, chosen_title(title, _ends(seen)), " · ".join(notes))


def beams_svg(
    sides: Sequence[Shown],
    layout: Layout,
    dark: bool = False,
    fastest: bool = False,
    lanes: int = 5,
    title: str | None = None,
) -> str:
    """Side by side, in one frame."""
    framed = _framed(sides)
    for seen, rank, _ in sides:
        framed.update(*(outcome.stations for outcome in seen.outcomes[rank - 1 : rank]))
    figures = []
    for side in sides:
        seen = side.seen
        canvas = beam_canvas(layout.topology, seen.journey, seen.outcomes, layout=layout, dark=dark, also=framed)
        draw_report(canvas, seen, side.rank, lanes, fastest)
        canvas.notes += [RETRIED] if seen.retried else []
        figures.append(canvas.figure(*_heading(side, title, _selection(side))))
    return figure_svg(*figures)


def tree_svg(
    sides: Sequence[Shown], dark: bool = False, title: str | None = None, losers: int = LOSERS, step: int | None = None
) -> str:
    """Side by side."""
    screen, panels = Screen(dark=dark), []
    for side in sides:
        seen = side.seen
        if (tree := plan_tree(seen, side.rank, losers, step, TREE_WIDTH)) is None:
            raise JourneyError(f"{side.label}: {NO_TREE}")
        fates = [f"{fate.capitalize()}: it {MEANINGS[fate]}." for fate in seen.fates["fate"].unique()]
        notes = [LEGEND, *fates, *([RETRIED] if seen.retried else [])]
        heading = _heading(side, title, [] if step is None else [f"At step {step}"])
        panels.append(Panel(*tree_drawing(tree, screen), *heading, (), notes, seen.automaton.topology.network.credit))
    return sheet_svg(panels, screen, panels[0].title)


def search_title(side: Shown) -> str:
    return f"{side.label}: {_ends(side.seen)}"


def _heading(side: Shown, title: str | None, about: list[str]) -> tuple[str, str]:
    """Under a title of the user's own, the subtitle still says whose search it is."""
    own = chosen_title(title, usual := search_title(side))
    return own, " · ".join([*([] if own == usual else [usual]), *about, *_conditions(side.seen)])


def _rule(options: SearchOptions | None) -> str:
    if options is None or options.ranks_by_probability:
        return "The timetable then ranks the routes that arrive." if options and options.by_minutes else ""
    if options.strategy == SAMPLE:
        return "No sample took these options."
    if options.strategy == DIVERSE:
        return "A diverse search also penalises a route for sharing track with the others."
    return "This search does not choose by probability alone."


def _framed(sides: Sequence[Shown]) -> set[int]:
    seen = sides[0].seen
    likely = likely_stations(seen.journey, [side.seen.outcomes for side in sides])
    return likely.union(*(route.itinerary.stations for route in seen.references[:1]))


def _ends(seen: SearchReport) -> str:
    return " to ".join(map(seen.automaton.topology.name, (seen.journey.origin, seen.journey.destination)))


def _conditions(seen: SearchReport) -> list[str]:
    via = [f"Via {seen.automaton.topology.name(station)}" for station in seen.journey.via]
    return [*via, *seen.disruptions, *filter(None, [seen.routes.message])]


def _selection(side: Shown) -> list[str]:
    outcomes = side.seen.outcomes
    if not outcomes:
        return []
    outcome = outcomes[side.rank - 1]
    return [outcome_summary(outcome, side.rank), *([outcome_names(outcomes)[side.rank - 1]] if outcome.route else [])]
