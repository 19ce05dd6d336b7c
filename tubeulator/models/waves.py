"""The record of a model that thinks in rounds. No torch: the charts read it."""

from typing import NamedTuple

import numpy as np


class WaveRecord(NamedTuple):
    """How a wave went, towards one target."""

    reached: np.ndarray  # [stations]: the round in which each first heard of it, or -1
    rounds: int  # that brought news
