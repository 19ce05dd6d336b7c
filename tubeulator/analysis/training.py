"""Training runs as tables."""

import pandas as pd

from tubeulator.store.manifest import Manifest
from tubeulator.wording import model_label


def history_table(manifests: dict[str, Manifest]) -> pd.DataFrame:
    rows = [
        {"model": model, **epoch.model_dump()} for model, manifest in manifests.items() for epoch in manifest.history
    ]
    return pd.DataFrame(rows).assign(minutes=lambda table: table["seconds"] / 60)


def runs_table(manifests: dict[str, Manifest]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Model": model_label(model),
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


def settings_table(manifests: dict[str, Manifest]) -> pd.DataFrame:
    columns = {model_label(m): {key: str(value) for key, value in manifest.config} for m, manifest in manifests.items()}
    return pd.DataFrame(columns).rename_axis("Setting").reset_index()
