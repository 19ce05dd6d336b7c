"""Which `Task` a run's settings ask for."""

from tubeulator.models.config import TrainConfig
from tubeulator.models.randomness import numbers_restored
from tubeulator.routing.split import Splits
from tubeulator.training.decoder_task import DecoderTask
from tubeulator.training.reward_task import RewardTask
from tubeulator.training.route_files import CountedRoutes
from tubeulator.training.route_task import RouteTask
from tubeulator.training.trainer import pick_device


def decoder_task(config: TrainConfig, splits: Splits, routes: CountedRoutes | None = None) -> DecoderTask:
    with numbers_restored(pick_device(config.device)):
        return RewardTask(config, splits) if config.objective == "reward" else RouteTask(config, splits, routes)
