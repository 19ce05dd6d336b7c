"""Every error that bad input can cause. The message is written for the user."""

import math
import numbers
from collections.abc import Sequence


class TubeulatorError(Exception):
    """Base class of all errors caused by input."""


class NetworkError(TubeulatorError):
    """A network is missing, damaged or beyond the limits."""


class FeedError(TubeulatorError):
    """Source data (TfL files or a GTFS feed) cannot be imported."""


class RouteTypeError(FeedError):
    """A feed has none of the chosen route types."""

    def __init__(self, message: str, available: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.available = list(available)


class StationError(TubeulatorError):
    """A name matches no station, or several."""

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.suggestions = list(suggestions)


class JourneyError(TubeulatorError):
    """A journey or a search setting is not valid."""


class CheckpointError(TubeulatorError):
    """A checkpoint is missing, damaged, or made for another network."""


class MissingDecoderError(CheckpointError):
    """A sound checkpoint, whose decoder has not been registered."""


class ConfigError(TubeulatorError):
    """A training or experiment setting is unknown or out of range."""


class StopTraining(Exception):
    """Raise it in `train`'s `on_point` or `progress` to stop early. The model is kept as it is then, as a snapshot."""


class TimetableWarning(UserWarning):
    """A checkpoint was opened on other times or services than it was trained on."""


class SearchWarning(UserWarning):
    """A model found no route, though there is one."""


class DiagramWarning(UserWarning):
    """A network is too large or too dense for a diagram, so its map has the centre magnified instead."""


def require_count(
    value: object, name: str, most: float = math.inf, error: type[TubeulatorError] = JourneyError
) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not 1 <= int(value) <= most:
        span = "of 1 or more" if most == math.inf else f"from 1 to {most}"
        raise error(f"`{name}` must be a whole number {span}, not {value!r}.")
