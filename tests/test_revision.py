import numpy as np
import pytest
import torch
from scipy.stats import entropy

from tests.conftest import tiny_config
from tests.networks import automaton_of, town
from tubeulator.routing.split import Splits
from tubeulator.training.forcing import Forced
from tubeulator.training.losses import ERROR_FLOOR, WORST_ERROR, HardExampleSampler
from tubeulator.training.route_task import RouteTask
from tubeulator.training.trainer import Trainer


@pytest.mark.parametrize("seed", range(5))
def test_each_pair_gets_its_share_to_within_one_draw(seed):
    random, revision = np.random.default_rng(seed), HardExampleSampler(50)
    revision.errors[:] = random.random(50) ** 8
    pool = np.arange(0, 50, 2)
    drawn = np.bincount(revision.draw(pool, 1000, random), minlength=50)
    weights = revision.errors[pool] + ERROR_FLOOR
    assert np.abs(drawn[pool] - 1000 * weights / weights.sum()).max() < 1 and not drawn[1::2].any()


def test_a_route_s_error_is_its_divergence_from_the_targets():
    chosen = [[0.5, 0.3, 0.2], [0.1, 0.8, 0.1], [0.6, 0.4, 1e-9], [0.01, 0.01, 0.98], [0.2, 0.2, 0.6]]
    forced = Forced(
        route=np.array([0, 0, 1, 2, 4]),  # route 3 met no fork
        at=None,
        token=None,
        log_probs=torch.tensor(chosen).log(),
        alternatives=torch.tensor([[0, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0]]),
        alternative_weights=torch.tensor([[0.5, 0.25, 0.25], [1, 0, 0], [0.6, 0.4, 0], [1, 0, 0], [1, 0, 0]]),
        near_misses=torch.tensor([[0, 0, 1], [0, 1, 0], [0.6, 0.4, 0], [1, 0, 0], [1, 0, 0]]),
        steps=9,
    )
    revision = HardExampleSampler(6)
    revision.mark(forced, np.array([3, 0, 1, 2, -1]), near_miss_weight=0.2)
    two_forks = entropy([0.6, 0.2, 0.2], chosen[0]) + entropy([0, 1, 0], chosen[1])
    assert revision.errors == pytest.approx([0, WORST_ERROR, 0, two_forks, WORST_ERROR, WORST_ERROR], abs=1e-6)


def test_an_epoch_keeps_its_length_and_its_share_of_disruptions():
    config = tiny_config(revision=True, epoch_routes=250, batch=100, disrupted_share=0.5)
    trainer = Trainer(RouteTask(config, Splits(automaton_of(town()))))
    trainer.task.hard_examples.errors[1:] = 0
    batches = [
        batch.example
        for batch in trainer.task.examples.epoch(np.random.default_rng(0), trainer.task.hard_examples.draw)
    ]
    assert [(len(batch), (batch < 0).sum()) for batch in batches] == [(100, 50), (100, 50), (50, 25)]
    drawn = np.concatenate(batches)
    first, *others = np.bincount(drawn[drawn >= 0])
    assert first > 5 * max(others)


def test_a_resumed_run_remembers_what_was_hard():
    config, splits = tiny_config(revision=True), Splits(automaton_of(town()))
    unbroken, resumed = (Trainer(RouteTask(config, splits)) for _ in range(2))
    unbroken.run_epoch(1)
    resumed.restore({name: tensor.clone() for name, tensor in unbroken.state().items()})
    assert resumed.task.hard_examples.errors.min() < WORST_ERROR
    assert unbroken.run_epoch(2).train_loss == resumed.run_epoch(2).train_loss
