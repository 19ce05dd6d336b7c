"""Between true places and a layout's points, by the stations round about: a diagram stretches each part differently."""

import numpy as np

from tubeulator.drawing.layout.geography import to_degrees, to_world
from tubeulator.drawing.layout.plan import Layout

REFINEMENTS = 30


class Warp:
    """Places are complex: east and north. Only a proposal's old stations count, so a new one moves nothing else."""

    def __init__(self, layout: Layout) -> None:
        stations = layout.topology.stations[: layout.topology.old_size]
        self._true = to_world(np.array([(station.lon, station.lat) for station in stations])) @ (1, -1j)
        self._drawn = np.array(layout.places[: len(stations)])

    def drawn(self, lat: float, lon: float) -> complex:
        return _carried(complex((to_world(np.array([(lon, lat)])) @ (1, -1j))[0]), self._true, self._drawn)

    def located(self, point: complex) -> tuple[float, float]:
        """The latitude and longitude that are `drawn` nearest to this point."""
        guesses = [first := _carried(point, self._drawn, self._true)]
        for _ in range(REFINEMENTS):
            back = _carried(_carried(guesses[-1], self._true, self._drawn), self._drawn, self._true)
            guesses.append(guesses[-1] + (first - back) / 2)
        best = min(guesses, key=lambda guess: abs(_carried(guess, self._true, self._drawn) - point))
        lon, lat = to_degrees(np.array([(best.real, -best.imag)]))[0].round(5).tolist()
        return lat, lon


def _carried(point: complex, source: np.ndarray, target: np.ndarray) -> complex:
    """Moving least squares: the shift and the scale that best fit the stations near it."""
    weights = 1 / (np.abs(source - point) ** 2 + 1e-18) ** 2
    weights /= weights.sum()
    here, there = weights @ source, weights @ target
    spread = weights @ np.abs(source - here) ** 2
    scale = np.sqrt(weights @ np.abs(target - there) ** 2 / spread) if spread else 1
    return complex(there + scale * (point - here))
