"""Learning from a reward: REINFORCE, with the mean of a journey's own draws as the baseline.

The model is told only what its attempts cost. With entropy, it does best by giving each route a chance in proportion
to exp(−cost / entropy), as a GFlowNet does. With none, it does best by always taking one route.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tubeulator.models.config import TrainConfig
from tubeulator.models.randomness import seed_numbers
from tubeulator.routing.disruption_text import disruptions_text
from tubeulator.routing.disruptions import Disruptions, Kind, combined
from tubeulator.routing.incidents import Ridden, draw_incident
from tubeulator.routing.pricing import price
from tubeulator.routing.split import Splits
from tubeulator.training.decoder_task import DecoderTask
from tubeulator.training.examples import spaced_draws
from tubeulator.training.trainable import pairs_by_id
from tubeulator.training.validation import Validation

# In minutes above the best of a journey's draws. Uncapped, a few terrible routes would drown the close calls.
MOST_REGRET, NEVER_ARRIVED = 8.0, 12.0
HINDSIGHT_STATIONS = 5  # any of a lost draw's last few may stand as its destination
COOLING_SHARE = 0.7  # of the steps, over which the entropy falls to its final value
KINDS = {Kind.CLOSED: 0.45, Kind.SUSPENDED: 0.35, Kind.SHUT: 0.1, Kind.DELAYED: 0.1}
FURTHER_DISRUPTIONS = (0.35, 0.7)  # the share of disrupted journeys that get a second, and of those a third


class Round(NamedTuple):
    pairs: pd.DataFrame  # `from`, `to` and `disruptions`
    entropy: float


class RewardTask(DecoderTask):
    first_loss = NEVER_ARRIVED

    def __init__(self, config: TrainConfig, splits: Splits) -> None:
        super().__init__(config, splits.automaton)
        self.pairs = pairs_by_id(splits, "train")
        self._trained_on = set(zip(self.pairs["from"], self.pairs["to"]))
        self.validation = Validation(splits, self.model.rules, config)
        self.pairs_per_step = max(1, config.batch // config.draws)
        self.routes_per_step = self.pairs_per_step * config.draws
        self.steps_per_epoch = math.ceil((config.epoch_routes or len(self.pairs)) / self.routes_per_step)
        self.routes_per_epoch = self.steps_per_epoch * self.routes_per_step

    def batches(self, steps: range, random: np.random.Generator) -> Iterator[Round]:
        seed_numbers(int(random.integers(2**62)), self.device)  # for the draws, and for dropout
        rows = random.permutation(spaced_draws(np.ones(len(self.pairs)), len(steps) * self.pairs_per_step, random))
        rows, share = rows.reshape(len(steps), -1), self.config.disrupted_share
        # One disrupted journey slows a whole step, so they share steps, which are spaced evenly.
        disrupted = np.diff(np.floor(np.array([*steps, steps.stop]) * share)) > 0
        words = np.full(rows.shape, "", dtype=object)
        words[disrupted] = self._disruptions(self.pairs.iloc[rows[disrupted].ravel()], random).reshape(
            -1, rows.shape[1]
        )
        tables = (self.pairs.iloc[some].assign(disruptions=told) for some, told in zip(rows, words))
        return map(Round, tables, map(self._entropy, steps))

    def loss(self, batch: Round, random: np.random.Generator) -> Tensor:
        """Its value is the draws' mean regret in minutes, since that of REINFORCE's own loss means nothing."""
        config = self.config
        drawn = self.model.sample(batch.pairs, config.draws, cost=config.cost)
        tables = [drawn, self._in_hindsight(drawn, random)] if config.hindsight else [drawn]
        scores = self.model.log_probability(pd.concat(tables))
        log_probability, in_hindsight = scores[: len(drawn)].view(-1, config.draws), scores[len(drawn) :]
        minutes = log_probability.new_tensor(drawn["cost" if config.cost else "minutes"].to_numpy())
        regret = regrets(minutes.view(-1, config.draws) + batch.entropy * log_probability.detach())
        pull = ((regret - regret.mean(dim=1, keepdim=True)) * log_probability).mean()
        pull = pull - config.hindsight * in_hindsight.nan_to_num(neginf=0).sum() / len(drawn)
        return regret.mean() + pull - pull.detach()

    def _in_hindsight(self, drawn: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        """Draws that never arrived, as routes to where they went instead, if that makes a training pair.

        A turn into a branch line is nearly always a dead end. Punished for it alone, a model can stop trying the turn
        before it has ever been sent there, and then no draw arrives to correct it.
        """
        lost, rows = drawn[~drawn["arrived"]], []
        for stations, words in dict.fromkeys(zip(map(tuple, lost["stations"]), lost["disruptions"])):
            route = stations[: max(2, len(stations) - int(random.integers(HINDSIGHT_STATIONS)))]
            if (route[0], route[-1]) in self._trained_on:
                rows.append((route[-1], route, words))
        return pd.DataFrame(rows[: self.pairs_per_step], columns=["to", "stations", "disruptions"])

    def _entropy(self, step: int) -> float:
        config = self.config
        warmth = max(0.0, 1 - step / (COOLING_SHARE * config.epochs * self.steps_per_epoch))
        return config.entropy * (1 + (config.entropy_factor - 1) * warmth)

    def _disruptions(self, pairs: pd.DataFrame, random: np.random.Generator) -> np.ndarray:
        """In words, for each pair. Each falls on the route that the model itself would take."""
        topology, told = self.model.rules.topology, list[Disruptions]([()] * len(pairs))
        rows, words = np.arange(len(pairs)), np.full(len(pairs), "", dtype=object)
        for share in (1, *FURTHER_DISRUPTIONS):
            rows = rows[random.random(len(rows)) < share]
            for some in (
                np.split(rows, range(self.routes_per_step, len(rows), self.routes_per_step)) if len(rows) else ()
            ):
                drawn = self.model.sample(pairs.iloc[some].assign(disruptions=words[some]))
                for row, stations in zip(some[drawn["arrived"]], drawn["stations"][drawn["arrived"]]):
                    told[row] = self._with_incident(told[row], stations, random)
                    words[row] = disruptions_text(topology, told[row])
        return words

    def _with_incident(self, told: Disruptions, stations: list[str], random: np.random.Generator) -> Disruptions:
        automaton = self.model.rules.automaton
        itinerary = price(automaton.under(told), self.model.reader.route(stations))
        assert itinerary
        kind = list(KINDS)[random.choice(len(KINDS), p=list(KINDS.values()))]
        incident = draw_incident(automaton.topology, Ridden.of(itinerary), kind, random)
        return combined([*told, incident]) if incident else told


def regrets(costs: Tensor) -> Tensor:
    """[journeys, draws]: how far each is above the best of its journey's. NaN stands for one that never arrived."""
    best = costs.nan_to_num(torch.inf).amin(dim=1, keepdim=True)
    return (costs - best).clamp(max=MOST_REGRET).nan_to_num(NEVER_ARRIVED)
