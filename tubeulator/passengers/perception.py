"""What passengers mind, and the weight that this gives each move."""

import copy
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, hstack

from tubeulator.network.schema import Many, Record, Text
from tubeulator.passengers.frequencies import Frequencies, WaitingGraph
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.costs import CHANGE_SLOTS, MINUTE
from tubeulator.routing.move_graph import Place
from tubeulator.routing.states import NOWHERE

Term = Annotated[float, Field(ge=-1000, le=1000)]
Factor = Annotated[float, Field(ge=0, le=1000)]


class Preferences(Record):
    """Four numbers, and terms in perceived minutes. A term for an id that a network lacks is not used there.

    The defaults are the four numbers of a network that has no fit, and describe a file of version 1.
    """

    sensitivity: Annotated[float, Field(ge=0.001, le=1000)] = 0.95  # a route's weight is exp(−this × perceived minutes)
    change_factor: Factor = 1.4  # on the timetable's minutes for a change
    change_minutes: Factor = 2.0  # more, for each change
    walk_factor: Factor = 0.8
    uses_frequencies: bool = False  # the network's trains per hour
    saw_undercounts: bool = False  # it is from before London's trains were corrected, and keeps to the earlier counts
    lines: Many[tuple[Text, Term]] = ()  # for each minute aboard
    boardings: Many[tuple[Text, Term]] = ()  # for getting on a line
    stations: Many[tuple[Text, Term]] = ()  # for changing there
    changes: Many[tuple[Text, Text, Text, Term]] = ()  # station, from line, to line
    track: Many[tuple[Text, Text, Term]] = ()  # for going between two stations, either way

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return sum(len(value) if isinstance(value, tuple) else isinstance(value, float) for _, value in self)


UNFITTED = Preferences(uses_frequencies=True)


FOUR_NUMBERS = ("sensitivity", "change_factor", "change_minutes", "walk_factor")
MIN_PERCEIVED_MINUTES = 0.01  # so that no loop is free
DECIMALS = 4


class Perception:
    """A move's perceived minutes are its minutes aboard, and a row of `features` times the vector.

    The vector holds the four numbers, and then a term for each of `keys`: a kind of term, and its ids.
    """

    def __init__(self, automaton: Automaton, uses_frequencies: bool = True) -> None:
        self.uses_frequencies = uses_frequencies
        self.frequencies = Frequencies(automaton.under(()), uses_frequencies)
        topology, moves = automaton.topology, automaton.graph.move_table
        minutes = np.where(np.isfinite(automaton.hop_costs), automaton.hop_costs, 0) / MINUTE
        walks = moves.line == topology.walk_line
        changes = moves.change_cost % CHANGE_SLOTS > 0
        # Without a charge for it, people would stroll round a cluster of stations that are a minute apart.
        walks_on = walks & automaton.graph.on_foot[moves.source] & (automaton.previous[moves.source] != NOWHERE)
        self.aboard = minutes * ~walks
        change_minutes = moves.change_cost // CHANGE_SLOTS / 100
        four = np.column_stack([np.zeros(len(minutes)), change_minutes, changes | walks_on, minutes * walks])

        stations = np.array([station.id for station in topology.stations], dtype=object)
        lines = np.array([line.id for line in topology.network.lines], dtype=object)
        station = (stations, automaton.station[moves.source])
        line = (lines, moves.line)
        ends = topology.hop_ends[moves.hop]
        in_order = (stations[topology.hop_ends[:, 0]] < stations[topology.hop_ends[:, 1]])[moves.hop]
        ends = np.where(in_order[:, None], ends, ends[:, ::-1])
        self.keys: list[tuple[str, ...]] = []
        terms = [
            self._terms("lines", self.aboard, line),
            self._terms("boardings", self.frequencies.boards, line),
            self._terms("stations", changes, station),
            self._terms("changes", changes, station, (lines, automaton.graph.line[moves.source]), line),
            self._terms("track", np.ones(len(minutes)), (stations, ends[:, 0]), (stations, ends[:, 1])),
        ]
        self.features = hstack([csr_array(four), *terms], format="csr")

    def with_trains(self, automaton: Automaton, factors: np.ndarray) -> "Perception":
        """`factors` is [links], on the services' own trains."""
        other = copy.copy(self)
        other.frequencies = Frequencies(automaton.under(()), self.uses_frequencies, factors)
        return other

    def graph(self, automaton: Automaton, places: tuple[Place, ...] | None = None) -> WaitingGraph:
        """Under any disruptions that have the same delays."""
        return WaitingGraph(automaton, self.frequencies, places)

    def minutes(self, vector: np.ndarray) -> np.ndarray:
        """[moves]: perceived minutes, but for waits."""
        return np.maximum(self.aboard + self.features @ vector, MIN_PERCEIVED_MINUTES)

    def log_weights(self, vector: np.ndarray, graph: WaitingGraph) -> np.ndarray:
        """[edges]"""
        by_move = self.frequencies.log_weights(vector[0]) - vector[0] * self.minutes(vector)
        return by_move[graph.move] - vector[0] * graph.waits

    def gradient(self, vector: np.ndarray, graph: WaitingGraph, by_log_weight: np.ndarray) -> np.ndarray:
        """Turns a gradient with respect to `log_weights` into one with respect to the vector."""
        minutes, by_move = self.minutes(vector), np.bincount(graph.move, by_log_weight, len(self.aboard))
        gradient = -vector[0] * (self.features.T @ (by_move * (minutes > MIN_PERCEIVED_MINUTES)))
        gradient[0] = by_move @ (self.frequencies.slopes(vector[0]) - minutes) - by_log_weight @ graph.waits
        return gradient

    def vector(self, preferences: Preferences) -> np.ndarray:
        kinds = {key[0] for key in self.keys}
        terms = {_key(kind, ids): term for kind in kinds for *ids, term in getattr(preferences, kind)}
        return np.array([getattr(preferences, name) for name in FOUR_NUMBERS] + [terms.get(k, 0) for k in self.keys])

    def preferences(self, vector: np.ndarray) -> Preferences:
        values = vector.round(DECIMALS).tolist()
        fields: dict[str, Any] = dict(zip(FOUR_NUMBERS, values), uses_frequencies=self.uses_frequencies)
        for (kind, *ids), term in zip(self.keys, values[len(FOUR_NUMBERS) :]):
            if term:
                fields.setdefault(kind, []).append((*ids, term))
        return Preferences(**fields)

    def _terms(self, kind: str, amounts: np.ndarray, *parts: tuple[np.ndarray, np.ndarray]) -> csr_array:
        """A column for each key that occurs. A part of a key is a list of ids, and each move's position in it."""
        moves = np.flatnonzero(amounts)
        shape = [len(ids) for ids, _ in parts]
        keys, column = np.unique(np.ravel_multi_index([at[moves] for _, at in parts], shape), return_inverse=True)
        named = [ids[at] for (ids, _), at in zip(parts, np.unravel_index(keys, shape))]
        self.keys += [(kind, *ids) for ids in zip(*named)]
        return csr_array((amounts[moves].astype(float), (moves, column)), (len(amounts), len(keys)))


def _key(kind: str, ids: list[str]) -> tuple[str, ...]:
    return (kind, *(sorted(ids) if kind == "track" else ids))
