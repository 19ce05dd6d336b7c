"""Training and measuring the arms of an experiment."""

import contextlib
from itertools import count

from torch import Tensor

from tubeulator.evaluation.measure import free_running, teacher_forced
from tubeulator.evaluation.metrics import summarise
from tubeulator.evaluation.split import Splits
from tubeulator.experiments.declared import Arm, Experiment
from tubeulator.experiments.results import ArmResult, ExperimentResult
from tubeulator.routing.journey import Journey
from tubeulator.search.beam import Settings, decode
from tubeulator.store.manifest import Epoch, Metrics, NetworkStamp
from tubeulator.store.settings import TrainConfig
from tubeulator.training.run import Report
from tubeulator.training.trainer import DivergedError, Trainer, pick_device

MEASURED_PAIRS = 1000
WIDTHS = (1, 2, 5, 10, 20)
WIDTH_PAIRS = 200

TrainedEpochs = list[tuple[Epoch, dict[str, Tensor]]]  # each epoch, with its weights


class Runner:
    """Arms with the same configuration, in any experiments, share one training run."""

    def __init__(self, splits: Splits) -> None:
        self.splits = splits
        self._runs: dict[TrainConfig, TrainedEpochs] = {}

    def run(self, experiment: Experiment, report: Report = lambda share, text: None) -> ExperimentResult:
        return ExperimentResult(
            name=experiment.name,
            network=NetworkStamp.of(self.splits.automaton.topology),
            device=pick_device(experiment.config(experiment.arms[0]).device),
            arms=[self._arm(experiment, arm, report) for arm in experiment.arms],
        )

    def _arm(self, experiment: Experiment, arm: Arm, report: Report) -> ArmResult:
        config = experiment.config(arm)
        trainer = Trainer(config, self.splits)
        if config not in self._runs:
            self._runs[config] = self._train(trainer, f"{experiment.name}: {arm.label}", report)
        run = self._runs[config]
        outcome = ArmResult(
            label=arm.label,
            routes=len(run) * trainer.examples.routes_per_epoch,
            seconds=run[-1][0].seconds if run else 0,
            train_loss=run[-1][0].train_loss if len(run) == config.epochs else None,
            kept_epoch=0,
        )
        if not run:
            return outcome
        by_loss = arm.keep == "loss"
        kept, weights = max(reversed(run), key=lambda item: -item[0].validation_loss if by_loss else item[0].greedy)
        trainer.load_weights(weights)
        return outcome.model_copy(update={"kept_epoch": kept.epoch, **self._measure(trainer, arm.temperature)})

    def _train(self, trainer: Trainer, title: str, report: Report) -> TrainedEpochs:
        run: TrainedEpochs = []
        steps, total = count(1), trainer.config.epochs * trainer.steps_per_epoch
        with contextlib.suppress(DivergedError):  # a result, not a failure
            for number in range(1, trainer.config.epochs + 1):
                seconds = run[-1][0].seconds if run else 0
                epoch = trainer.run_epoch(number, seconds, lambda: report(next(steps) / total, title))
                run.append((epoch, trainer.weights()))
        return run

    def _measure(self, trainer: Trainer, temperature: float) -> dict[str, object]:
        """On validation pairs that had no part in choosing the epoch. Experiments never see the test split."""
        config, policy, validation = trainer.config, trainer.model.policy(), self.splits.validation
        skip = config.validation_pairs if len(validation) > 2 * config.validation_pairs else 0
        pairs = validation.take(slice(skip, skip + MEASURED_PAIRS))
        table = free_running(policy, pairs, Settings(config.default_beam, temperature))
        few = pairs.take(slice(WIDTH_PAIRS))
        journeys = [Journey(*pair) for pair in few.pairs.tolist()]
        by_width = {
            width: [
                not set(beam).isdisjoint(few.of(row))
                for row, beam in enumerate(decode(policy, journeys, Settings(width, temperature)))
            ]
            for width in WIDTHS
        }
        return {
            "metrics": Metrics(**summarise(table)),
            "beam_gap": float((table["any_in_beam"] & ~table["greedy"]).mean()),
            "fork_entropy_bits": teacher_forced(policy, config, pairs, temperature)[1]["fork_entropy_bits"],
            "by_width": {width: sum(hits) / len(hits) for width, hits in by_width.items()},
        }
