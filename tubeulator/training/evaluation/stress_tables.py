"""The stress tests as tables, and what a disruption costs across the whole map."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from tubeulator.models.checkpoints.manifest import Evaluation, Manifest
from tubeulator.network.topology import Topology
from tubeulator.paths import DATA
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.exact import minutes_to
from tubeulator.routing.journey import Journey
from tubeulator.search.route import Route
from tubeulator.training.evaluation.metrics import STRESS_METRICS, length_bucket, wilson_interval

WIDTHS_FILE = DATA / "widths.json"


def stress_table(evaluations: Mapping[str, Evaluation], metric: str) -> pd.DataFrame:
    """A row per model and test that has the figure. One that was taught a `Cost` is judged by that, if it can be."""
    rows = []
    for model, evaluation in evaluations.items():
        for test, result in evaluation.stress.items():
            if result and (share := getattr(result, metric)) is not None:
                if metric == "top1_within_1min" and evaluation.cost:
                    share = evaluation.cost.stress.get(test, share)
                rows.append((model, test, result.pairs, share, *wilson_interval(share, result.pairs), result.retried))
    return pd.DataFrame(rows, columns=["model", "test", "pairs", metric, "low", "high", "retried"])


def width_table(widths: Sequence[int], pairs: int, shares: np.ndarray) -> pd.DataFrame:
    """`shares` is [widths, 2]: of the beam's first route, and of its fastest."""
    own, ranked = np.asarray(shares, float).T
    figures = {"by_probability": own, "by_minutes": ranked, "timetable_adds": ranked - own}
    return pd.DataFrame({"width": widths, "pairs": pairs, **figures})


def stored_widths(manifest: Manifest, test: str) -> pd.DataFrame:
    """`width_table` for the two widths that an evaluation has, or for all where those are shipped. It may be empty."""
    if not (manifest.evaluation and (result := manifest.evaluation.stress.get(test))):
        return pd.DataFrame()
    if shipped := json.loads(WIDTHS_FILE.read_text()).get(widths_key(manifest, test)):
        return width_table([row[0] for row in shipped], result.pairs, np.array(shipped)[:, 1:])
    if result.greedy_within_1min is None or result.any_within_1min is None:
        return pd.DataFrame()
    shares = [[result.greedy_within_1min] * 2, [result.top1_within_1min, result.any_within_1min]]
    return width_table([1, manifest.evaluation.beam], result.pairs, np.array(shares))


def widths_key(manifest: Manifest, test: str) -> str:
    """Files are named after their content, so other weights or other cases never find these figures."""
    return f"{manifest.files.get('weights')} {manifest.files.get('stress')} {test}"


def width_words(table: pd.DataFrame) -> str:
    """What the widest beam of a `width_table` shows."""
    width, own, ranked, added = table.loc[
        table["width"].idxmax(), ["width", "by_probability", "by_minutes", "timetable_adds"]
    ]
    alone = (
        f"With a beam of {width:.0f}, the model's own first route is within a minute on {own:.1%} of these journeys."
    )
    if added < 0.0005:
        return f"{alone} Ranking its beam by the timetable adds nothing."
    return (
        f"{alone} Ranking that beam by the timetable makes it {ranked:.1%}. Those {100 * added:.1f} points are due to "
        "the timetable: the model only supplied the candidates."
    )


def stress_by_length(cases: Mapping[str, pd.DataFrame], test: str, metric: str) -> pd.DataFrame:
    rows = []
    for model, table in cases.items():
        table = table[table["test"] == test]
        for bucket, part in table.groupby(length_bucket(table["length"]), observed=True):
            share = float((part[STRESS_METRICS[metric]] <= 1).mean())
            rows.append((model, bucket, len(part), share, *wilson_interval(share, len(part))))
    return pd.DataFrame(rows, columns=["model", "bucket", "pairs", metric, "low", "high"])


def line_to_suspend(topology: Topology, station: int) -> int | None:
    """A suggestion: the longest line at a station or, if that would cut the station off, the longest elsewhere."""
    here = topology.lines_at[station]
    lines = here if len(here) > 1 else set(range(topology.walk_line)) - here
    return max(lines, key=lambda line: topology.hop_lines[line].sum(), default=None)


def disruption_costs(automaton: Automaton, destination: int, disruptions: Disruptions) -> pd.DataFrame:
    """A row per station: its fastest time as usual and now. `minutes` is missing where it is cut off."""
    usual = minutes_to(automaton, destination)
    now = minutes_to(automaton, destination, disruptions) if disruptions else usual
    names = [station.name for station in automaton.topology.stations]
    return pd.DataFrame({"station": names, "usual_minutes": usual, "minutes": now, "cost": (now - usual).round(2)})


def model_losses(
    costs: pd.DataFrame,
    destination: int,
    disruptions: Disruptions,
    first_routes: Callable[[list[Journey]], Iterable[Route | None]],
) -> np.ndarray:
    """By station: the minutes that the first route loses. Infinite where it finds none, and NaN where none exists."""
    fastest = costs["minutes"].to_numpy()
    origins = np.flatnonzero(~np.isnan(fastest))
    routes = first_routes([Journey(origin, destination, disruptions=disruptions) for origin in origins.tolist()])
    lost = np.full(len(fastest), np.nan)
    lost[origins] = np.array([route.minutes if route else np.inf for route in routes]) - fastest[origins]
    return lost.round(2)
