"""Demand as a small model, which can be shipped where the table that it was fitted to cannot.

log journeys = a term for the origin + a term for the destination + terms in the fastest route's minutes and their
logarithm + the product of the origin's and the destination's vectors + a term for the hour, and one for each end in it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import scipy  # which loads `optimize` only when it is used, so the app starts sooner
from pydantic import model_validator

from tubeulator.errors import ConfigError
from tubeulator.files.storage import write_atomically
from tubeulator.network.clock import HOURS, Day
from tubeulator.network.schema import Many, Record, Text
from tubeulator.passengers.demand import Basis, Demand
from tubeulator.passengers.documents import load_record, record_content
from tubeulator.passengers.timing import Profile
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.matrix import minutes_matrix

KIND = "demand-model"
FORMAT_VERSION = 2
VECTOR_LENGTH = 16
PENALTY = 10.0  # on the vectors' squares, in journeys
STEPS = 1500
DECIMALS = 3
HOUR = 60


class PlaceTerms(Record):
    stations: Many[Text]
    origin: Many[float]  # its term, then its vector
    destination: Many[float]
    leaving: Many[float] = ()  # for each of the model's hours
    arriving: Many[float] = ()


class DemandModel(Record):
    label: Text
    credit: str = ""
    per_hour: float
    per_log_minute: float
    places: Many[PlaceTerms]
    day: Day = "weekday"
    hours: Many[tuple[int, float]] = ()  # those that have journeys, each with its term. With none, the day is one

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({len(terms) for place in self.places for terms in (place.origin, place.destination)}) != 1:
            raise ValueError("every place needs vectors of the same length")
        if any(len(terms) != len(self.hours) for place in self.places for terms in (place.leaving, place.arriving)):
            raise ValueError("every place needs a term for each hour")
        return self

    @property
    def station_ids(self) -> set[str]:
        return {station for place in self.places for station in place.stations}

    def demand(self, automaton: Automaton) -> Demand:
        """On a network that has all of the model's stations."""
        topology = automaton.topology
        places = tuple(tuple(topology.index[station] for station in place.stations) for place in self.places)
        origins = np.array([place.origin for place in self.places])
        destinations = np.array([place.destination for place in self.places])
        travels, distances = _distances(minutes_matrix(automaton.under(()), places))
        log_journeys = _log_journeys(origins, destinations, distances @ [self.per_hour, self.per_log_minute])
        journeys = np.exp(log_journeys) * travels
        if self.hours:
            overall, leaving, arriving = self.profile([place.stations for place in self.places])
            journeys *= (overall[:, None] * leaving).T @ arriving
        return Demand(topology, places, journeys, Basis.MODELLED, self.label, self.credit, day=self.day)

    def profile(self, places: Sequence[Sequence[str]]) -> Profile:
        """For any places, by their stations' ids. One that it does not know follows the day of the whole network."""
        hours, terms = map(list, zip(*self.hours))
        known = {station: place for place in self.places for station in place.stations}
        overall, ends = np.zeros(HOURS), np.zeros((2, HOURS, len(places)))
        overall[hours] = np.exp(terms)
        for number, stations in enumerate(places):
            if own := next(filter(None, map(known.get, stations)), None):
                ends[:, hours, number] = own.leaving, own.arriving
        return Profile(overall, *np.exp(ends))


def fit_demand_model(automaton: Automaton, demand: Demand, label: str, credit: str = "") -> DemandModel:
    """The day as a whole, by Poisson likelihood."""
    ids = [station.id for station in automaton.topology.stations]
    travels, distances = _distances(minutes_matrix(automaton.under(()), demand.places))
    origins, destinations, slopes = _fit(demand.journeys, travels, distances)
    places = [
        PlaceTerms(
            stations=tuple(ids[station] for station in place),
            origin=origin.round(DECIMALS).tolist(),
            destination=destination.round(DECIMALS).tolist(),
        )
        for place, origin, destination in zip(demand.places, origins, destinations)
    ]
    per_hour, per_log_minute = slopes.round(2 * DECIMALS).tolist()
    return DemandModel(
        label=label, credit=credit, per_hour=per_hour, per_log_minute=per_log_minute, places=tuple(places)
    )


def save_demand_model(model: DemandModel, path: Path) -> None:
    write_atomically(path, record_content(model, KIND, FORMAT_VERSION))


def load_demand_model(path: Path) -> DemandModel:
    return load_record(DemandModel, path, KIND, FORMAT_VERSION, ConfigError)


def _distances(minutes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs have a journey to make, and [origins, destinations, 2]: its hours, and the log of its minutes."""
    travels = minutes > 0
    minutes = np.where(travels, minutes, 1)
    return travels, np.dstack([minutes / HOUR, np.log(minutes)])


def _log_journeys(origins: np.ndarray, destinations: np.ndarray, by_distance: np.ndarray) -> np.ndarray:
    return origins[:, :1] + destinations[:, 0] + origins[:, 1:] @ destinations[:, 1:].T + by_distance


def _fit(journeys: np.ndarray, travels: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The origins' terms and vectors, the destinations', and the two slopes."""
    journeys = journeys * travels
    totals = np.stack([journeys.sum(axis=1), journeys.sum(axis=0)]) + 1  # [2, places]
    start = np.random.default_rng(0).normal(0, 0.05, (*totals.shape, 1 + VECTOR_LENGTH))
    start[:, :, 0] = np.log(totals / np.sqrt(journeys.sum()))
    # A busy place's terms matter more, so they take smaller steps.
    units = np.append(np.broadcast_to(totals[:, :, None], start.shape), [journeys.sum()] * 2) ** -0.5

    def unpack(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = scaled * units
        return values[:-2].reshape(start.shape), values[-2:]

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        terms, slopes = unpack(scaled)
        log_journeys = _log_journeys(terms[0], terms[1], distances @ slopes)
        expected = np.exp(log_journeys) * travels
        excess = expected - journeys
        vectors = terms[:, :, 1:]
        gradient = np.empty(terms.shape)
        gradient[:, :, 0] = excess.sum(axis=1), excess.sum(axis=0)
        gradient[:, :, 1:] = np.stack([excess @ vectors[1], excess.T @ vectors[0]]) + 2 * PENALTY * vectors
        loss = expected.sum() - np.vdot(journeys, log_journeys) + PENALTY * np.vdot(vectors, vectors)
        return loss, np.append(gradient, np.tensordot(excess, distances)) * units

    found = scipy.optimize.minimize(
        objective, np.append(start, [0, 0]) / units, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}
    )
    terms, slopes = unpack(found.x)
    return terms[0], terms[1], slopes
