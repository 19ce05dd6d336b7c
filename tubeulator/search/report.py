"""One search, and every table that can be read from it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError, require_count
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import disruption_words
from tubeulator.routing.journey import Journey
from tubeulator.search.fates import FINISHED, candidate_table, fate_table
from tubeulator.search.growth import Growth
from tubeulator.search.outcomes import Outcome, beam_table, outcomes
from tubeulator.search.playback import playback
from tubeulator.search.route import Beam, Route, Routes, exact_routes
from tubeulator.search.steps import Reading, options_table
from tubeulator.text.wording import joined_stations

HYPOTHESIS_COLUMNS = ["stations", "probability", "fate", "step", "rank", "jumps", "last_choice"]
CANDIDATE_COLUMNS = ["step", "prefix", "id", "option", "step_probability", "score", "probability", "kept"]
OPTION_COLUMNS = ["step", "at", "id", "option", "taken", "probability", "logit", "masked", "extra_minutes"]
TREE_PRUNED = 2000  # with the mask off there are hundreds of thousands, nearly all negligible


@dataclass(frozen=True, eq=False, repr=False)
class SearchReport:
    """Ranks and steps count from 1. The exact router takes no steps, so its tables of them are empty."""

    model: str
    automaton: Automaton
    journey: Journey
    beam: Beam
    width: int
    prefix: tuple[int, ...] = ()

    @cached_property
    def routes(self) -> Routes:
        """The model's routes, best first. If there are none, its `reason` says why."""
        return Routes.of(self.beam.routes, self.automaton, self.journey, self.prefix)

    @property
    def retried(self) -> bool:
        """Whether the routes come from a retry, after the plain search lost every hypothesis."""
        return self.beam.retried

    @cached_property
    def first_attempt(self) -> Self:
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

    def table(self, other: "SearchReport | None" = None) -> pd.DataFrame:
        """A table that compares the beam with the exact router, and with an `other` beam for the same journey."""
        if not self.references:
            return pd.DataFrame()
        return beam_table(self.outcomes, self.references, other.outcomes if other else [])

    def hypotheses(self, most_pruned: int | None = None) -> pd.DataFrame:
        """Every hypothesis, most probable first, with what became of it and the step at which that happened.

        `stations` are ids, and `station_names` their names.
        `most_pruned` limits how many pruned hypotheses are listed. With no limit, the probabilities sum to 1.
        """
        if self.growth is None:
            rows = [(r.itinerary.stations, np.nan, FINISHED, 0, i, 0, "") for i, r in enumerate(self.routes, 1)]
            table = pd.DataFrame(rows, columns=HYPOTHESIS_COLUMNS)
        else:
            table = fate_table(self.growth, self.routes, most_pruned)[HYPOTHESIS_COLUMNS]
        return self._named(table, "stations", "station_names")

    def candidates(self) -> pd.DataFrame:
        """Every extension at every step, its score, and whether it was kept.

        `prefix` and `id` are ids, and `prefix_names` and `option` are the same in words.
        """
        table = pd.DataFrame(columns=CANDIDATE_COLUMNS) if self.growth is None else candidate_table(self.growth)
        return self._named(table, "prefix", "prefix_names")

    def options(self, rank: int = 1) -> pd.DataFrame:
        """The masked probabilities at every step of the route of this `rank`, with each option's cost or mask."""
        if (reading := self.reading(rank)) is None:
            return pd.DataFrame(columns=OPTION_COLUMNS)
        ids = [self.automaton.topology.stations[reading.stations[start]].id for start in reading.starts]
        steps = [options_table(reading, i, self.journey, True).assign(step=i + 1, at=at) for i, at in enumerate(ids)]
        return pd.concat(steps, ignore_index=True)[OPTION_COLUMNS]

    def states(self, rank: int = 1) -> np.ndarray | None:
        """The decoder's state before each choice along the route of this `rank`, as an array [steps, width]."""
        return self._stacked(rank, "state")

    def attention(self, rank: int = 1) -> np.ndarray | None:
        """Attention weights [steps, heads, stations] along the route of this `rank`. None if the model has none."""
        return self._stacked(rank, "attention")

    def disruption_attention(self, rank: int = 1) -> np.ndarray | None:
        """Attention weights [steps, heads, disruptions] along the route of this `rank`, in the order of `disruptions`.

        The rest of each head's weight goes to none of them. Only the hybrid has these weights.
        """
        return self._stacked(rank, "disruption_attention")

    def wave(self) -> pd.Series | None:
        """For the navigator: the round in which a message from the destination first reached each station, by id."""
        if not (self.beam.trace and self.beam.trace.waves):
            return None
        ids = pd.Index([station.id for station in self.automaton.topology.stations], name="id")
        return pd.Series(self.beam.trace.waves[-1].reached, ids, "Int64", "round").replace(-1, pd.NA)

    @property
    def rounds(self) -> int | None:
        """How many rounds of the navigator's message passing changed any of its values."""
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

    @cached_property
    def fates(self) -> pd.DataFrame:
        """`hypotheses` by index, as the tree needs them."""
        return pd.DataFrame() if self.growth is None else fate_table(self.growth, self.routes, TREE_PRUNED)

    def row(self, rank: int) -> int:
        """The place in `outcomes`, if there are any."""
        return self._index(rank, max(1, len(self.outcomes)))

    def _named(self, table: pd.DataFrame, column: str, names: str) -> pd.DataFrame:
        """A column of stations by index becomes their ids, and gains a last column of their names."""
        stations = self.automaton.topology.stations
        ids = cache(lambda route: [stations[station].id for station in route])
        words = cache(lambda route: joined_stations(stations[station].name for station in route))
        return table.assign(**{column: table[column].map(ids), names: table[column].map(words)})

    def _stacked(self, rank: int, part: str) -> np.ndarray | None:
        reading = self.reading(rank)
        rows: list[Any] = [getattr(choice, part) for choice in reading.choices] if reading else [None]
        return None if rows[0] is None else np.stack(rows).astype(np.float32)

    @staticmethod
    def _index(rank: Any, count: int) -> int:
        if not count:
            raise JourneyError("This search found no route. `hypotheses` shows what became of it.")
        require_count(rank, "rank", count)
        return int(rank) - 1

    def __repr__(self) -> str:
        origin, destination = map(self.automaton.topology.name, (self.journey.origin, self.journey.destination))
        found = self.routes.reason or f"{len(self.routes)} of width {self.width}"
        return f"<Explanation, {self.model}, {origin} to {destination}: {found}>"
