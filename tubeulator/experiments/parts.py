"""The experiment that switches off the shipped models' parts, one at a time."""

import math

from tubeulator.experiments.design import Arm, Claim, Experiment
from tubeulator.experiments.subsets import LONG_STATIONS, SHORT_STATIONS

_RECURRENT = ("memory", "arrival bonus", "look-ahead", "visited", "visited and look-ahead")
_SWITCHED_OFF = {
    ("Hybrid", "hybrid", "hybrid"): ("attention", *_RECURRENT, *(f"head {head}" for head in range(1, 9))),
    ("GRU", "gru", "gru"): _RECURRENT,
    ("Unmasked GRU", "gru", "gru-unmasked"): ("arrival bonus",),
}


def _parts() -> Experiment:
    arms = []
    blind = "Hybrid without attention"
    claims = [
        Claim(
            f"The hybrid needs attention on journeys of {LONG_STATIONS} stations or more",
            blind,
            "lower",
            "Hybrid",
            stations=(LONG_STATIONS, math.inf),
        ),
        Claim(
            f"Does it on those of {SHORT_STATIONS} or fewer?", blind, "needed?", "Hybrid", stations=(2, SHORT_STATIONS)
        ),
    ]
    for (label, decoder, checkpoint), parts in _SWITCHED_OFF.items():
        arms.append(Arm(label, decoder=decoder, checkpoint=checkpoint))
        for part in parts:
            without = tuple(part.split(" and "))
            arms.append(Arm(f"{label} without {part}", decoder=decoder, checkpoint=checkpoint, without=without))
            claims.append(Claim(f"{label}: {part}", arms[-1].label, "needed?", label))
    return Experiment(
        "parts",
        "What do the models use?",
        "They say that attention over the stations is what lets the hybrid hold its plan on long journeys.",
        "hybrid",
        "standard",
        {"validation_pairs": 2000},
        (*arms,),
        (*claims,),
        method="Nothing is trained. Each arm is a shipped model with one part switched off: attention is made even, "
        "the memory is wiped at every step, and the bonus or a mask is dropped. Without the visited stations and "
        "the look-ahead, the mask is the posts' own, of adjacency alone, less the self-loop by which they name "
        "the origin. That shows what a model has come to "
        "lean on, and not what one trained without the part could do: the GRU has no attention at all.",
        departures="They compared two trained models. We take a part from one.",
        pairs=2000,
        probed=("gru", "hybrid"),
    )


PARTS = _parts()
