"""The figures of one run of an experiment."""

from typing import Any

import pandas as pd

from tubeulator.errors import ConfigError
from tubeulator.models.checkpoints.manifest import Metrics
from tubeulator.models.config import TrainConfig
from tubeulator.models.decoders.base import StepDecoder
from tubeulator.models.policy import Policy
from tubeulator.routing.bulk import References
from tubeulator.routing.own_cost import Cost, OwnCost
from tubeulator.search.beam import decode
from tubeulator.search.floors import decode_until
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.cases import Case
from tubeulator.training.evaluation.collapse import measure_spread
from tubeulator.training.evaluation.comparing import CHEAPEST
from tubeulator.training.evaluation.costing import costed, costed_cases
from tubeulator.training.evaluation.judging import journeys_of, judge_routes
from tubeulator.training.evaluation.measure import teacher_forced
from tubeulator.training.evaluation.metrics import STRESS_METRICS, summarise
from tubeulator.training.evaluation.stress import judge_cases
from tubeulator.training.experiments.design import Arm, measure_name
from tubeulator.training.experiments.results import PAIRED_METRICS, packed

WIDTHS = (1, 2, 3, 5, 20)


def measure_arm(
    policy: Policy, config: TrainConfig, pairs: References, cases: list[Case], arm: Arm, cost: OwnCost | None
) -> dict[str, Any]:
    """Every figure is of the same pairs, from which the `cases` of any stress tests were drawn."""
    for part in arm.without:
        if part not in policy.parts:
            raise ConfigError(f"The {config.decoder} model has no part called {part!r} to switch off.")
        policy = policy.without(part)
    temperature, automaton = arm.temperature, policy.rules.automaton
    widest = SearchOptions(config.default_beam, temperature)
    journeys, wanted = journeys_of(pairs), list(map(pairs.of, range(len(pairs))))
    widths = [width for width in WIDTHS if width <= config.default_beam]
    beams = {width: list(decode(policy, journeys, SearchOptions(width, temperature))) for width in widths[:-1]}
    beams[widest.width] = decode_until(policy, journeys, widest, lambda row, beam: {*wanted[row]} <= {*beam})
    table, by_cost = costed(judge_routes(automaton, pairs, beams[1], beams[widest.width]), automaton, journeys, cost)
    table["all_in_three"] = [set(beam) >= set(routes) for beam, routes in zip(beams[3], wanted)]
    found = pd.DataFrame({w: [not set(b).isdisjoint(r) for b, r in zip(beams[w], wanted)] for w in widths})
    hits: dict[str, pd.Series] = {metric: table[metric] for metric in PAIRED_METRICS}
    by_cheapest = {CHEAPEST: "cost_lost"} if isinstance(cost, Cost) else {}
    hits |= {metric: table[lost] <= 1 for metric, lost in by_cheapest.items()}
    stressed = costed_cases(judge_cases(policy, cases, widest), automaton, cases, cost)[0]
    tests = {str(test): rows for test, rows in stressed.groupby("test", sort=False)} if cases else {}
    for metric, lost in (STRESS_METRICS | by_cheapest).items():
        hits |= {measure_name(metric, test): rows[lost] <= 1 for test, rows in tests.items()}
    figures: dict[str, Any] = {
        "metrics": Metrics(**summarise(table)),
        "hits": {name: packed(each.to_numpy()) for name, each in hits.items()},
        "cases": {test: len(rows) for test, rows in tests.items()},
        "mean_cost": by_cost["cost"]["mean"] if by_cost else None,
        "beam_gap": float((table["any_in_beam"] & ~table["greedy"]).mean()),
        "by_width": {width: float(found[width].mean()) for width in widths},
    }
    if isinstance(policy.decoder, StepDecoder):  # any other scores only within a search
        figures["spread"] = measure_spread(policy, config, pairs, temperature)
        figures["fork_entropy_bits"] = teacher_forced(policy, config, pairs, temperature)[1]["fork_entropy_bits"]
    return figures
