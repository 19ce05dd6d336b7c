"""Whether a model spreads its probability over a pair's several good routes, or puts it all on one.

The gap between the beam's accuracy and greedy's cannot tell: this search fills its beam however sharp the model is.
"""

import math

import numpy as np
import torch

from tubeulator.models.checkpoints.manifest import Diversity
from tubeulator.models.config import TrainConfig
from tubeulator.models.policy import Policy
from tubeulator.routing.bulk import References
from tubeulator.routing.journey import Journey
from tubeulator.search.beam import search_many
from tubeulator.search.options import SearchOptions
from tubeulator.training.examples import Examples
from tubeulator.training.forcing import teacher_force

WIDTH = 5  # enough to find the most probable route of any model that might be collapsed


@torch.no_grad()
def measure_spread(
    policy: Policy, config: TrainConfig, references: References, temperature: float = 1.0
) -> Diversity | None:
    """On the pairs with several reference routes. None if there are none."""
    several = references.take(references.exists[:, 1])
    entropies = _fork_entropies(policy, config.as_searched(), several, temperature)
    if not entropies:
        return None
    journeys = [Journey(*pair) for pair in several.pairs.tolist()]
    beams = search_many(policy, journeys, SearchOptions(WIDTH, temperature, first_only=True))
    firsts = [math.exp(beam[0].score) if beam else 0.0 for beam in beams]
    return Diversity(
        pairs=len(several), first_probability=float(np.mean(firsts)), entropy_bits=float(np.mean(entropies))
    )


def _fork_entropies(policy: Policy, config: TrainConfig, references: References, temperature: float) -> list[float]:
    """In bits, at each step of a fastest route where another reference route parts from it."""
    examples = Examples(references, policy.rules, config)
    labelled, entropies = np.flatnonzero(examples.lengths[examples.first[:-1]]), []
    for start in range(0, len(labelled), config.batch):
        rows = labelled[start : start + config.batch]
        forced = teacher_force(policy.stepwise, policy.rules, policy.memory, examples.batch(rows, 0 * rows), config)
        forks = ((forced.alternatives != forced.alternatives[:, :1]) & (forced.alternative_weights > 0)).any(dim=1)
        probabilities = torch.softmax(forced.log_probs[forks] / temperature, dim=1)
        entropies += (torch.special.entr(probabilities).sum(dim=1) / math.log(2)).tolist()
    return entropies
