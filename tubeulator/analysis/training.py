"""Training runs as tables."""

import pandas as pd

from tubeulator.models.labels import model_label
from tubeulator.store.manifest import Manifest

# Left out for a run that learns from a file of routes, whose teacher the exact router is not.
AGAINST_THE_EXACT_ROUTER = ("greedy", "top1", "top1_within_1min", "any_in_beam", "beam_gap")


def history_table(manifests: dict[str, Manifest], training_pairs: int = 1) -> pd.DataFrame:
    """Every validation, by routes seen. `epoch` is fractional in the course of one.

    `training_pairs` is an epoch's length for the version 1 checkpoints that do not record it.
    """
    rows = []
    for model, manifest in manifests.items():
        length = manifest.epoch_routes or manifest.config.epoch_routes or training_pairs
        kept = {snapshot.routes for snapshot in manifest.snapshots}
        points = {point.routes: point for point in manifest.curve} | {e.epoch * length: e for e in manifest.history}
        for routes, point in sorted(points.items()):
            place = {"model": model, "routes": routes, "epoch": routes / length, "snapshot": routes in kept}
            unfair = dict.fromkeys(AGAINST_THE_EXACT_ROUTER if manifest.routes else ())
            rows.append(place | point.model_dump(exclude={"epoch", "routes"}) | unfair)
    return pd.DataFrame(rows).assign(minutes=lambda table: table["seconds"] / 60)


def runs_table(manifests: dict[str, Manifest]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Model": model_label(model),
            "Learned from": _teacher(manifest),
            "Profile": manifest.profile,
            "Parameters": manifest.parameters,
            "Minutes": round(manifest.history[-1].seconds / 60, 1) if manifest.history else 0,
            "Device": f"{manifest.device}, {manifest.threads} thread{'s' * (manifest.threads > 1)}",
            "Epochs": f"{len(manifest.history)} of {manifest.config.epochs}",
            "Best loss at": min(manifest.history, key=lambda e: e.validation_loss).epoch if manifest.history else None,
            "Saved epoch": manifest.saved_epoch or None,
            "Test greedy": manifest.evaluation.greedy if manifest.evaluation else None,
        }
        for model, manifest in manifests.items()
    )


def _teacher(manifest: Manifest) -> str:
    if manifest.routes:
        return f"a file of {manifest.routes.journeys:,.0f} journeys"
    source = manifest.config.abilities.learns_from
    return "the exact router" if source == "routes" else source


def settings_table(manifests: dict[str, Manifest]) -> pd.DataFrame:
    columns = {model_label(m): {key: str(value) for key, value in manifest.config} for m, manifest in manifests.items()}
    return pd.DataFrame(columns).rename_axis("Setting").reset_index()
