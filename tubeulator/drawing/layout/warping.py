"""Between true places and a layout's points, by the stations round about: a diagram stretches each part differently."""

import numpy as np

from tubeulator.drawing.layout.geography import to_degrees, to_world
from tubeulator.drawing.layout.plan import Layout

NEAREST, REFINEMENTS = 4, 6
GRID = (np.linspace(-1, 1, 21) + 1j * np.linspace(-1, 1, 21)[:, None]).ravel()


class Warp:
    """Places are complex: east and north. Only a proposal's old stations count, so a new one moves nothing else."""

    def __init__(self, layout: Layout) -> None:
        stations = layout.topology.stations[: layout.topology.old_size]
        self._true = to_world(np.array([(station.lon, station.lat) for station in stations])) @ (1, -1j)
        self._drawn = np.array(layout.places[: len(stations)])

    def drawn(self, lat: float, lon: float) -> complex:
        return complex(_carried(to_world(np.array([(lon, lat)])) @ (1, -1j), self._true, self._drawn)[0])

    def located(self, point: complex) -> tuple[float, float]:
        """The latitude and longitude that are `drawn` nearest to this point, found on ever finer grids."""
        best = _carried(np.array([point]), self._drawn, self._true)[0]
        reach = np.abs(self._true[np.abs(self._drawn - point).argsort()[:NEAREST]] - best).max()
        for _ in range(REFINEMENTS):
            guesses = best + reach * GRID
            best = guesses[np.abs(_carried(guesses, self._true, self._drawn) - point).argmin()]
            reach /= 3
        lon, lat = to_degrees(np.array([(best.real, -best.imag)]))[0].round(5).tolist()
        return lat, lon


def _carried(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Moving least squares: for each point, the shift and the scale that best fit the stations near it."""
    weights = 1 / (np.abs(source - points[:, None]) ** 2 + 1e-18) ** 2  # [points, stations]
    weights /= weights.sum(axis=1, keepdims=True)
    here, there = weights @ source, weights @ target
    spreads = [
        np.vecdot(weights, np.abs(each - mean[:, None]) ** 2) for each, mean in ((source, here), (target, there))
    ]
    return there + np.sqrt(spreads[1] / spreads[0].clip(1e-300)) * (points - here)
