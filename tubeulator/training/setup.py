"""From what a user asked for to a run's settings and folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tubeulator.errors import CheckpointError, ConfigError
from tubeulator.evaluation.split import ALL_PAIRS_UP_TO, SAMPLED_PAIRS
from tubeulator.network.topology import Topology
from tubeulator.store.catalogue import default_folder
from tubeulator.store.manifest import MANIFEST, read_manifest
from tubeulator.store.settings import TrainConfig
from tubeulator.training.profiles import make_config

DEFAULT_MODEL, DEFAULT_PROFILE = "gru", "standard"
_ROUTES_PER_PAIR = {"validation_pairs": 5, "test_pairs": 5, "validation_beam_pairs": 50, "stress_pairs": 50}


def plan_run(
    topology: Topology,
    model: str | None,
    profile: str | None,
    overrides: Mapping[str, Any],
    out: Path | None,
    resume: bool,
    from_routes: bool = False,
) -> tuple[TrainConfig, str, Path]:
    """The configuration, the profile's name and the folder. On resuming, what is left unsaid stays as it was."""
    if "decoder" in overrides:
        raise ConfigError("There is no setting called 'decoder'. Give it as --model.")
    if "own_settings" in overrides:
        raise ConfigError("There is no setting called 'own_settings'. Give each of a decoder's own by its name.")
    folder = out or default_folder(topology, f"{model or DEFAULT_MODEL}-{profile or DEFAULT_PROFILE}", resume)
    if resume and os.path.isdir(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise CheckpointError(f"Cannot resume in {folder}: permission denied.")
    if resume and not os.path.isfile(folder / MANIFEST):
        raise CheckpointError(
            f"There is no run to resume in {folder}. Check --out, or leave out --resume to start one."
        )
    if resume:
        before = read_manifest(folder)
        if before.diverged:
            raise CheckpointError(f"{folder} cannot be resumed. {before.diverged}")
        from_routes |= before.routes is not None
        model, profile = model or before.config.decoder, profile or before.profile
        if (model, profile) == (before.config.decoder, before.profile):
            overrides = {**before.config.model_dump(), **overrides}
    profile = profile or DEFAULT_PROFILE
    config = make_config(model or DEFAULT_MODEL, profile, overrides, from_routes)
    if from_routes and config.abilities.learns_from != "routes":
        raise ConfigError(f"The {config.decoder} model learns from {config.abilities.learns_from}, not from routes.")
    if topology.size > ALL_PAIRS_UP_TO and not config.fits_any_network:
        samples = {key: count for key, count in _samples_in_proportion(config).items() if key not in overrides}
        config = config.model_copy(update=samples)
    return config, profile, folder


def _samples_in_proportion(config: TrainConfig) -> dict[str, int]:
    """A barely trained model wanders a large network for thousands of steps, so testing it would outlast the run."""
    routes = config.epochs * (config.epoch_routes or SAMPLED_PAIRS)
    most = {key: max(1, routes // routes_each) for key, routes_each in _ROUTES_PER_PAIR.items()}
    return {key: count for key, count in most.items() if count < (getattr(config, key) or SAMPLED_PAIRS // 10)}
