"""What the step inspector shows: each model's choice at one point on one route."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tubeulator.errors import JourneyError
from tubeulator.models.rules.base import Reason, Rules
from tubeulator.route import Route
from tubeulator.routing.automaton import Automaton, cost_minutes
from tubeulator.routing.exact import costed_references
from tubeulator.routing.journey import Journey
from tubeulator.search.trace import Choice

FORK_DOUBT = 0.05  # a real fork leaves at least this much probability off the route
SHOWN_LEGS = 8
SHOWN_STRANGERS = 2  # non-neighbours listed beside the neighbours
REASONS = {
    Reason.ALLOWED: "",
    Reason.DEAD_END: "dead end",
    Reason.SAVED_FOR_LATER: "needed later",
    Reason.VISITED: "already visited",
    Reason.AVOIDED: "avoided",
    Reason.CLOSED: "closed",
    Reason.NOT_ADJACENT: "not adjacent",
}


@dataclass(frozen=True)
class Reading:
    """One model's steps along a route."""

    model: str
    rules: Rules
    stations: tuple[int, ...]
    starts: list[int]
    choices: list[Choice]

    @classmethod
    def of(cls, model: str, route: Route) -> "Reading":
        decoding = route.decoding
        assert decoding is not None
        return cls(model, decoding.rules, route.itinerary.stations, decoding.hypothesis.step_starts, decoding.choices())

    @property
    def by_station(self) -> bool:
        return len(self.rules.heads) == 1

    def step_at(self, position: int) -> int:
        """The step in force at a position on the route: for a leg model, the leg being ridden."""
        return bisect_right(self.starts, position) - 1

    def token_words(self, at: int, token: int) -> str:
        line, *rest = self.rules.describe(at, token)
        return " to ".join([" ".join([line, *rest[:1]]).strip(), *rest[1:]])

    def forks(self) -> list[int]:
        """Positions on the route."""
        return [start for start, choice in zip(self.starts, self.choices) if choice.probability < 1 - FORK_DOUBT]


def minutes_after(automaton: Automaton, journey: Journey, prefix: tuple[int, ...]) -> float:
    """The whole journey's time if it begins with `prefix` and goes on as fast as it can. NaN if it cannot."""
    try:
        found = costed_references(automaton, journey, count=1, prefix=prefix)
    except JourneyError:
        return np.nan
    return cost_minutes(found[0][0]) if found else np.nan


def options_table(reading: Reading, step: int, journey: Journey) -> pd.DataFrame:
    """The options at one step, masked ones included, most probable first."""
    choice, rules = reading.choices[step], reading.rules
    assert choice.logits is not None
    options = [
        (int(token), Reason(reason), float(probability))
        for token, reason, probability in zip(choice.tokens, choice.reasons, choice.probabilities)
        if reason != Reason.NOT_ADJACENT and not (reading.by_station and token == choice.at)
    ]
    options.sort(key=lambda option: (-option[2], -choice.logits[option[0]]))  # type: ignore[index]
    if reading.by_station:
        near = {choice.at, *(token for token, _, _ in options)}
        strangers = [token for token in np.argsort(-choice.logits).tolist() if token not in near]
        options = options[: 3 * SHOWN_LEGS] + [
            (token, Reason.NOT_ADJACENT, 0.0) for token in strangers[:SHOWN_STRANGERS]
        ]
    else:
        by_logit = sorted(options, key=lambda option: -choice.logits[option[0]])  # type: ignore[index]
        shown = options[:SHOWN_LEGS] + by_logit[:SHOWN_LEGS]
        options = [option for option in options if option in shown or option[0] == choice.chosen]

    prefix = reading.stations[: reading.starts[step] + 1]
    rows = []
    for token, reason, probability in options:
        path = rules.path(choice.at, token)
        priced = path and reason == Reason.ALLOWED
        rows.append(
            {
                "option": reading.token_words(choice.at, token),
                "taken": token == choice.chosen,
                "probability": probability,
                "logit": float(choice.logits[token]),
                "masked": REASONS[reason],
                "extra_minutes": minutes_after(rules.automaton, journey, prefix + path[1:]) if priced else np.nan,
                "path": path if reason != Reason.NOT_ADJACENT else (),
            }
        )
    table = pd.DataFrame(rows)
    return table.assign(extra_minutes=(table["extra_minutes"] - table["extra_minutes"].min()).round(2))


def head_probabilities(reading: Reading, step: int) -> dict[str, pd.Series]:
    """Each head's distribution, given what the earlier heads chose."""
    choice, rules = reading.choices[step], reading.rules
    rows = [(*rules.describe(choice.at, token), probability) for token, probability in choice.candidates()]
    table, heads = pd.DataFrame(rows, columns=[*rules.heads, "probability"]), {}
    for head, chosen in zip(rules.heads, rules.describe(choice.at, choice.chosen)):
        if chosen:
            shares = table.groupby(head)["probability"].sum()
            heads[head] = (shares / max(shares.sum(), 1e-300)).sort_values(ascending=False)
            table = table[table[head] == chosen]
    return heads
