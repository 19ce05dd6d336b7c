"""A model with the two calls on which any way of learning can be written: draw routes, and score them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tubeulator.errors import ConfigError, JourneyError, require_count
from tubeulator.files.other_columns import check_usual
from tubeulator.models.config import ModelConfig
from tubeulator.models.encoder import RouteModel
from tubeulator.models.sampling import Sampler
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruption_text import COLUMN
from tubeulator.routing.disruptions import Disruptions, combined
from tubeulator.routing.exact import best_journey
from tubeulator.routing.journey import Journey
from tubeulator.routing.own_cost import usable_cost
from tubeulator.routing.requests import RequestReader, as_list
from tubeulator.routing.split import Split, Splits, require_part
from tubeulator.search.options import SearchOptions
from tubeulator.training.attempts import Stations, attempts_table

MOST_DRAWS = 100_000
_ADVICE = (
    "Give a disruption in words, in a column called disruptions. No route is drawn or scored by way of a waypoint."
)

_reader = lru_cache(maxsize=4)(RequestReader)  # kept out of the model, which users copy


def require_station_steps(config: ModelConfig, purpose: str) -> None:
    if not config.steps_by_stations:
        raise ConfigError(
            f"{purpose} needs a decoder that names one station at a time, such as gru, hybrid or transformer. "
            f"The {config.decoder} model is not one."
        )


def pairs_by_id(splits: Splits, part: Split) -> pd.DataFrame:
    ids = np.array(list(splits.automaton.topology.index), dtype=object)
    return pd.DataFrame(ids[splits.pairs(part)], columns=["from", "to"])


class TrainableModel(RouteModel):
    @property
    def reader(self) -> RequestReader:
        return _reader(self.rules.automaton.topology)

    def pairs(self, split: str = "train") -> pd.DataFrame:
        """A table of `from` and `to`, by id. Learn from "train" alone, and the other two stay a fair test.

        Args:
            split: "train", "validation" or "test".
        """
        return pairs_by_id(Splits(self.rules.automaton), require_part(split))

    def sample(
        self,
        pairs: Iterable[Sequence[str]] | pd.DataFrame,
        draws: int = 1,
        *,
        temperature: float = 1.0,
        cost: Any = None,
        seed: int | None = None,
        **disruptions: Any,
    ) -> pd.DataFrame:
        """Routes drawn by the model's own probabilities, under the masks of a search, with no gradient.

        The table has a row for each draw, and a pair's draws are together. Its columns are `from`, `to` and
        `stations` (by id), `arrived`, `minutes`, `changes` and `disruptions` (in words). A draw that ran into a dead
        end has not arrived, and has no minutes.

        Args:
            pairs: A list of (from, to), or a table with those columns and optionally `disruptions`.
            draws: How many routes to draw for each pair.
            temperature: Divides the logits, so that more than 1 explores more.
            cost: A `Cost`, or a function of this table. It adds the column `cost`.
            seed: The same seed gives the same draws. With no seed, they follow `torch.manual_seed`.
            **disruptions: As for `Router.routes`. They apply to every pair.
        """
        require_count(draws, "draws", MOST_DRAWS)
        automaton, checked = self.rules.automaton, SearchOptions.given(temperature=temperature, seed=seed or 0)
        measure, table = usable_cost(cost, automaton.topology.network), _pairs_table(pairs)
        asked = zip(table["from"].tolist(), table["to"].tolist(), self._disruptions(table, disruptions))
        journeys = [_journey(automaton, *each) for each in asked]
        self._held = [automaton.under(each.disruptions) for each in journeys]  # or scoring would work them out again
        random = np.random.default_rng(int(torch.randint(2**62, ())) if seed is None else checked.seed)
        was_training = self.training
        try:
            with torch.no_grad():
                routes = self.eval()._sampler().draw(journeys, draws, random, temperature) if journeys else []
        finally:
            self.train(was_training)
        return attempts_table(automaton, journeys, np.arange(len(journeys)).repeat(draws).tolist(), routes, measure)

    def log_probability(self, routes: pd.DataFrame | Iterable[Any], **disruptions: Any) -> Tensor:
        """Each route's log-probability, as a tensor with a gradient. It is minus infinity where a mask bars a step.

        Args:
            routes: A table with `stations`, and optionally `to` and `disruptions`, such as `sample` and `route_many`
                return; or a list of routes, each a `Route` or its stations. With no `to`, a route's destination is its
                last station.
            **disruptions: As for `Router.routes`. They apply to every route.
        """
        table = _routes_table(routes)
        stations = [self._stations(row, cell) for row, cell in zip(table.index, table["stations"].tolist())]
        goals = self._destinations(table, stations)
        asked = list(zip([route[0] for route in stations], goals, self._disruptions(table, disruptions)))
        places = {each: place for place, each in enumerate(dict.fromkeys(asked))}
        journeys = [Journey(origin, destination, disruptions=told) for origin, destination, told in places]
        return self.log_probabilities(journeys, [places[each] for each in asked], stations)

    def log_probabilities(self, journeys: list[Journey], journey: list[int], routes: list[Stations]) -> Tensor:
        return self._sampler().log_probabilities(journeys, journey, routes)

    def forward(self, routes: pd.DataFrame, **disruptions: Any) -> Tensor:
        return self.log_probability(routes, **disruptions)

    def _sampler(self) -> Sampler:
        return Sampler(self.decoder, self.rules, self.memory(), next(self.parameters()).device)

    def _disruptions(self, table: pd.DataFrame, keywords: dict[str, Any]) -> list[Disruptions]:
        check_usual("The table", table.drop(columns=COLUMN, errors="ignore"), _ADVICE)
        shared, own = self.reader.given(keywords), self.reader.by_row(table)
        return [combined([*shared, *each]) for each in own] if shared else own

    def _stations(self, row: Any, cell: Any) -> Stations:
        if not (stations := self.reader.route(cell)):
            raise JourneyError(f"Row {row} has no stations. Leave out the rows for which no route was found.")
        return stations

    def _destinations(self, table: pd.DataFrame, routes: list[Stations]) -> list[int]:
        """A place such as "Heathrow" means whichever of its stations the route reached."""
        if "to" not in table:
            for row in (row for row, route in zip(table.index, routes) if len(route) < 2):
                raise JourneyError(
                    f'Row {row} has only one station. Give a list of routes, as in ["Oval > Stockwell"].'
                )
            return [route[-1] for route in routes]
        meanings = {name: _end(self.rules.automaton.topology, name) for name in dict.fromkeys(table["to"].tolist())}
        meant = map(meanings.__getitem__, table["to"].tolist())
        return [route[-1] if route[-1] in ends else ends[0] for route, ends in zip(routes, meant)]


def _journey(automaton: Automaton, origin: str, destination: str, disruptions: Disruptions) -> Journey:
    ends = (_end(automaton.topology, name) for name in (origin, destination))
    return best_journey(automaton, next(ends), next(ends), (), disruptions)


def _end(topology: Topology, name: Any) -> tuple[int, ...]:
    """An id needs no search."""
    return (topology.index[name],) if isinstance(name, str) and name in topology.index else _reader(topology).end(name)


def _routes_table(routes: Any) -> pd.DataFrame:
    if not isinstance(routes, pd.DataFrame):
        cells = [getattr(route, "stations", route) for route in as_list(routes, "routes")]
        return pd.Series(cells, name="stations", dtype=object).to_frame()
    if "stations" not in routes:
        raise JourneyError("A table of routes needs the column “stations”.")
    return routes


def _pairs_table(pairs: Any) -> pd.DataFrame:
    if isinstance(pairs, pd.DataFrame):
        if not {"from", "to"} <= {*pairs.columns}:
            raise JourneyError("A table of pairs needs the columns “from” and “to”.")
        return pairs
    rows = as_list(pairs, "pairs")
    if not all(map(_is_pair, rows)):
        raise JourneyError('`pairs` takes a list of (from, to), as in [("Angel", "Brixton")], or a table of them.')
    return pd.DataFrame(rows, columns=["from", "to"])


def _is_pair(row: Any) -> bool:
    return isinstance(row, tuple | list | np.ndarray) and len(row) == 2
