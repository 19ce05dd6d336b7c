"""The teacher-forced pass: what is fed, what is masked, and the loss."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tubeulator.models.decoders.base import Decoder, Memory, Packed
from tubeulator.models.masks import masked_log_probs
from tubeulator.models.rules.base import PAD, Progress, Reason, Rules, StageMasks
from tubeulator.routing.automaton import NOWHERE
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.examples import Batch


class Forced(NamedTuple):
    """The steps at which the model had a choice. At the others it is right with probability 1."""

    route: np.ndarray  # [choices]: the row in the batch
    at: np.ndarray  # [choices]
    token: np.ndarray  # [choices]: the teacher's
    log_probs: Tensor  # [choices, tokens]
    rivals: Tensor  # [choices, 3]: each reference route's token
    rival_weights: Tensor  # [choices, 3]: zero for those that have already parted from this route
    near_misses: Tensor | None  # [choices, tokens]
    steps: int  # with or without a choice


class _Walk(NamedTuple):
    """Packed step by step, as `Packed` is."""

    fed: np.ndarray
    at: np.ndarray
    options: np.ndarray  # [positions, slots]
    allowed: np.ndarray  # [positions, slots]


def teacher_force(
    decoder: Decoder,
    rules: Rules,
    memory: Memory,
    batch: Batch,
    config: TrainConfig,
    noise: np.random.Generator | None = None,
) -> Forced:
    """With `noise`, the fed tokens are perturbed as the configuration asks."""
    device = next(decoder.parameters()).device
    step, route = (batch.tokens.T != PAD).nonzero()
    sizes, token = np.bincount(step).tolist(), batch.tokens[route, step]
    origin, destination = torch.as_tensor(batch.pairs, device=device).unbind(1)
    with torch.no_grad():
        walk = _walk(decoder, rules, memory, batch, sizes, config, noise)
    fed, at = torch.as_tensor(walk.fed, device=device), torch.as_tensor(walk.at, device=device)
    features = decoder.advance_along(memory, Packed(origin, destination, sizes, fed, at))

    masked = config.mask in ("teacher", "own")
    only_the_teacher = ~(walk.allowed & (walk.options != token[:, None])).any(axis=1)
    choices = np.flatnonzero(~only_the_teacher | (not masked) | (config.label_smoothing > 0))
    if not len(choices):  # a batch with no fork still needs a loss to differentiate
        choices = np.zeros(1, dtype=np.int64)
    rows = torch.as_tensor(choices, device=device)
    logits = decoder.score(memory, features.index_select(0, rows), at[rows]).logits
    allowed = np.full(logits.shape, not masked)
    row, slot = walk.allowed[choices].nonzero()
    allowed[row, walk.options[choices][row, slot]] = True
    log_probs = masked_log_probs(logits, torch.as_tensor(allowed, device=device)).float()

    route, step = route[choices], step[choices]
    agrees = batch.rivals == batch.tokens[:, None]
    shared_steps = np.where(agrees.all(axis=2), agrees.shape[2], agrees.argmin(axis=2))
    weights = batch.rival_weights[route] * (step[:, None] <= shared_steps[route])
    rivals = torch.as_tensor(np.maximum(batch.rivals[route, :, step], 0), device=device)
    weights = torch.as_tensor(weights / weights.sum(axis=1, keepdims=True), dtype=torch.float32, device=device)
    ranked = None
    if batch.near_misses is not None:
        stations = np.column_stack([np.full(len(batch.pairs), NOWHERE), batch.pairs[:, 0], batch.tokens])
        targets = batch.near_misses.targets(stations[route, step], walk.at[choices], batch.pairs[route, 1], allowed)
        ranked = torch.as_tensor(targets, device=device)
    return Forced(route, walk.at[choices], token[choices], log_probs, rivals, weights, ranked, len(token))


def _walk(
    decoder: Decoder,
    rules: Rules,
    memory: Memory,
    batch: Batch,
    sizes: list[int],
    config: TrainConfig,
    noise: np.random.Generator | None,
) -> _Walk:
    """Follow the teacher through the rules.

    Scheduled sampling runs the decoder here without gradients, only to learn what it would feed back.
    A choice has no gradient anyway, so one fast pass over the result equals training step by step.
    """
    device = next(decoder.parameters()).device
    origin, destination = batch.pairs.T
    masks, rows = StageMasks((), destination), np.arange(len(origin))
    progress, fed = rules.begin(rows, origin, origin[:, None] == np.arange(rules.topology.size))
    if noise is not None and config.sampling:
        state = decoder.start(memory, *torch.as_tensor(batch.pairs, device=device).unbind(1))

    def options(where: Progress, mask_visited: bool) -> tuple[np.ndarray, np.ndarray]:
        tokens, reasons = rules.options(where, masks)
        allowed = reasons == 0
        return tokens, allowed if mask_visited else allowed | (reasons == Reason.VISITED.value)

    steps = []
    for step, next_size in enumerate([*sizes[1:], 0]):
        tokens, allowed = options(progress._replace(at=fed) if config.mask == "own" else progress, config.mask_visited)
        steps.append((fed, progress.at, tokens, allowed))
        if not next_size:
            break
        going = rows[:next_size]
        previous_fed, previous_at = fed[going], progress.at[going]
        fed = batch.tokens[going, step].copy()
        progress, _ = rules.move(progress, going, fed.copy(), masks)
        if noise is not None and config.sampling:
            inputs = torch.as_tensor(previous_fed, device=device), torch.as_tensor(previous_at, device=device)
            features, state = decoder.advance(memory, state[:next_size], *inputs)
            own = np.flatnonzero(noise.random(next_size) < config.sampling)
            if len(own):
                logits = decoder.score(memory, features[own], inputs[1][own]).logits.float().cpu().numpy()
                if config.mask in ("teacher", "own"):
                    offered = np.where(allowed[own], np.take_along_axis(logits, tokens[own], axis=1), -np.inf)
                    fed[own] = tokens[own, offered.argmax(axis=1)]
                else:
                    fed[own] = logits.argmax(axis=1)
        if noise is not None and config.corruption:
            corrupt = np.flatnonzero(noise.random(next_size) < config.corruption)
            near, real = options(progress.take(corrupt), mask_visited=False)
            chance = noise.random(near.shape) * (real & (near != progress.at[corrupt, None]))
            fed[corrupt] = near[np.arange(len(corrupt)), chance.argmax(axis=1)]
    return _Walk(*map(np.concatenate, zip(*steps)))
