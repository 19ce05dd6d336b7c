"""Stored results as tables: accuracy by length, and training runs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tubeulator.models.checkpoints.manifest import OWN_LOOP, Epoch, Evaluation, Manifest, Point
from tubeulator.models.labels import model_label
from tubeulator.training.evaluation.metrics import (
    METRICS,
    compounded_accuracy,
    difference_interval,
    length_bucket,
    wilson_interval,
)
from tubeulator.training.evaluation.runs import run_facts

POOLED_PAIRS = 150
CHEAPEST = "Test, within a minute of the cheapest"

# From Louis Maddox's posts. The hybrid's beam figure is its greedy one plus the gap that he gives.
REPORTED = pd.DataFrame(
    [
        ("GRU pointer", "full", 0.693, 0.810),
        ("Hybrid", "full", 0.737, 0.860),
        ("Transformer", "full", 0.548, 0.548),
        ("Change model", "full", 0.566, 0.667),
        ("GRU pointer", "dev", 0.182, 0.282),
        ("Hybrid", "dev", 0.323, 0.574),
        ("Transformer", "dev", 0.430, 0.430),
        ("Line model", "dev", 0.361, 0.513),
    ],
    columns=["Model", "Profile", "greedy", "any_in_beam"],
)


def accuracy_table(
    pairs: dict[str, pd.DataFrame], evaluations: dict[str, Evaluation], metric: str, group: str
) -> pd.DataFrame:
    rows = []
    for model, table in pairs.items():
        keys = length_bucket(table["length"]) if group == "bucket" else table[group]
        keys = _pooled(keys) if group == "length" else keys
        for key, part in table.groupby(keys, observed=True):
            share = float(part[metric].mean())
            low, high = wilson_interval(share, len(part))
            compounded = compounded_accuracy(evaluations[model].teacher_forced.step_accuracy, part)
            rows.append(
                {
                    "model": model,
                    group: part["length"].mean() if group == "length" else key,
                    **({"stations": _span(part["length"])} if group == "length" else {}),
                    "pairs": len(part),
                    metric: share,
                    "low": low,
                    "high": high,
                    "p^T": compounded,
                }
            )
    return pd.DataFrame(rows)


def _pooled(lengths: pd.Series) -> pd.Series:
    """Neighbouring lengths are joined until each group has enough journeys for its share to mean something."""
    enough, groups, size = min(POOLED_PAIRS, len(lengths) // 5), dict[Any, int](), 0
    number = 0
    for length, count in lengths.value_counts().sort_index().items():
        number, size = (number + 1, count) if size >= enough else (number, size + count)
        groups[length] = number
    return lengths.map(groups).clip(upper=number if size >= enough else max(0, number - 1))


def _span(lengths: pd.Series) -> str:
    return "–".join(map(str, dict.fromkeys([lengths.min(), lengths.max()])))


def length_words(by_length: pd.DataFrame, metric: str) -> str:
    """What `accuracy_table` by length shows: who does worse on long journeys, who better, and who neither."""
    falling, rising, level = list[str](), list[str](), list[str]()
    for model, rows in by_length.groupby("model", sort=False):
        label = model_label(str(model))
        if not (ends := _clear_change(rows, metric)):
            level.append(label)
            continue
        short, long = ends
        digits = 0 if abs(long.share - short.share) >= 0.05 else 1
        (falling if long.share < short.share else rising).append(
            f"{label} {'falls' if long.share < short.share else 'rises'} from {short.share:.{digits}%} on journeys of "
            f"{short.stations} stations to {long.share:.{digits}%} on those of {long.stations}."
        )
    against = ["Doing better on long journeys is the opposite of what the posts found."] if rising else []
    others = f"the other {len(level)}" if falling or rising else "any of these models"
    rest = [f"Length makes no clear difference to {' or '.join(level) if len(level) < 3 else others}."] if level else []
    return " ".join([*falling, *rising, *against, *rest])


class _Lengths(NamedTuple):
    share: float
    pairs: int
    stations: str

    @classmethod
    def of(cls, rows: pd.DataFrame, metric: str) -> "_Lengths":
        ends = [int(end) for span in rows["stations"] for end in span.split("–")]
        return cls(np.average(rows[metric], weights=rows["pairs"]), rows["pairs"].sum(), _span(pd.Series(ends)))


def _clear_change(rows: pd.DataFrame, metric: str) -> tuple[_Lengths, _Lengths] | None:
    """The shortest third of journeys against the longest third, or else against the very longest."""
    after = rows["pairs"].cumsum() / rows["pairs"].sum()
    shortest = after.shift(fill_value=0) < 1 / 3
    short, longer = _Lengths.of(rows[shortest], metric), rows[~shortest & (after > 2 / 3)]
    for long in (_Lengths.of(some, metric) for some in (longer, longer.tail(1)) if len(some)):
        low, high = difference_interval(long.share, short.share, long.pairs, short.pairs)
        if low > 0 or high < 0:
            return short, long
    return None


def summary_table(evaluations: dict[str, Evaluation]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Model": model_label(model), "pairs": e.pairs, "beam": e.beam}
        | {metric: getattr(e, metric) for metric in METRICS}
        | {"step accuracy p": e.teacher_forced.step_accuracy}
        | {f"{head} head": share for head, share in (e.teacher_forced.heads or {}).items()}
        for model, e in evaluations.items()
    )


# Left out for a run that is not meant to find the fastest route: one that learns a file of routes, or a cost.
AGAINST_THE_EXACT_ROUTER = ("greedy", "top1", "top1_within_1min", "any_in_beam", "beam_gap", "disrupted")
AGAINST_ITS_ROUTES = ("validation_loss", "token_accuracy")  # likewise, for a cost


def points_of(manifest: Manifest, training_pairs: int = 1) -> dict[int, Epoch]:
    """Every validation, in order of routes seen.

    `training_pairs` is an epoch's length for the version 1 checkpoints that do not record it.
    """
    length = _epoch_length(manifest, training_pairs)
    points: dict[int, Epoch] = {point.routes: point for point in manifest.curve}
    return dict(sorted((points | {epoch.epoch * length: epoch for epoch in manifest.history}).items()))


def _epoch_length(manifest: Manifest, training_pairs: int) -> int:
    """It is 0 for a model that was saved from a user's loop untrained."""
    return manifest.config.epoch_routes or training_pairs if manifest.epoch_routes is None else manifest.epoch_routes


def history_table(manifests: dict[str, Manifest], training_pairs: int = 1) -> pd.DataFrame:
    """The `points_of` each run. `epoch` is fractional in the course of one.

    Under a reward, the loss in training is in minutes and not in nats, so it is given as `regret`.
    """
    rows = []
    for model, manifest in manifests.items():
        length, kept = _epoch_length(manifest, training_pairs), {snapshot.routes for snapshot in manifest.snapshots}
        blank = dict.fromkeys(_meaningless(manifest))
        sampled = {point.epoch for point in manifest.curve if point.routes}
        for routes, point in points_of(manifest, training_pairs).items():
            epoch = routes / length if length else point.epoch
            place = {"model": model, "routes": routes, "epoch": epoch, "snapshot": routes in kept}
            # An epoch's mean lags behind the points within that epoch, and would draw a rise that never happened.
            regret = point.train_loss if isinstance(point, Point) or point.epoch not in sampled else None
            rows.append(place | point.model_dump(exclude={"epoch", "routes"}) | {"regret": regret} | blank)
    return pd.DataFrame(rows).assign(minutes=lambda table: table["seconds"] / 60)


def _meaningless(manifest: Manifest) -> Iterator[str]:
    config = manifest.config
    yield "train_loss" if config.objective == "reward" else "regret"
    yield from AGAINST_THE_EXACT_ROUTER if manifest.routes or config.cost else ()
    yield from AGAINST_ITS_ROUTES if config.cost else ()
    yield from ["learning_rate"] if manifest.profile == OWN_LOOP else ()


def best_loss_epoch(manifest: Manifest) -> int | None:
    """None for a run that was not trying to lower that loss."""
    if not manifest.history or manifest.config.objective == "reward" or manifest.profile == OWN_LOOP:
        return None
    return min(manifest.history, key=lambda epoch: epoch.validation_loss).epoch


def runs_table(manifests: dict[str, Manifest]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Model": model_label(model),
            "Learned from": _teacher(manifest),
            "Routes seen": run_facts(model, manifest)["routes_seen"],
            "Profile": manifest.profile,
            "Parameters": manifest.parameters,
            "Minutes": round(manifest.history[-1].seconds / 60, 1) if manifest.history else 0,
            "Device": f"{manifest.device}, {manifest.threads} thread{'s' if manifest.threads > 1 else ''}",
            "Epochs": f"{len(manifest.history)} of {manifest.config.epochs}",
            "Best loss at": best_loss_epoch(manifest),
            "Saved epoch": manifest.saved_epoch or None,
        }
        | _test_results(manifest)
        for model, manifest in manifests.items()
    )


def _test_results(manifest: Manifest) -> dict[str, float | None]:
    scores = manifest.evaluation
    if not manifest.config.cost:
        return {"Test greedy": scores.greedy if scores else None}
    return {"Test greedy": None, CHEAPEST: scores.cost.top1_within_1min if scores and scores.cost else None}


def _teacher(manifest: Manifest) -> str:
    config = manifest.config
    if manifest.profile == OWN_LOOP:
        return "your own loop"
    if config.objective == "reward":
        return f"{'your cost' if config.cost else 'a reward'}, with entropy {config.entropy:g}"
    if manifest.routes:
        return f"a file of {manifest.routes.journeys:,.0f} journeys"
    source = manifest.config.abilities.learns_from
    return "the exact router" if source == "routes" else source


def settings_table(manifests: dict[str, Manifest]) -> pd.DataFrame:
    columns = {model_label(m): {key: str(value) for key, value in manifest.config} for m, manifest in manifests.items()}
    return pd.DataFrame(columns).rename_axis("Setting").reset_index()
