"""Learning London from a reward: sb3-contrib's MaskablePPO on our Gymnasium environment, beside our GRU.

Both run on one thread, and are judged alike: by greedy routes within a minute of the fastest, on validation pairs.
The clock stops while they are judged.
"""

import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from tubeulator.gym import RouteEnv
from tubeulator.routing.automaton import load_automaton
from tubeulator.routing.split import Splits
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.measure import free_running
from tubeulator.training.profiles import make_config
from tubeulator.training.tasks import decoder_task
from tubeulator.training.trainer import Trainer

PAIRS, ENVIRONMENTS = 500, 64
PEER_SECONDS, PEER_LOOKS = 600, 10
# Each of ours is a run of its own, since the schedules depend on its length. Short ones take smaller, bolder steps.
SHORT = {"batch": 192, "hindsight": 3, "learning_rate": 1e-2}
OUR_RUNS = [*((steps, SHORT) for steps in (20, 35, 60, 100, 160, 250)), (300, {}), (600, {})]
# The best of six recipes, each tried for about a minute.
TUNED: dict[str, Any] = {
    "learning_rate": 2e-3,
    "n_steps": 64,
    "batch_size": 512,
    "n_epochs": 3,
    "gamma": 1.0,
    "gae_lambda": 1.0,
    "ent_coef": 0.03,
    "clip_range": 0.3,
    "failure_minutes": 240,
    "width": 128,
}


class Places(BaseFeaturesExtractor):
    """A learned vector for each of the three stations, as our decoders have."""

    def __init__(self, space: gymnasium.spaces.Box, width: int) -> None:
        super().__init__(space, 3 * width)
        self.stations = int(space.high[0]) + 1
        self.vectors = torch.nn.Embedding(self.stations, width)

    def forward(self, places: torch.Tensor) -> torch.Tensor:
        return self.vectors(places.long()).flatten(1)


class ForksOnly(gymnasium.Wrapper):
    """Takes each step that offers no choice, so that the learner spends nothing on it. Ours scores only forks too."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        seen, total, ended, _, info = self.env.step(action)
        while not ended and len(allowed := info["action_mask"].nonzero()[0]) == 1:
            seen, reward, ended, _, info = self.env.step(allowed[0])
            total = float(total) + float(reward)
        return seen, total, ended, False, info


def _environment(failure_minutes: float) -> Any:
    env = RouteEnv("london", failure_minutes=failure_minutes)
    space = gymnasium.spaces.Box(0, len(env.station_ids) - 1, (3,))
    return gymnasium.wrappers.TransformObservation(
        ForksOnly(env), lambda seen: np.array([seen["at"], seen["previous"], seen["destination"]], np.float32), space
    )


def peer_curve(seconds: float, looks: int, **changed: Any) -> Iterator[tuple[float, float]]:
    """Its seconds so far, and its accuracy. Its rate falls to nothing over the whole time."""
    torch.distributions.Distribution.set_default_validate_args(False)  # its checks take a tenth of the time
    settings = TUNED | changed
    failure_minutes, width, rate = (settings.pop(name) for name in ("failure_minutes", "width", "learning_rate"))
    first = _environment(failure_minutes)
    environments = DummyVecEnv([lambda: _environment(failure_minutes)] * ENVIRONMENTS)
    policy = {"features_extractor_class": Places, "features_extractor_kwargs": {"width": width}}
    spent = 0.0
    model = MaskablePPO(
        "MlpPolicy",
        VecNormalize(environments, norm_obs=False, gamma=settings["gamma"]),
        lambda _: rate * max(0.02, 1 - spent / seconds),
        policy_kwargs=policy | {"net_arch": [width, width], "activation_fn": torch.nn.ReLU},
        seed=0,
        device="cpu",
        **settings,
    )
    for look in range(1, looks + 1):
        while spent < seconds * look / looks:
            began = time.perf_counter()
            model.learn(ENVIRONMENTS * settings["n_steps"], reset_num_timesteps=False)
            spent += time.perf_counter() - began
        yield spent, _peer_accuracy(model, first)


def _peer_accuracy(model: MaskablePPO, env: Any) -> float:
    references, ids, right = Splits(load_automaton("london")).first("validation", PAIRS), env.unwrapped.station_ids, 0
    for (origin, destination), fastest in zip(references.pairs, references.minutes[:, 0]):
        seen, ended = env.reset(options={"from": ids[origin], "to": ids[destination]})[0], False
        while not ended:
            action = model.predict(seen, action_masks=env.unwrapped.action_masks(), deterministic=True)[0]
            seen, _, ended, _, info = env.step(action)
        right += info["arrived"] and round(info["minutes"] - fastest, 2) <= 1
    return right / PAIRS


def our_run(steps: int, splits: Splits, **changed: Any) -> tuple[float, float]:
    settings = {"objective": "reward", "epochs": 1, "curve_points": 0, "validation_pairs": 1} | changed
    batch = make_config("gru", "quick", settings).batch
    task = decoder_task(make_config("gru", "quick", settings | {"epoch_routes": steps * batch}), splits)
    began = time.perf_counter()
    Trainer(task).run_epoch(1)
    seconds = time.perf_counter() - began
    judged = free_running(task.model.policy(), splits.first("validation", PAIRS), SearchOptions(1))
    return seconds, float((judged["greedy_lost"] <= 1).mean())


def rows() -> Iterator[list[str]]:
    torch.set_num_threads(1)
    splits = Splits(load_automaton("london"))
    ours = [our_run(steps, splits, **changed) for steps, changed in OUR_RUNS]
    yield ["Our GRU's seconds", *(f"{seconds:.0f}" for seconds, _ in ours)]
    yield ["---"] * (len(ours) + 1)
    yield ["Its accuracy", *(f"{accuracy:.1%}" for _, accuracy in ours)]
    yield []
    yield ["MaskablePPO's seconds", "Its accuracy", "Our seconds to reach that", "Times quicker"]
    yield ["---"] * 4
    for seconds, accuracy in peer_curve(PEER_SECONDS, PEER_LOOKS):
        own = next((own for own, reached in ours if reached >= accuracy), None)
        yield [f"{seconds:.0f}", f"{accuracy:.1%}", *([f"{own:.0f}", f"{seconds / own:.1f}"] if own else ["", ""])]
