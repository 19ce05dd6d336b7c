"""Experiments as files: ours, which lie beside their results, and a user's."""

import tomllib
from functools import cache
from pathlib import Path

from tubeulator.errors import ConfigError
from tubeulator.paths import DATA
from tubeulator.training.experiments.design import Experiment

FORMAT_VERSION = 1
BUNDLED_RESULTS = DATA / "experiments"
OURS = (
    *("mask", "label-smoothing", "feedback", "scheduled-sampling", "transformer", "exit-mask", "checkpoint"),
    *("open-ideas", "recipe", "parts", "unseen-destinations", "short-journeys", "reward"),
)


@cache
def our_experiment(name: str) -> Experiment:
    return read_experiment(BUNDLED_RESULTS / f"{name}.toml")


def read_experiment(path: Path) -> Experiment:
    """It is named after its file, unless it says otherwise."""
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}.") from error
    if (version := fields.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ConfigError(f"{path} has format version {version}, and this release reads {FORMAT_VERSION}.")
    return Experiment.given({"name": path.stem} | fields, f"{path} is not a valid experiment")


def named_experiment(name_or_file: str | Path) -> Experiment:
    if name_or_file in OURS:
        return our_experiment(str(name_or_file))
    if (path := Path(name_or_file).expanduser()).suffix.lower() == ".toml":
        return read_experiment(path)
    raise ConfigError(
        f"There is no experiment called {str(name_or_file)!r}. Give a .toml file, or one of {', '.join(OURS)}. "
        "In Python, a new one needs its `arms`."
    )
