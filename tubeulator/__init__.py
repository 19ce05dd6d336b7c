"""Learned and exact routing on rail networks."""

import importlib
from typing import TYPE_CHECKING, Any

from tubeulator.compat import aliases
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
    from tubeulator.library.explanation import Explanation
    from tubeulator.library.router import Router
    from tubeulator.results.route import Route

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

# Loaded on first use, so that `--help` starts without numpy and scipy.
_HOMES = {
    "Explanation": "library.explanation",
    "Route": "results.route",
    "Router": "library.router",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"tubeulator.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tubeulator' has no attribute {name!r}")
