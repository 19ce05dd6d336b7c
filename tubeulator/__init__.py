"""Learned and exact routing on rail networks."""

import importlib
from typing import TYPE_CHECKING, Any

from tubeulator import aliases
from tubeulator.errors import (
    CheckpointError,
    ConfigError,
    FeedError,
    JourneyError,
    NetworkError,
    StationError,
    TimetableWarning,
    TubeulatorError,
)

if TYPE_CHECKING:
    from tubeulator.explanation import Explanation
    from tubeulator.route import Route
    from tubeulator.router import Router

__all__ = [
    "CheckpointError",
    "ConfigError",
    "Explanation",
    "FeedError",
    "JourneyError",
    "NetworkError",
    "Route",
    "Router",
    "StationError",
    "TimetableWarning",
    "TubeulatorError",
]

aliases.install()


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` starts without numpy and scipy.
    if name in ("Explanation", "Route", "Router"):
        return getattr(importlib.import_module(f"tubeulator.{name.lower()}"), name)
    raise AttributeError(f"module 'tubeulator' has no attribute {name!r}")
