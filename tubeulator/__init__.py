"""Learned and exact routing on rail networks."""

from typing import TYPE_CHECKING, Any

from tubeulator import aliases
from tubeulator.errors import (
    CheckpointError,
    ConfigError,
    FeedError,
    JourneyError,
    NetworkError,
    StationError,
    TubeulatorError,
)

if TYPE_CHECKING:
    from tubeulator.route import Route
    from tubeulator.router import Router

__all__ = [
    "CheckpointError",
    "ConfigError",
    "FeedError",
    "JourneyError",
    "NetworkError",
    "Route",
    "Router",
    "StationError",
    "TubeulatorError",
]

aliases.install()


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` starts without numpy and scipy.
    if name in ("Route", "Router"):
        from tubeulator import router

        return getattr(router, name)
    raise AttributeError(f"module 'tubeulator' has no attribute {name!r}")
