"""Measuring a model against reference routes."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from tubeulator.evaluation.judging import Routes, judge_routes
from tubeulator.evaluation.metrics import summarise
from tubeulator.evaluation.stress import detour_test
from tubeulator.models.build import Policy
from tubeulator.routing.bulk import References
from tubeulator.routing.journey import Journey
from tubeulator.search.beam import Settings, beam_search, decode
from tubeulator.store.settings import TrainConfig
from tubeulator.teaching.examples import Examples
from tubeulator.teaching.forcing import teacher_force
from tubeulator.teaching.losses import wrong_choices


def evaluate(policy: Policy, config: TrainConfig, references: References) -> tuple[dict[str, Any], pd.DataFrame]:
    """Everything that a checkpoint stores about its test split: a summary, and a row per pair."""
    table = free_running(policy, references, Settings(config.default_beam), trace_failures=True)
    steps, forced = teacher_forced(policy, config, references)
    extras = {"beam": config.default_beam, "teacher_forced": forced}
    detour = detour_test(policy, references, config.default_beam)
    return summarise(table) | extras | {"detour": detour}, table.assign(steps=steps)


def greedy_hits(policy: Policy, references: References) -> np.ndarray:
    beams = decode(policy, _journeys(references), Settings(width=1))
    return np.array([bool(beam) and beam[0] in references.of(row) for row, beam in enumerate(beams)])


def free_running(
    policy: Policy, references: References, settings: Settings, trace_failures: bool = False
) -> pd.DataFrame:
    """`trace_failures` finds the wrong turns of greedy routes that never arrive, at one more search each."""
    journeys = _journeys(references)
    greedy = greedy_attempts(policy, journeys) if trace_failures else list(decode(policy, journeys, Settings(width=1)))
    return judge_routes(policy.rules.automaton, references, greedy, list(decode(policy, journeys, settings)))


def greedy_attempts(policy: Policy, journeys: list[Journey]) -> list[Routes]:
    """Each journey's greedy route or, if it never arrived, as far as it got."""
    attempts = list(decode(policy, journeys, Settings(width=1)))
    for journey, attempt in zip(journeys, attempts):
        if not attempt:
            stations: tuple[int, ...] = (journey.origin,)
            for token in beam_search(policy, [journey], Settings(width=1)).trace.nodes.token.tolist():
                stations += policy.rules.path(stations[-1], token)[1:]
            attempt.append(stations)
    return attempts


@torch.no_grad()
def teacher_forced(
    policy: Policy, config: TrainConfig, references: References, temperature: float = 1.0
) -> tuple[np.ndarray, dict[str, Any]]:
    """Along each pair's fastest route, under the search's mask: its number of steps, and per-step figures."""
    rules = policy.rules
    config = config.model_copy(
        update={"mask_visited": True, "mask": "teacher", "label_smoothing": 0.0, "near_miss_weight": 0.0}
    )
    examples = Examples(references, rules, config)
    labelled = np.flatnonzero(examples.lengths[:, 0])
    wrong, entropies = [], []
    hits: list[tuple[bool, ...] | None] = []
    for start in range(0, len(labelled), config.batch):
        rows = labelled[start : start + config.batch]
        forced = teacher_force(policy.decoder, rules, policy.memory, examples.batch(rows, 0 * rows), config)
        log_probs = torch.log_softmax(forced.log_probs / temperature, dim=1)
        probabilities = log_probs.exp()
        wrong += wrong_choices(forced).tolist()
        entropies += (-(probabilities * log_probs).sum(dim=1) / np.log(2)).tolist()
        hits += map(rules.head_hits, forced.at, probabilities.cpu().numpy(), forced.token)
    figures: dict[str, Any] = {
        "step_accuracy": 1 - sum(wrong) / int(examples.lengths[:, 0].sum()),
        "fork_accuracy": 1 - float(np.mean(wrong)),
        "fork_entropy_bits": float(np.mean(entropies)),
    }
    if hits[0] is not None:
        figures["heads"] = dict(zip(rules.heads, np.array(hits).mean(axis=0).tolist()))
    return examples.lengths[:, 0], figures


def _journeys(references: References) -> list[Journey]:
    return [Journey(origin, destination) for origin, destination in references.pairs.tolist()]
