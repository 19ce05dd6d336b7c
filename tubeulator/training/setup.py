"""From what a user asked for to a run's settings and folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tubeulator.errors import CheckpointError
from tubeulator.network.topology import Topology
from tubeulator.store.catalogue import default_folder
from tubeulator.store.manifest import MANIFEST, read_manifest
from tubeulator.store.settings import TrainConfig
from tubeulator.training.profiles import make_config

DEFAULT_MODEL, DEFAULT_PROFILE = "gru", "standard"


def plan_run(
    topology: Topology,
    model: str | None,
    profile: str | None,
    overrides: Mapping[str, Any],
    out: Path | None,
    resume: bool,
) -> tuple[TrainConfig, str, Path]:
    """The configuration, the profile's name and the folder. On resuming, what is left unsaid stays as it was."""
    folder = out or default_folder(topology, f"{model or DEFAULT_MODEL}-{profile or DEFAULT_PROFILE}", resume)
    if resume and not os.path.isdir(folder):
        raise CheckpointError(
            f"There is no run to resume in {folder}. Check --out, or leave out --resume to start one."
        )
    if resume and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise CheckpointError(f"Cannot resume in {folder}: permission denied.")
    if resume and (folder / MANIFEST).is_file():
        before = read_manifest(folder)
        model, profile = model or before.config.decoder, profile or before.profile
        if (model, profile) == (before.config.decoder, before.profile):
            overrides = {**before.config.model_dump(), **overrides}
    profile = profile or DEFAULT_PROFILE
    return make_config(model or DEFAULT_MODEL, profile, overrides), profile, folder
