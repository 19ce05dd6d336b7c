"""A polyline moved to one side, leg by leg, with its corners rounded. Points are complex numbers."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

GENTLE = 0.35  # radians: below this, two lanes meet too far away to make a corner
HAIRPIN = 2.5
SIDESTEP = 1.4  # how far a change of lane takes, for each unit that it moves across
ARC_STEP = math.pi / 12


def curve(
    points: Sequence[complex], offsets: Sequence[float] | None = None, radii: Sequence[float] | None = None
) -> list[complex]:
    """`offsets` are to the left, one for each leg. `radii` are of the middle of the track, one for each point."""
    return [*_curve(tuple(points), tuple(offsets or [0.0] * (len(points) - 1)), tuple(radii or [0.0] * len(points)))]


@lru_cache(maxsize=4096)  # each edit of a proposal makes a new layout of much the same curves
def _curve(points: tuple[complex, ...], offsets: tuple[float, ...], radii: tuple[float, ...]) -> list[complex]:
    lengths = [abs(b - a) for a, b in pairwise(points)]
    ways = [(b - a) / length if length else 1 for (a, b), length in zip(pairwise(points), lengths)]
    drawn = [points[0] + 1j * ways[0] * offsets[0]]
    for i in range(1, len(points) - 1):
        into, out = ways[i - 1], ways[i]
        arriving, leaving = points[i] + 1j * into * offsets[i - 1], points[i] + 1j * out * offsets[i]
        angle = cmath.phase(out / into)
        across = abs(offsets[i] - offsets[i - 1])
        # A leg is shared with the corner at its other end, if that is as wide.
        room = min(lengths[leg] * (0.5 if radii[far] >= radii[i] else 0.7) for leg, far in ((i - 1, i - 1), (i, i + 1)))
        if abs(angle) > HAIRPIN:
            drawn += [arriving, leaving]
        elif abs(angle) < GENTLE and across:
            step = min(SIDESTEP * across / 2 + 0.1, room)
            drawn += [arriving - into * step, leaving + out * step]
        elif abs(angle) > 1e-6:
            corner = arriving + into * ((leaving - arriving) / out).imag / (into / out).imag
            tangent = math.tan(abs(angle) / 2)
            inwards = math.copysign(1, angle) * (offsets[i - 1] + offsets[i]) / 2
            radius = max(min(radii[i], room / tangent) - inwards, 0.1) if radii[i] else 0
            drawn += _arc(corner - into * radius * tangent, into, angle, radius) if radius else [corner]
    return [*drawn, points[-1] + 1j * ways[-1] * offsets[-1]]


def _arc(start: complex, way: complex, angle: float, radius: float) -> list[complex]:
    spoke = -1j * way * math.copysign(radius, angle)
    pieces = max(2, round(abs(angle) / ARC_STEP))
    return [start - spoke + spoke * cmath.exp(1j * angle * i / pieces) for i in range(pieces + 1)]
