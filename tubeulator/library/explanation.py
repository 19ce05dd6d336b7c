"""One search, and everything that can be read from it. The app's pages are built on this."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tubeulator.analysis.beams import Outcome, beam_table, outcomes
from tubeulator.analysis.fates import FINISHED, candidate_table, fate_table
from tubeulator.analysis.growth import Growth
from tubeulator.analysis.playback import playback
from tubeulator.analysis.steps import Reading, options_table
from tubeulator.errors import JourneyError
from tubeulator.plots.palette import model_colour
from tubeulator.results.route import Beam, Route, exact_routes
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import disruption_words
from tubeulator.routing.journey import Journey
from tubeulator.search.options import is_whole

if TYPE_CHECKING:
    import plotly.graph_objects as go
    import pydeck

    from tubeulator.plots.maps.canvas import Canvas

HYPOTHESIS_COLUMNS = ["stations", "probability", "fate", "step", "rank", "jumps", "last_choice"]
CANDIDATE_COLUMNS = ["step", "prefix", "id", "option", "step_probability", "score", "probability", "kept"]
OPTION_COLUMNS = ["step", "at", "id", "option", "taken", "probability", "logit", "masked", "extra_minutes"]
TREE_PRUNED = 2000  # with the mask off there are hundreds of thousands, nearly all negligible


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Ranks and steps count from 1. The exact router takes no steps, so its tables of them are empty."""

    model: str
    automaton: Automaton
    journey: Journey
    beam: Beam
    width: int

    @property
    def routes(self) -> list[Route]:
        """The model's routes, best first."""
        return self.beam.routes

    @property
    def retried(self) -> bool:
        """Whether the routes come from a retry, after the plain search lost every hypothesis."""
        return self.beam.retried

    @cached_property
    def first_attempt(self) -> "Explanation":
        """The search that failed, if the routes come from a retry. Otherwise this one."""
        return replace(self, beam=Beam([], self.beam.first_attempt, rules=self.beam.rules)) if self.retried else self

    @cached_property
    def references(self) -> list[Route]:
        """The exact router's routes, fastest first."""
        return exact_routes(self.automaton, self.journey)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """What a table or a map of this beam shows: its routes, and the failures that took their place."""
        if self.growth is None:
            return list(map(Outcome.of, self.routes))
        return outcomes(self.growth, self.routes, self.width)

    @cached_property
    def growth(self) -> Growth | None:
        return Growth(self.beam.trace, self.beam.rules, self.journey) if self.beam.trace and self.beam.rules else None

    def table(self, other: "Explanation | None" = None) -> pd.DataFrame:
        """The beam against the exact router, and against another beam for the same journey."""
        if not self.references:
            return pd.DataFrame()
        return beam_table(self.outcomes, self.references, other.outcomes if other else [])

    def hypotheses(self, most_pruned: int | None = None) -> pd.DataFrame:
        """Every hypothesis, most probable first, with its fate and the step at which it met it.

        `most_pruned` keeps only so many of those that lost their place. With all, the probabilities sum to 1.
        """
        if self.growth is None:
            rows = [(r.itinerary.stations, np.nan, FINISHED, 0, i, 0, "") for i, r in enumerate(self.routes, 1)]
            table = pd.DataFrame(rows, columns=HYPOTHESIS_COLUMNS)
        else:
            table = fate_table(self.growth, self.routes, most_pruned)[HYPOTHESIS_COLUMNS]
        ids = [station.id for station in self.automaton.topology.stations]
        return table.assign(stations=table["stations"].map(lambda stations: [ids[s] for s in stations]))

    def candidates(self) -> pd.DataFrame:
        """Every extension at every step, its score, and whether it was kept."""
        return pd.DataFrame(columns=CANDIDATE_COLUMNS) if self.growth is None else candidate_table(self.growth)

    def options(self, rank: int = 1) -> pd.DataFrame:
        """The masked probabilities at every step of the route of this `rank`, with each option's cost or mask."""
        if (reading := self.reading(rank)) is None:
            return pd.DataFrame(columns=OPTION_COLUMNS)
        ids = [self.automaton.topology.stations[reading.stations[start]].id for start in reading.starts]
        steps = [options_table(reading, i, self.journey, True).assign(step=i + 1, at=at) for i, at in enumerate(ids)]
        return pd.concat(steps, ignore_index=True)[OPTION_COLUMNS]

    def states(self, rank: int = 1) -> np.ndarray | None:
        """[steps, width]: what the decoder carries into each choice of the route of this `rank`."""
        return self._stacked(rank, "state")

    def attention(self, rank: int = 1) -> np.ndarray | None:
        """[steps, heads, stations], along the route of this `rank`. None for a model with no attention."""
        return self._stacked(rank, "attention")

    def disruption_attention(self, rank: int = 1) -> np.ndarray | None:
        """[steps, heads, disruptions] along the route of this `rank`, in the order of `disruptions`.

        The rest of each head goes to none of them.
        """
        return self._stacked(rank, "disruption_attention")

    def wave(self) -> pd.Series | None:
        """The navigator's: by station id, the round in which it first heard of the destination, if it ever did."""
        if not (self.beam.trace and self.beam.trace.waves):
            return None
        ids = pd.Index([station.id for station in self.automaton.topology.stations], name="id")
        return pd.Series(self.beam.trace.waves[-1].reached, ids, "Int64", "round").replace(-1, pd.NA)

    @property
    def rounds(self) -> int | None:
        """In how many the navigator's wave brought news."""
        return max((wave.rounds for wave in self.beam.trace.waves), default=None) if self.beam.trace else None

    @property
    def disruptions(self) -> list[str]:
        """The journey's disruptions, in words."""
        return [disruption_words(self.automaton.topology, each) for each in self.journey.disruptions]

    def reading(self, rank: int = 1) -> Reading | None:
        """The steps along the route of this `rank`. None for the exact router."""
        route = self.routes[self._index(rank, len(self.routes))]
        return Reading.of(self.model, route) if route.decoding else None

    def row_reading(self, row: int) -> Reading | None:
        """Along a row of `table`, counted from 1, whether or not it is a route."""
        outcome = self.outcomes[self._index(row, len(self.outcomes))]
        if outcome.route:
            return Reading.of(self.model, outcome.route) if outcome.route.decoding else None
        return Reading.of_failure(self.model, self.growth, outcome.nodes) if self.growth else None

    @cached_property
    def frames(self) -> list[dict[str, Any]]:
        """The search, to be played back."""
        return [] if self.growth is None else playback(self.growth, self.routes)

    def map(
        self,
        rank: int = 1,
        *,
        lanes: int = 5,
        fastest: bool = False,
        layout: str | None = None,
        magnified: bool = False,
        canvas: "Canvas | None" = None,
    ) -> "pydeck.Deck":
        """The beam, to pan and zoom. Showing it needs the internet, from which pydeck loads; `save` does not.

        rank: The row of `table` that is picked out.
        lanes: How many rows are numbered on the map.
        fastest: Add the exact router's route.
        layout: "diagram", "magnified", or "geography". That is the default here alone: its coordinates are true, so
            a program can add pydeck layers of its own.
        magnified: The same as `layout="magnified"`.
        canvas: A map to draw on, in place of a new one.
        """
        from tubeulator.library.diagrams import layout_for
        from tubeulator.plots.maps.beams import beam_canvas

        if canvas is None:
            kind = layout or ("magnified" if magnified else "geography")
            topology = self.automaton.topology
            canvas = beam_canvas(topology, self.journey, self.outcomes, layout=layout_for(topology, kind))
        self.draw(canvas, rank, lanes=lanes, fastest=fastest)
        return canvas.deck()

    def draw(self, canvas: "Canvas", rank: int = 1, *, lanes: int = 5, fastest: bool = False) -> None:
        """Put the beam on a canvas. The arguments are as for `map`."""
        from tubeulator.plots.maps.beams import draw_beam

        selected = self._index(rank, max(1, len(self.outcomes)))
        exact = self.references[0] if fastest and self.references else None
        draw_beam(canvas, self.journey, self.outcomes, selected, model_colour(self.model), lanes, exact)

    def save(
        self,
        path: str | Path,
        other: "Explanation | None" = None,
        *,
        rank: int = 1,
        fastest: bool = False,
        layout: str = "diagram",
        dark: bool = False,
    ) -> None:
        """Write a file that stands alone: the player if `path` ends in .html, or the beam's map if in .svg.

        other: A search of the same journey, to go on the right.
        rank, fastest, layout: As for `map`. The player takes only the layout.
        dark: On a dark ground.
        """
        from tubeulator.library.diagrams import layout_for
        from tubeulator.library.exporting import Shown, save_searches

        if not isinstance(other, Explanation | None):
            raise JourneyError(f"The other side must be an explanation, not {other!r}.")
        self._index(rank, max(1, len(self.outcomes)))
        sides = [Shown(self, rank), Shown(other)] if other else [Shown(self, rank)]
        save_searches(path, sides, layout_for(self.automaton.topology, layout), dark, fastest)

    def tree(self, rank: int = 1, *, losers: int = 6, step: int | None = None) -> "go.Figure":
        """The beam as a tree, with the row of this `rank` picked out, and so many `losers`.

        With `step`, it is drawn as far as it had grown.
        """
        from tubeulator.plots.charts.tree import beam_tree, no_tree

        if self.growth is None:
            return no_tree()
        index = self._index(rank, max(1, len(self.outcomes)))
        selected = self.outcomes[index].stations if self.outcomes else ()
        return beam_tree(self.growth, self.fates, self.outcomes, model_colour(self.model), selected, losers, step)

    @cached_property
    def fates(self) -> pd.DataFrame:
        """`hypotheses` by index, as the tree needs them."""
        return pd.DataFrame() if self.growth is None else fate_table(self.growth, self.routes, TREE_PRUNED)

    def _stacked(self, rank: int, part: str) -> np.ndarray | None:
        reading = self.reading(rank)
        rows: list[Any] = [getattr(choice, part) for choice in reading.choices] if reading else [None]
        return None if rows[0] is None else np.stack(rows).astype(np.float32)

    @staticmethod
    def _index(rank: Any, count: int) -> int:
        if not count:
            raise JourneyError("This search found no route. `hypotheses` shows what became of it.")
        if not is_whole(rank, 1, count):
            raise JourneyError(f"The rank must be a whole number from 1 to {count}, not {rank!r}.")
        return int(rank) - 1

    def __repr__(self) -> str:
        origin, destination = map(self.automaton.topology.name, (self.journey.origin, self.journey.destination))
        return f"<Explanation, {self.model}, {origin} to {destination}: {len(self.routes)} of width {self.width}>"

    def _repr_html_(self) -> str:
        from tubeulator.plots.notebook import explanation_html

        walk = self.references[0].quicker_walk if self.references else None
        return explanation_html(
            self.model, self.automaton.topology, self.journey, self.outcomes, self.table(), self.retried, walk
        )
