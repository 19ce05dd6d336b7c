"""Passengers' route choice as a model that a search can follow. Its probabilities are modelled shares."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.config import ModelConfig
from tubeulator.models.rules.base import Progress, Rules, StageMasks
from tubeulator.models.rules.stations import StationRules
from tubeulator.models.scoring import Memory, Scorer, Scores, Searchable
from tubeulator.passengers.choice import RouteChoice
from tubeulator.passengers.defaults import default_fit
from tubeulator.passengers.fits import Fit
from tubeulator.passengers.following import Follower
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.journey import Journey

RAREST, NO_WAY = -1000.0, -2000.0  # logits: the least of a way that leads to the target, and that of any other


class PassengerRules(StationRules):
    """After a waypoint they follow each hypothesis's trains, so that staying aboard there costs nothing."""

    def board(self, progress: Progress, masks: StageMasks, routes: Sequence[Sequence[int]]) -> Progress:
        if max(map(len, routes)) > 1:
            return self.with_frontiers(progress, masks, routes)
        return super().board(progress, masks, routes)


def passenger_rules(config: ModelConfig, automaton: Automaton) -> Rules:
    return PassengerRules(automaton, looks_ahead=config.looks_ahead)


class Passengers(Searchable):
    works_by_destination = True

    def __init__(self, config: ModelConfig, rules: Rules, fit: Fit | None = None) -> None:
        super().__init__()
        self.fit = fit or default_fit(rules.topology)
        self.route_choice = RouteChoice(rules.automaton, self.fit.preferences)

    def project_stations(self, stations: Tensor) -> Memory:
        return {}

    def scorer(self, memory: Memory, journeys: Sequence[Journey], device: torch.device, rounds: int | None) -> Scorer:
        return _ShareScorer(Follower(self.route_choice, journeys))


class _ShareScorer(Scorer):
    def __init__(self, follower: Follower) -> None:
        self.follower = follower

    def start(self, stage: int, progress: Progress) -> None:
        self.follower.start(stage, progress.stage, progress.at, progress.frontier)
        self.has_moved = False

    def advance(self, token: np.ndarray, progress: Progress) -> None:
        if self.has_moved:  # the first token is the start itself
            self.follower.go(progress.stage, token)
        self.has_moved = True

    def score(self, progress: Progress, rows: np.ndarray, inspect: bool) -> Scores:
        logits = np.full((len(rows), self.follower.stations), NO_WAY, np.float32)
        row, station, log_shares = self.follower.log_shares(progress.stage, rows)
        logits[row, station] = np.maximum(log_shares, RAREST)
        return Scores(torch.from_numpy(logits))

    def keep(self, parent: np.ndarray) -> None:
        self.follower.keep(parent)
