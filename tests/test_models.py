import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import plain
from tests.conftest import tiny_config
from tests.networks import automaton_of, town
from tubeulator.models.decoders.base import Context, Packed, StepDecoder
from tubeulator.models.encoder import RouteModel, graph_of
from tubeulator.models.resizing import resized
from tubeulator.models.rules.base import Stage
from tubeulator.models.scoring import masked_log_probs
from tubeulator.routing.journey import Journey
from tubeulator.routing.split import Splits
from tubeulator.search.beam import beam_search
from tubeulator.search.options import SearchOptions
from tubeulator.training.examples import Examples
from tubeulator.training.forcing import teacher_force
from tubeulator.training.losses import batch_loss
from tubeulator.training.near_misses import NearMisses
from tubeulator.training.profiles import make_config
from tubeulator.training.route_task import RouteTask
from tubeulator.training.trainer import Trainer


def setting(decoder, **settings):
    torch.manual_seed(0)
    config, splits = tiny_config(decoder, **settings), Splits(automaton_of(town()))
    model = RouteModel(config, splits.automaton)
    examples = Examples(splits.train, model.rules, config)
    return config, model, examples.draw(examples.usable, np.random.default_rng(0))


def loss_of(config, model, batch):
    forced = teacher_force(model.decoder, model.rules, model.memory(), batch, config, np.random.default_rng(0))
    return batch_loss(forced, batch, config)


def scored(decoder, stations, features):
    rows = torch.arange(len(features))
    return decoder.score_in_context(decoder.project_stations(stations), features, rows, Context(rows, rows), rows, True)


def gradients(loss, module):
    return torch.cat(
        [g.flatten() for g in torch.autograd.grad(loss, list(module.parameters()), materialize_grads=True)]
    )


def test_the_mask_stays_finite_in_float16():
    logits = torch.tensor([[30.0, -30.0, 5.0, 60.0]], dtype=torch.float16, requires_grad=True)
    log_probs = masked_log_probs(logits, torch.tensor([[True, True, True, False]]))
    log_probs[0, 2].backward()
    assert log_probs.isfinite().all() and logits.grad.isfinite().all()
    assert log_probs.exp()[0].tolist() == pytest.approx([1, 0, 0, 0], abs=1e-3) and log_probs.exp()[0, 3] == 0


@pytest.mark.parametrize("decoder", ["gru", "hybrid", "transformer", "change", "line"])
def test_mixed_precision_gives_nearly_the_same_loss(decoder):
    config, model, batch = setting(decoder)
    with torch.autocast("cpu", torch.float16, cache_enabled=False):
        half = loss_of(config, model, batch)
    assert half.item() == pytest.approx(loss_of(config, model, batch).item(), rel=0.02)
    assert gradients(half, model).isfinite().all()


def test_fast_hybrid_training_equals_the_plain_form():
    config, model, batch = setting(
        "hybrid", soft_targets=False, mask_visited=False, near_miss_weight=0, attention_norm=False
    )
    routes, destination = (
        torch.tensor(np.column_stack([batch.pairs[:, 0], batch.tokens])),
        torch.tensor(batch.pairs[:, 1]),
    )
    adjacency = torch.tensor(model.rules.topology.adjacency_mask())
    slow = plain.hybrid_loss(model.decoder, model.encoder(model.graph), routes, destination, adjacency)
    fast = loss_of(config, model, batch)
    assert fast.item() == pytest.approx(slow.item(), abs=1e-5)
    shared = torch.nn.ModuleList([model.encoder, model.decoder.cell, model.decoder.initial, model.decoder.station])
    torch.testing.assert_close(gradients(fast, shared), gradients(slow, shared), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("decoder", ["gru", "transformer"])
def test_the_whole_route_pass_equals_stepping(decoder):
    _, model, batch = setting(decoder)
    step, route = (batch.tokens.T >= 0).nonzero()
    fed = torch.tensor(batch.tokens[route, step])
    packed = Packed(*torch.tensor(batch.pairs).T, np.bincount(step).tolist(), fed, fed)
    fast, slow = (
        model.decoder.advance_along(model.memory(), packed),
        StepDecoder.advance_along(model.decoder, model.memory(), packed),
    )
    torch.testing.assert_close(fast, slow, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(
        gradients(fast.sin().mean(), model), gradients(slow.sin().mean(), model), atol=1e-5, rtol=1e-3
    )


def test_the_pointer_is_query_times_key():
    _, model, _ = setting("gru")
    decoder, stations, features = model.decoder, model.encoded_stations(), torch.randn(3, 16)
    expected = decoder.query(features) @ decoder.key(stations).T / 4
    torch.testing.assert_close(scored(decoder, stations, features).logits, expected)


def test_the_hand_derived_recurrence_equals_a_packed_gru():
    _, model, batch = setting("gru")
    step, route = (batch.tokens.T >= 0).nonzero()
    fed, decoder = torch.tensor(batch.tokens[route, step]), model.decoder
    packed = Packed(*torch.tensor(batch.pairs).T, np.bincount(step).tolist(), fed, fed)
    expected = plain.packed_states(decoder, plain.packed_gru(decoder), model.encoder(model.graph), packed)
    torch.testing.assert_close(decoder.advance_along(model.memory(), packed), expected, atol=1e-5, rtol=1e-4)


def test_shown_attention_is_multihead_attention():
    _, model, _ = setting("hybrid", attention_norm=False)
    attention, stations, features = model.decoder.attentions[0], model.encoded_stations(), torch.randn(3, 16)
    _, expected = plain.multihead(attention)(features[None], stations[None], stations[None], average_attn_weights=False)
    shown = scored(model.decoder, stations, features).attention
    torch.testing.assert_close(shown, expected[0].transpose(0, 1))


def test_the_cached_transformer_equals_recomputing(shipped):
    policy, journeys = shipped("transformer").policy, [Journey(10, 40)]
    (cached,), _ = beam_search(policy, journeys, SearchOptions(5))
    (recomputed,), _ = beam_search(
        replace(policy, decoder=plain.Recomputing(policy.decoder)), journeys, SearchOptions(5)
    )
    assert [h.stations for h in cached] == [h.stations for h in recomputed]
    assert [h.score for h in cached] == pytest.approx([h.score for h in recomputed], abs=1e-3)


def test_skipping_steps_without_a_choice_keeps_the_loss():
    config, model, batch = setting("gru")
    every_step = config.model_copy(update={"label_smoothing": 1e-12})
    assert loss_of(config, model, batch).item() == pytest.approx(loss_of(every_step, model, batch).item(), abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "explodes"),
    [
        ({"sampling": 1}, False),
        ({"corruption": 1}, False),
        ({"sampling": 1, "mask": "own"}, True),
        ({"label_smoothing": 0.1}, True),
    ],
)
def test_the_loss_is_sound_only_while_the_mask_follows_the_teacher(settings, explodes):
    loss = loss_of(*setting("gru", **settings)).item()
    assert (loss > 50) == explodes
    assert loss != pytest.approx(loss_of(*setting("gru")).item(), abs=1e-6)


def test_near_miss_targets_fall_with_minutes_lost():
    allowed = np.zeros((1, 12), dtype=bool)
    allowed[0, [3, 5, 8]] = True
    # At C from B on the Red line, bound for D: stay on (2 min), the dead end F, or Blue to I and Ring to D (13.5).
    (targets,) = NearMisses(automaton_of(town())).targets(np.array([1]), np.array([2]), np.array([3]), allowed)
    assert targets.sum() == pytest.approx(1) and targets[5] == 0
    assert targets[8] / targets[3] == pytest.approx(math.exp(-11.5 / 4), rel=1e-3)


@pytest.mark.parametrize("decoder", ["change", "line"])
def test_leg_tokens_rebuild_londons_routes(shipped, decoder):
    rules = shipped(decoder).policy.rules
    references = Splits(rules.automaton).validation.take(slice(400))
    for row, tokens in enumerate(rules.encode(references.routes[:, 0])):
        fastest = references.of(row)[0]
        spelled = rules.detokenise(
            tokens[tokens >= 0].tolist(), rules.stage_masks([Stage(fastest[0], fastest[-1])]), 0, ()
        )
        # The line model cannot tell two equally fast routes on the same lines apart.
        tied = [
            route for route, cost in zip(references.of(row), references.costs[row]) if cost == references.costs[row, 0]
        ]
        assert spelled.stations in ([fastest] if decoder == "change" else tied)


def test_the_encoder_reads_the_graph_that_it_is_given():
    _, model, _ = setting("gru")
    without_walks = graph_of(automaton_of(town().model_copy(update={"walks": ()})).topology)
    moved = (model.encoder(without_walks) - model.encoder(model.graph)).abs().amax(dim=1) > 1e-6
    assert moved.nonzero().flatten().tolist() == [4, 9]  # E and J, as it has one layer


@pytest.mark.parametrize("decoder", ["gru", "hybrid", "transformer"])
def test_published_full_takes_a_step_on_the_cpu(decoder):
    trainer = Trainer(
        RouteTask(make_config(decoder, "published-full", {"device": "cpu", "batch": 8}), Splits(automaton_of(town())))
    )
    before, random = trainer.task.model.decoder.station.weight.clone(), np.random.default_rng(0)
    assert before.shape[1] == 512
    assert math.isfinite(trainer.take_step(next(trainer.task.examples.epoch(random)), 1e-3, random))
    assert not torch.equal(before, trainer.task.model.decoder.station.weight)


def test_resizing_renumbers_the_encoder_too():
    _, model, _ = setting("hybrid")
    network = town().model_copy(update={"stations": town().stations[::-1], "lines": town().lines[::-1]})
    other = RouteModel(tiny_config("hybrid"), automaton_of(network))
    parts = {"encoder": other.encoder, "decoder": other.decoder}
    other.load_state_dict(resized(model.state_dict(), parts, model.rules.topology, other.rules.topology))
    torch.testing.assert_close(other.encoded_stations().flip(0), model.encoded_stations(), atol=1e-3, rtol=1e-3)
