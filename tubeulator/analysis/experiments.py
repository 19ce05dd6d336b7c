"""An experiment's arms as a table."""

import pandas as pd

from tubeulator.experiments.results import ExperimentResult


def arms_table(result: ExperimentResult) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "arm": arm.label,
            "routes_seen": arm.routes,
            "seconds": round(arm.seconds),
            "train_loss": arm.train_loss,
            "kept_epoch": arm.kept_epoch,
        }
        | (arm.metrics.model_dump() | {"fork_entropy_bits": arm.fork_entropy_bits} if arm.metrics else {})
        for arm in result.arms
    )
