"""Measuring a model against reference routes."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from tubeulator.cores import in_slices, on_every_core
from tubeulator.models.config import TrainConfig
from tubeulator.models.decoders.base import StepDecoder
from tubeulator.models.policy import Policy
from tubeulator.progress import Report, in_parts, unreported, within
from tubeulator.routing.bulk import References
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey
from tubeulator.search.beam import ROWS_AT_ONCE, beam_search, decode, search_many, worth_sharing
from tubeulator.search.floors import decode_until
from tubeulator.search.options import SearchOptions
from tubeulator.search.trace import ROOT
from tubeulator.training.evaluation.cases import stress_cases
from tubeulator.training.evaluation.costing import costed, costed_cases
from tubeulator.training.evaluation.judging import PAIRS_AT_ONCE, Measured, Routes, journeys_of, judge_routes
from tubeulator.training.evaluation.metrics import STRESS_PAIRS, STRESS_TESTS, summarise, summarise_stress
from tubeulator.training.evaluation.scoreboard import with_groups
from tubeulator.training.evaluation.stress import judge_cases
from tubeulator.training.examples import Examples
from tubeulator.training.forcing import teacher_force
from tubeulator.training.losses import wrong_choices

FORCED_SAMPLE = 300
GREEDY = SearchOptions(width=1)
COST_OF_A_CASE = 4  # to draw and to search, in undisrupted pairs


def measure(
    policy: Policy,
    config: TrainConfig,
    references: References,
    stress_pairs: int = STRESS_PAIRS,
    report: Report = unreported,
    options: SearchOptions | None = None,
    disruptions: Disruptions = (),
) -> Measured:
    """Under `disruptions`, the `references` must be too.

    With those, or with waypoints, there is no teacher forcing, and no stress test.
    """
    options = options or SearchOptions(config.default_beam)
    policy, automaton = policy.with_mask(options.mask).remembering(), policy.rules.automaton
    is_plain = not (disruptions or references.via)
    cases_each = min(stress_pairs, len(references)) * is_plain
    routed = len(references) / (len(references) + COST_OF_A_CASE * len(STRESS_TESTS) * cases_each)
    table = _routed_in_parts(policy, references, options, within(report, 0, routed), disruptions)
    table, by_cost = costed(with_groups(automaton, table), automaton, journeys_of(references, disruptions), config.cost)
    summary: dict[str, Any] = summarise(table) | by_cost | {"beam": options.width}
    if not is_plain:
        return Measured(summary, table, pd.DataFrame())
    if isinstance(policy.decoder, StepDecoder):
        steps, forced = teacher_forced(policy, config, references, options.temperature)
    else:
        steps, forced = forced_by_search(policy, references, options.rounds)
    drawing, judging = in_parts(within(report, routed, 1), 2)
    drawn = stress_cases(automaton, references, stress_pairs, report=drawing) if stress_pairs else []
    cases, cheap = costed_cases(judge_cases(policy, drawn, options, judging), automaton, drawn, config.cost)
    summary.get("cost", {}).update(cheap)
    summary |= {"teacher_forced": forced, "stress": summarise_stress(cases)}
    return Measured(summary, table.assign(steps=steps), cases)


def greedy_hits(policy: Policy, references: References) -> np.ndarray:
    beams = decode(policy, journeys_of(references), GREEDY)
    return np.array([bool(beam) and beam[0] in references.of(row) for row, beam in enumerate(beams)])


def free_running(
    policy: Policy,
    references: References,
    settings: SearchOptions,
    trace_failures: bool = False,
    disruptions: Disruptions = (),
) -> pd.DataFrame:
    """`trace_failures` finds the wrong turns of greedy routes that never arrive."""
    journeys, automaton = journeys_of(references, disruptions), policy.rules.automaton.under(disruptions)
    greedy = list(search_many(policy, journeys, one := settings.greedy()))
    wanted = [set(references.of(row)) for row in range(len(references))]
    # With part of the mask lifted, a route could be faster than any of those.
    can_stop = policy.with_mask(settings.mask).rules.is_whole or not settings.by_minutes
    beams = decode_until(policy, journeys, settings, lambda row, beam: can_stop and wanted[row] <= {*beam}, greedy)
    attempts = [[hypothesis.stations for hypothesis in beam] for beam in greedy]
    if trace_failures:
        _add_failures(policy, journeys, one, attempts)
    return judge_routes(automaton, references, attempts, beams)


def _add_failures(policy: Policy, journeys: list[Journey], options: SearchOptions, attempts: list[Routes]) -> None:
    """To each greedy attempt that never arrived, as far as it got."""
    lost = [i for i, attempt in enumerate(attempts) if not attempt]
    for start in range(0, len(lost), ROWS_AT_ONCE):
        rows = lost[start : start + ROWS_AT_ONCE]
        nodes = beam_search(policy, [journeys[i] for i in rows], options).trace.nodes
        reached, owner = [(journeys[i].origin,) for i in rows], list[int]()
        for parent, row, token in zip(nodes.parent.tolist(), nodes.row.tolist(), nodes.token.tolist()):
            owner.append(row if parent == ROOT else owner[parent])
            reached[owner[-1]] += policy.rules.path(reached[owner[-1]][-1], token)[1:]  # type: ignore[assignment]
        for i, stations in zip(rows, reached):
            attempts[i].append(stations)


@torch.no_grad()
def teacher_forced(
    policy: Policy, config: TrainConfig, references: References, temperature: float = 1.0
) -> tuple[np.ndarray, dict[str, Any]]:
    """Along each pair's fastest route, under the search's mask: its number of steps, and per-step figures."""
    rules, config = policy.rules, config.as_searched()
    examples = Examples(references, rules, config)
    lengths = examples.lengths[examples.first[:-1]]
    labelled = np.flatnonzero(lengths)
    wrong, entropies = [], []
    hits: list[tuple[bool, ...] | None] = []
    for start in range(0, len(labelled), config.batch):
        rows = labelled[start : start + config.batch]
        forced = teacher_force(policy.stepwise, rules, policy.memory, examples.batch(rows, 0 * rows), config)
        log_probs = torch.log_softmax(forced.log_probs / temperature, dim=1)
        probabilities = log_probs.exp()
        wrong += wrong_choices(forced).tolist()
        entropies += (-(probabilities * log_probs).sum(dim=1) / np.log(2)).tolist()
        hits += map(rules.head_hits, forced.at, probabilities.cpu().numpy(), forced.token)
    figures: dict[str, Any] = {
        "step_accuracy": 1 - sum(wrong) / int(lengths.sum()),
        "fork_accuracy": 1 - float(np.mean(wrong)),
        "fork_entropy_bits": float(np.mean(entropies)),
    }
    if hits[0] is not None:
        figures["heads"] = dict(zip(rules.heads, np.array(hits).mean(axis=0).tolist()))
    return lengths, figures


def forced_by_search(policy: Policy, references: References, rounds: int | None) -> tuple[np.ndarray, dict[str, Any]]:
    """`teacher_forced` for a model that scores only within a search. The figures are from a sample."""
    sample, wrong, entropies, steps = references.take(slice(FORCED_SAMPLE)), [], [], 0
    wanted = [sample.of(row) for row in range(len(sample))]
    beams, trace = beam_search(
        policy, journeys_of(sample), SearchOptions(1, record=True, rounds=rounds), [each[0] for each in wanted]
    )
    for routes, hypothesis in ((routes, beam[0]) for routes, beam in zip(wanted, beams) if beam):
        fastest = routes[0]
        steps += len(hypothesis.nodes)
        for taken, choice in enumerate(map(trace.choice, hypothesis.nodes), 1):
            if len(candidates := choice.candidates()) > 1:
                wrong.append(all(route[: taken + 1] != (*fastest[:taken], candidates[0][0]) for route in routes))
                entropies.append(choice.entropy_bits)
    figures = {"fork_accuracy": 1 - float(np.mean(wrong or 0)), "fork_entropy_bits": float(np.mean(entropies or 0))}
    return (references.routes[:, 0] >= 0).sum(axis=1) - 1, figures | {"step_accuracy": 1 - sum(wrong) / max(steps, 1)}


def _routed_in_parts(
    policy: Policy,
    references: References,
    settings: SearchOptions,
    report: Report,
    disruptions: Disruptions,
) -> pd.DataFrame:
    """The parts go by destination, so that the navigator still shares its waves."""
    order = np.argsort(references.pairs[:, 1], kind="stable")
    parts, tables = [order[rows] for rows in in_slices(len(order), PAIRS_AT_ONCE)], list[pd.DataFrame]()

    def route(rows: np.ndarray) -> pd.DataFrame:
        return free_running(policy, references.take(rows), settings, True, disruptions).set_axis(rows)

    report(0, activity := f"Routing {len(order):,} journeys")
    for table in on_every_core(route, parts, worth_sharing(policy, settings, len(order))):
        tables.append(table)
        report(len(tables) / len(parts), activity)
    return pd.concat(tables).sort_index().reset_index(drop=True)
