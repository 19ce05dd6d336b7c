"""The teacher-forced pass: what is fed, what is masked, and what each choice should have been."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.config import TrainConfig
from tubeulator.models.decoders.base import Context, Packed, StepDecoder
from tubeulator.models.rules.base import PAD, Progress, Reason, Rules, StageMasks
from tubeulator.models.scoring import Memory, masked_log_probs
from tubeulator.routing.states import NOWHERE
from tubeulator.training.examples import Batch


class Forced(NamedTuple):
    """The steps at which the model had a choice. At the others it is right with probability 1."""

    route: np.ndarray  # [choices]: the row in the batch
    at: np.ndarray  # [choices]
    token: np.ndarray  # [choices]: the teacher's
    log_probs: Tensor  # [choices, tokens]
    alternatives: Tensor  # [choices, slots]: the token of each of the pair's routes
    alternative_weights: Tensor  # [choices, slots]: zero for those that have already parted from this route
    near_misses: Tensor | None  # [choices, tokens]: a target that ranks every option by its cost
    steps: int  # with or without a choice
    rerouted: Tensor | None = None  # [choices]: where that ranking is the whole target


class _Walk(NamedTuple):
    """Every position of every route, packed step by step as `Packed` is."""

    fed: np.ndarray  # [positions]
    at: np.ndarray  # [positions]
    options: np.ndarray  # [positions, slots]
    allowed: np.ndarray  # [positions, slots]


def teacher_force(
    decoder: StepDecoder,
    rules: Rules,
    memory: Memory,
    batch: Batch,
    config: TrainConfig,
    noise: np.random.Generator | None = None,
) -> Forced:
    """With `noise`, the fed tokens are perturbed as the configuration asks."""
    device = next(decoder.parameters()).device

    def tensor(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=device)

    # Run the decoder along the routes. step, route, token: [positions]; features: [positions, width]
    step, route = (batch.tokens.T != PAD).nonzero()
    sizes, token = np.bincount(step).tolist(), batch.tokens[route, step]
    origin, destination = tensor(batch.pairs).unbind(1)
    context = decoder.encode_journeys(memory, origin, destination, batch.disruptions)
    with torch.no_grad():
        walk = _Teacher(decoder, rules, memory, batch, context, config, noise).walk(sizes)
    packed = Packed(origin, destination, sizes, tensor(walk.fed), tensor(walk.at), context)
    features = decoder.advance_along(memory, packed)

    # Score only the positions that offer a choice. From here on, all are [choices, ...]
    choices = _choices(walk, token, config)
    route, step, at = route[choices], step[choices], walk.at[choices]
    features = features.index_select(0, tensor(choices))
    logits = decoder.score_in_context(memory, features, tensor(at), context, tensor(route)).logits
    allowed = np.full(logits.shape, not _trains_masked(config))
    row, slot = walk.allowed[choices].nonzero()
    allowed[row, walk.options[choices][row, slot]] = True
    log_probs = masked_log_probs(logits, tensor(allowed)).float()

    alternatives, weights = _alternatives(batch, route, step)
    ranked = _ranked_options(rules, batch, route, step, at, allowed)
    return Forced(
        route,
        at,
        token[choices],
        log_probs,
        tensor(alternatives),
        tensor(weights),
        None if ranked is None else tensor(ranked),
        len(token),
        None if batch.targets is None else tensor(batch.example[route] < 0),
    )


def _trains_masked(config: TrainConfig) -> bool:
    return config.mask in ("teacher", "own")


def _choices(walk: _Walk, token: np.ndarray, config: TrainConfig) -> np.ndarray:
    if not _trains_masked(config) or config.label_smoothing:
        return np.arange(len(token))
    forks = np.flatnonzero((walk.allowed & (walk.options != token[:, None])).any(axis=1))
    return forks if len(forks) else np.zeros(1, dtype=np.int64)  # a batch with no fork still needs a loss


def _alternatives(batch: Batch, route: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each alternative's next token, and its share of the weight of those that have come the same way."""
    agrees = batch.alternatives == batch.tokens[:, None]  # [routes, slots, steps]
    shared_steps = np.where(agrees.all(axis=2), agrees.shape[2], agrees.argmin(axis=2))
    weights = batch.alternative_weights[route] * (step[:, None] <= shared_steps[route])
    return np.maximum(batch.alternatives[route, :, step], 0), (weights / weights.sum(axis=1, keepdims=True)).astype(
        "f4"
    )


def _ranked_options(
    rules: Rules, batch: Batch, route: np.ndarray, step: np.ndarray, at: np.ndarray, allowed: np.ndarray
) -> np.ndarray | None:
    if batch.near_misses is None and batch.targets is None:
        return None
    ranked = np.zeros(allowed.shape, dtype=np.float32)
    if batch.near_misses is not None:
        is_disrupted = np.array([*map(bool, batch.disruptions)] or [False] * len(batch.pairs))
        usual = np.flatnonzero((batch.example[route] >= 0) & ~is_disrupted[route])
        stations = np.column_stack([np.full(len(batch.pairs), NOWHERE), batch.pairs[:, 0], batch.tokens])
        previous, destination = stations[route[usual], step[usual]], batch.pairs[route[usual], 1]
        ranked[usual] = batch.near_misses.targets(previous, at[usual], destination, allowed[usual])
    if batch.targets is not None:
        targets = batch.targets[route, step]
        row, slot = (targets > 0).nonzero()
        ranked[row, rules.topology.neighbour_table[at[row], slot]] = targets[row, slot]
    return ranked


class _Teacher(NamedTuple):
    """Follows the known routes through the rules, and decides what the decoder is fed."""

    decoder: StepDecoder
    rules: Rules
    memory: Memory
    batch: Batch
    context: Context
    config: TrainConfig
    noise: np.random.Generator | None

    def walk(self, sizes: list[int]) -> _Walk:
        """Scheduled sampling runs the decoder here without gradients, only to learn what it would feed back.

        A choice has no gradient anyway, so one fast pass over the result equals training step by step.
        """
        rules, batch, config, noise = self.rules, self.batch, self.config, self.noise
        origin, destination = batch.pairs.T
        masks, rows = StageMasks((), destination), np.arange(len(origin))
        progress, fed = rules.begin(rows, origin, origin[:, None] == np.arange(rules.topology.size))
        if noise is not None and config.sampling:
            state = self.decoder.start_in_context(self.memory, self.context)

        steps = []
        for step, next_size in enumerate([*sizes[1:], 0]):
            masked_at = progress._replace(at=fed) if config.mask == "own" else progress
            tokens, allowed = self._options(masked_at, masks, config.mask_visited)
            if batch.targets is not None and config.mask == "teacher":
                allowed &= ~self._disrupted(progress.at, tokens, batch.targets[: len(tokens), step])
            steps.append((fed, progress.at, tokens, allowed))
            if not next_size:
                break
            going = rows[:next_size]  # the routes are sorted longest first
            last_fed, last_at, fed = fed[going], progress.at[going], batch.tokens[going, step].copy()
            progress, _ = rules.move(progress, going, fed.copy(), masks)
            if noise is not None and config.sampling:
                inputs = self._tensor(last_fed), self._tensor(last_at)
                features, state = self.decoder.advance(self.memory, state[:next_size], *inputs)
                if len(own := np.flatnonzero(noise.random(next_size) < config.sampling)):
                    fed[own] = self._favourites(features[own], last_at[own], own, tokens[own], allowed[own])
            if noise is not None and config.corruption:
                corrupt = np.flatnonzero(noise.random(next_size) < config.corruption)
                fed[corrupt] = self._random_neighbours(progress.take(corrupt), masks, noise)
        return _Walk(*map(np.concatenate, zip(*steps)))

    def _options(self, progress: Progress, masks: StageMasks, mask_visited: bool) -> tuple[np.ndarray, np.ndarray]:
        tokens, reasons = self.rules.options(progress, masks)
        allowed = reasons == 0
        return tokens, allowed if mask_visited else allowed | (reasons == Reason.VISITED.value)

    def _disrupted(self, at: np.ndarray, tokens: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """[rows, slots]: the options that a disrupted route's own mask barred."""
        barred = np.where(targets < 0, self.rules.topology.neighbour_table[at], PAD)
        return (tokens[:, :, None] == barred[:, None]).any(axis=2)

    def _favourites(
        self, features: Tensor, at: np.ndarray, route: np.ndarray, tokens: np.ndarray, allowed: np.ndarray
    ) -> np.ndarray:
        scores = self.decoder.score_in_context(
            self.memory, features, self._tensor(at), self.context, self._tensor(route)
        )
        logits = scores.logits.float().cpu().numpy()
        if not _trains_masked(self.config):
            return logits.argmax(axis=1)
        offered = np.where(allowed, np.take_along_axis(logits, tokens, axis=1), -np.inf)
        return tokens[np.arange(len(tokens)), offered.argmax(axis=1)]

    def _random_neighbours(self, progress: Progress, masks: StageMasks, noise: np.random.Generator) -> np.ndarray:
        near, real = self._options(progress, masks, mask_visited=False)
        chance = noise.random(near.shape) * (real & (near != progress.at[:, None]))
        return near[np.arange(len(near)), chance.argmax(axis=1)]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.context.origin.device)
