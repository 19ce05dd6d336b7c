"""Linear probes of a model's states. A probe means little alone, so each stands beside two controls."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from tubeulator.models.config import TrainConfig
from tubeulator.models.decoders.base import StepDecoder
from tubeulator.models.policy import Policy, build_decoder
from tubeulator.models.randomness import numbers_restored, seed_numbers
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import price
from tubeulator.search.beam import beam_search
from tubeulator.search.options import SearchOptions

COLUMNS = ["target", "measure", "model", "untrained", "station_alone"]
PAIRS_AT_ONCE = 50
RIDGE = 1e-2  # on standardised inputs, for each step fitted


class _Steps(NamedTuple):
    states: np.ndarray  # [steps, width]
    facts: pd.DataFrame  # a row per step


def probe_table(policy: Policy, config: TrainConfig, references: References) -> pd.DataFrame:
    """Along each pair's fastest route. A probe is fitted on half of the pairs, and scored on the others."""
    trained = _along_fastest_routes(policy, config, references)
    if trained is None or trained.facts["fitted"].nunique() < 2:
        return pd.DataFrame(columns=COLUMNS)
    untrained = _along_fastest_routes(_untrained(policy, config), config, references)
    alone = _Steps(np.eye(policy.rules.topology.size, dtype=np.float32)[trained.facts["station"]], trained.facts)
    inputs = (trained, untrained, alone)
    rows = [(target, "R²", *(_score(each, target) for each in inputs)) for target in ("stops to go", "changes to go")]
    rows += [(target, "accuracy", *(_score(each, target, True) for each in inputs)) for target in ("current line",)]
    return pd.DataFrame(rows, columns=COLUMNS)


def _untrained(policy: Policy, config: TrainConfig) -> Policy:
    automaton = policy.rules.automaton
    with numbers_restored():
        seed_numbers(config.seed)
        if isinstance(policy.decoder, StepDecoder):
            from tubeulator.models.encoder import RouteModel  # it brings in the encoder's library, which is slow

            return RouteModel(config, automaton).policy()
        return Policy.of(*build_decoder(config, automaton), torch.empty(automaton.topology.size, 0))


def _along_fastest_routes(policy: Policy, config: TrainConfig, references: References) -> _Steps | None:
    options = SearchOptions(config.default_beam if config.decodes_legs else 1, inspect=True)
    states, facts = [], []
    for start in range(0, len(references), PAIRS_AT_ONCE):
        routes = [references.of(row)[0] for row in range(start, min(start + PAIRS_AT_ONCE, len(references)))]
        beams, trace = beam_search(policy, [Journey(route[0], route[-1]) for route in routes], options, routes)
        for route, beam in zip(routes, beams):
            for hypothesis in [each for each in beam if each.stations == route]:
                at_each = _facts(policy.rules.automaton, route)
                for node, position in zip(hypothesis.nodes, hypothesis.step_starts):
                    if (state := trace.choice(node).state) is not None:
                        states.append(state.ravel())
                        facts.append(at_each[position])
    columns = ["fitted", "station", "stops to go", "changes to go", "current line"]
    return _Steps(np.array(states), pd.DataFrame(facts, columns=columns)) if states and states[0].size else None


def _facts(automaton: Automaton, route: tuple[int, ...]) -> list[tuple[bool, int, int, int, int]]:
    """At each station. The line is the one that it arrived by or, at the origin, the one that it leaves by."""
    itinerary = price(automaton, route)
    assert itinerary
    legs, fitted = itinerary.legs, (route[0] + route[-1]) % 2 == 0  # both directions of a pair fall together
    leg_at = [0, *(number for number, leg in enumerate(legs) for _ in leg.stations[1:])]
    return [
        (fitted, station, len(route) - 1 - position, len(legs) - 1 - leg, legs[leg].line)
        for position, (station, leg) in enumerate(zip(route, leg_at))
    ]


def _score(steps: _Steps | None, target: str, classes: bool = False) -> float:
    """Ridge regression, onto one column for each class where the target has classes."""
    if steps is None:
        return np.nan
    fitted, truth = steps.facts["fitted"].to_numpy(), steps.facts[target].to_numpy()
    wanted = np.eye(truth.max() + 1)[truth] if classes else truth[:, None].astype(float)
    states = steps.states.astype(float)
    inputs = (states - states[fitted].mean(axis=0)) / np.maximum(states[fitted].std(axis=0), 1e-2)
    known, mean = inputs[fitted], wanted[fitted].mean(axis=0)
    gram = known.T @ known + RIDGE * len(known) * np.eye(known.shape[1])
    predicted = inputs[~fitted] @ np.linalg.solve(gram, known.T @ (wanted[fitted] - mean)) + mean
    if classes:
        return float((predicted.argmax(axis=1) == truth[~fitted]).mean())
    variance = truth[~fitted].var()
    return float(1 - ((predicted[:, 0] - truth[~fitted]) ** 2).mean() / variance) if variance else np.nan
