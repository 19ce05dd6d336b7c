"""Drawing routes from a decoder that steps by stations, and the log-probability of any route, with its gradient.

Both meet the masks of a search, so a route has the probability here that a search gives it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.decoders.base import Context, Packed, StepDecoder
from tubeulator.models.rules.base import PAD, Rules, padded
from tubeulator.models.scoring import MASKED_LOGIT, Memory
from tubeulator.routing.journey import Journey

Stations = tuple[int, ...]


@dataclass(frozen=True)
class Sampler:
    decoder: StepDecoder
    rules: Rules
    memory: Memory
    device: torch.device

    @torch.no_grad()
    def draw(
        self, journeys: Sequence[Journey], draws: int, random: np.random.Generator, temperature: float = 1.0
    ) -> list[Stations]:
        """`draws` routes for each journey in turn. One that runs out of options stops there.

        Draws that have come the same way share a row, so a confident model draws many for the price of few.
        """
        rules, context = self.rules, self._context(journeys)
        progress, token, masks = rules.set_off(journeys, np.arange(len(journeys)))
        state = self.decoder.start_in_context(self.memory, context)
        going = np.arange(len(journeys) * draws)  # the draws that have not ended
        row = going // draws  # of each of those
        taken = [progress.at[row]]
        while len(going) and len(taken) <= rules.most_steps:
            features, state = self.decoder.advance(self.memory, state, self._tensor(token), self._tensor(progress.at))
            tokens, reasons = rules.options(progress, masks)
            allowed = reasons == 0
            odds, choices = allowed.astype(np.float32), allowed.sum(axis=1)
            if len(forks := np.flatnonzero(choices > 1)):
                at, journey = progress.at[forks], progress.stage[forks]
                logits = self._logits(features, forks, at, context, journey, tokens[forks], allowed[forks])
                odds[forks] = torch.softmax(logits / temperature, dim=1).cpu().numpy()
            going, row = going[choices[row] > 0], row[choices[row] > 0]
            slot = (odds[row] / random.exponential(size=(len(row), odds.shape[1]))).argmax(axis=1)

            branches, row = np.unique(row * odds.shape[1] + slot, return_inverse=True)
            parent, token = branches // odds.shape[1], tokens.ravel()[branches]
            taken.append(np.full(len(taken[0]), PAD))
            taken[-1][going] = token[row]
            progress, arrived = rules.move(progress, parent, token, masks)
            if arrived.any():
                going, row = going[~arrived[row]], (np.cumsum(~arrived) - 1)[row[~arrived[row]]]
                progress, parent, token = progress.take(~arrived), parent[~arrived], token[~arrived]
            state = state[self._tensor(parent)]
        table = np.column_stack(taken)
        return [tuple(route[:length]) for route, length in zip(table.tolist(), (table != PAD).sum(axis=1).tolist())]

    def log_probabilities(
        self, journeys: Sequence[Journey], journey: Sequence[int], routes: Sequence[Stations]
    ) -> Tensor:
        """[routes], each begun on its `journey`, a place in `journeys`. Minus infinity if the mask bars one."""
        distinct = sorted(dict.fromkeys(zip(journey, routes)), key=lambda each: -len(each[1]))
        place = {each: i for i, each in enumerate(distinct)}
        owner, stations = np.array([each[0] for each in distinct]), padded([each[1] for each in distinct])
        totals = torch.zeros(len(distinct), device=self.device)
        if stations.shape[1] > 1:
            totals = self._summed(journeys, owner, stations)
        return totals[self._tensor(np.array([place[each] for each in zip(journey, routes)], dtype=int))]

    def _summed(self, journeys: Sequence[Journey], owner: np.ndarray, stations: np.ndarray) -> Tensor:
        """`stations` is [routes, longest], padded, with the longest first."""
        step, route = (stations.T[1:] != PAD).nonzero()  # all [positions], packed step by step
        sizes, at, token = np.bincount(step).tolist(), stations[route, step], stations[route, step + 1]
        tokens, allowed = self._options_along(journeys, owner, stations, sizes)
        chosen = allowed & (tokens == token[:, None])

        context = self._context(journeys)
        moving = context.take(self._tensor(owner[: sizes[0]]))
        packed = Packed(moving.origin, moving.destination, sizes, self._tensor(at), self._tensor(at), moving)
        features = self.decoder.advance_along(self.memory, packed)
        forks = np.union1d(np.flatnonzero(allowed.sum(axis=1) > 1), 0)  # with no fork, it still needs a gradient
        logits = self._logits(features, forks, at[forks], context, owner[route[forks]], tokens[forks], allowed[forks])
        taken = torch.log_softmax(logits, dim=1).gather(1, self._tensor(chosen[forks].argmax(axis=1))[:, None])[:, 0]
        totals = taken.new_zeros(len(stations)).index_add(0, self._tensor(route[forks]), taken)
        barred = np.bincount(route, ~chosen.any(axis=1), len(stations)) > 0
        return totals.masked_fill(self._tensor(barred), -torch.inf)

    def _options_along(
        self, journeys: Sequence[Journey], owner: np.ndarray, stations: np.ndarray, sizes: list[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tokens on offer at every position, and which are allowed: both [positions, slots]."""
        progress, _, masks = self.rules.set_off(journeys, owner[: sizes[0]])
        offers, ended = [], np.zeros(sizes[0], dtype=bool)
        for step, next_size in enumerate([*sizes[1:], 0], 1):
            tokens, reasons = self.rules.options(progress, masks)
            offers.append((tokens, (reasons == 0) & ~ended[:, None]))
            progress, ended = self.rules.move(progress, np.arange(next_size), stations[:next_size, step], masks)
        tokens, allowed = map(np.concatenate, zip(*offers))
        return tokens, allowed

    def _logits(
        self,
        features: Tensor,
        rows: np.ndarray,
        at: np.ndarray,
        context: Context,
        journey: np.ndarray,
        tokens: np.ndarray,
        allowed: np.ndarray,
    ) -> Tensor:
        """[rows, slots], masked."""
        features = features.index_select(0, self._tensor(rows))
        scores = self.decoder.score_in_context(self.memory, features, self._tensor(at), context, self._tensor(journey))
        return torch.where(self._tensor(allowed), scores.logits.gather(1, self._tensor(tokens)).float(), MASKED_LOGIT)

    def _context(self, journeys: Sequence[Journey]) -> Context:
        origin, destination = self._tensor(np.array([(each.origin, each.destination) for each in journeys])).unbind(1)
        told = [each.disruptions for each in journeys]
        return self.decoder.encode_journeys(self.memory, origin, destination, told)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
