"""Learned and exact routing on rail networks."""

import importlib
from typing import TYPE_CHECKING, Any

from tubeulator.errors import (
    CheckpointError,
    ConfigError,
    DiagramWarning,
    FeedError,
    JourneyError,
    NetworkError,
    SearchWarning,
    StationError,
    StopTraining,
    TimetableWarning,
    TubeulatorError,
)

if TYPE_CHECKING:
    from tubeulator.library.comparing import compare
    from tubeulator.library.diagrams import Diagram, diagram
    from tubeulator.library.experiments import experiment
    from tubeulator.library.explanation import Explanation
    from tubeulator.library.fitting import fit_passengers
    from tubeulator.library.flows import Flows
    from tubeulator.library.measuring import evaluate, outcomes, runs
    from tubeulator.library.router import Router
    from tubeulator.library.training import train
    from tubeulator.library.widths import by_width
    from tubeulator.models.decoders.base import Context, Decoder, DecoderState
    from tubeulator.models.decoders.disruptions import DisruptionEmbedding
    from tubeulator.models.registry import register_decoder
    from tubeulator.models.rules.base import Detokenised, Progress, Reason, Rules
    from tubeulator.models.rules.stations import StationRules
    from tubeulator.models.scoring import Scores
    from tubeulator.models.specs import Abilities
    from tubeulator.network.proposals import Proposal
    from tubeulator.routing.own_cost import Cost
    from tubeulator.search.route import Route

__all__ = [
    "Abilities",
    "CheckpointError",
    "ConfigError",
    "Context",
    "Cost",
    "Decoder",
    "DecoderState",
    "Detokenised",
    "Diagram",
    "DiagramWarning",
    "DisruptionEmbedding",
    "Explanation",
    "FeedError",
    "Flows",
    "JourneyError",
    "NetworkError",
    "Progress",
    "Proposal",
    "Reason",
    "Route",
    "Router",
    "Rules",
    "Scores",
    "SearchWarning",
    "StationError",
    "StationRules",
    "StopTraining",
    "TimetableWarning",
    "TubeulatorError",
    "by_width",
    "compare",
    "diagram",
    "evaluate",
    "experiment",
    "fit_passengers",
    "outcomes",
    "register_decoder",
    "runs",
    "train",
]

# Loaded on first use, so that `--help` starts without numpy and scipy.
_HOMES = {
    "Abilities": "models.specs",
    "Context": "models.decoders.base",
    "Cost": "routing.own_cost",
    "Decoder": "models.decoders.base",
    "DecoderState": "models.decoders.base",
    "DisruptionEmbedding": "models.decoders.disruptions",
    "Diagram": "library.diagrams",
    "diagram": "library.diagrams",
    "Explanation": "library.explanation",
    "Flows": "library.flows",
    "Proposal": "network.proposals",
    "Route": "search.route",
    "Router": "library.router",
    **dict.fromkeys(("Detokenised", "Progress", "Reason", "Rules"), "models.rules.base"),
    "StationRules": "models.rules.stations",
    "Scores": "models.scoring",
    "by_width": "library.widths",
    "compare": "library.comparing",
    **dict.fromkeys(("evaluate", "outcomes", "runs"), "library.measuring"),
    "experiment": "library.experiments",
    "fit_passengers": "library.fitting",
    "register_decoder": "models.registry",
    "train": "library.training",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"tubeulator.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tubeulator' has no attribute {name!r}")
