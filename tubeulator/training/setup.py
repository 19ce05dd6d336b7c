"""From what a user asked for to a run's settings and folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
    if resume and (folder / MANIFEST).is_file():
        before = read_manifest(folder)
        model, profile = model or before.config.decoder, profile or before.profile
        if (model, profile) == (before.config.decoder, before.profile):
            overrides = {**before.config.model_dump(), **overrides}
    profile = profile or DEFAULT_PROFILE
    return make_config(model or DEFAULT_MODEL, profile, overrides), profile, folder
