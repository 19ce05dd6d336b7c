"""Running an experiment: one of ours, a user's file, or one declared in the call."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tubeulator.errors import ConfigError
from tubeulator.network.schema import Network
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import load_automaton
from tubeulator.routing.requests import as_list
from tubeulator.routing.split import Splits
from tubeulator.text.progress_display import showing_progress
from tubeulator.training.experiments.declared import OURS, named_experiment, our_experiment
from tubeulator.training.experiments.design import Experiment, storable
from tubeulator.training.experiments.results import (
    ArmResult,
    ExperimentResult,
    checked_result_path,
    load_result,
    result_path,
    save_result,
    user_results,
)
from tubeulator.training.experiments.tables import changed_words, differences_table, interval_words, verdicts_table

if TYPE_CHECKING:
    from tubeulator.training.experiments.runner import Runner


@showing_progress()
def experiment(
    name: str | os.PathLike[str],
    model: str | None = None,
    network: str | Path | Network | None = None,
    *,
    arms: Mapping[str, Mapping[str, Any]] | None = None,
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    arm: str | Sequence[str] = (),
    afresh: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: Report = unreported,
    **design: Any,
) -> pd.DataFrame:
    """Train each arm with each seed, and compare it with the first arm on validation pairs.

        tubeulator.experiment("wider", settings={"epochs": 2}, arms={"Narrow": {"width": 64}, "Wide": {"width": 256}})

    Returns `compare`'s table, with the `arm` (its `first` side) and a `verdict`. `table.attrs` holds the `claims`, the
    `notes` and the `file`, which the Experiments page shows. A second call reuses the runs that finished.

    Args:
        name: The name of a bundled experiment, or a .toml file. With `arms`, it is the name of the new experiment.
        model: The decoder, unless an arm has a `model` of its own. The default is that of `init`, or "gru".
        network: As for `Router.load`.
        arms: The variants to compare: each arm's settings, by its label.
        seeds: How many runs each arm has. The default is 3.
        settings: The settings that every arm shares, on top of any that the experiment declares.
        arm: Run only these arms, and keep the stored results of the rest, unless their design has changed.
        afresh: Train again even where a run was kept.
        out: The folder for the result. The default is in the user folder.
        progress: Called with (the share done, what is happening).
        **design: Any other field of an experiment's file, such as `profile`, `question`, `claims`, `stress`, or
            `init`, a checkpoint that every run fine-tunes.
    """
    declared = named_experiment(os.fspath(name)) if arms is None else Experiment.given({"name": name, "arms": arms})
    is_ours = declared.name in OURS
    if is_ours and declared != our_experiment(declared.name):
        raise ConfigError(f"One of our experiments is called {declared.name!r}. Give yours another name.")
    if not isinstance(settings := {} if settings is None else settings, Mapping):
        raise ConfigError(f'`settings` maps names to values, as in {{"epochs": 2}}, not {settings!r}.')
    changes = {key: value for key, value in {"model": model, "seeds": seeds, **design}.items() if value is not None}
    changes = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in changes.items()}
    planned = Experiment.given(dict(declared) | changes | {"settings": {**declared.settings, **settings}})
    labels = as_list(arm, "arm") or list(planned.arms)
    for unknown in (label for label in labels if label not in planned.arms):
        raise ConfigError(f"{planned.name} has no arm called {unknown!r}. Choose among: {'; '.join(planned.arms)}.")
    automaton = load_automaton(network or planned.network)
    own = user_results() / automaton.topology.fingerprint
    path = checked_result_path(planned.name, Path(out).expanduser() if out else own)

    from tubeulator.training.experiments.runner import Runner  # after the checks, since torch is slow to load

    runner = Runner(planned, Splits(automaton), own / "runs", afresh)
    runner.refuse_idle_settings(settings if is_ours else planned.settings)
    earlier = path if path.exists() else result_path(planned.name, automaton.topology.fingerprint)
    stored = load_result(earlier) if earlier and set(labels) < set(planned.arms) else None
    result = runner.run(list(dict.fromkeys(labels)), progress)
    # An experiment that is declared in the call has no other design to depart from.
    departs = arms is None and (is_ours or stored)
    departed = {**storable(settings), **{key: changes[key] for key in changes.keys() - {"seeds"}}} if departs else {}
    others = [each for each in (stored.arms if stored else ()) if each.label in planned.arms.keys() - labels]
    designs = [(planned, departed), *([(declared, {})] if departed else [])]
    kept = _comparable_arms(stored, result) if is_ours else _current_arms(others, runner, designs)
    by_label = kept | {each.label: each.model_copy(update={"changed": departed}) for each in result.arms}
    every = [by_label[label] for label in planned.arms if label in by_label]
    result = result.model_copy(update={"arms": every, "design": None if is_ours else planned})
    stale = [
        f"{each.label} is left out, since the experiment has changed since it was run. Run that arm again."
        for each in others
        if each.label not in by_label
    ]
    notes = [planned.departures, *stale, changed_words(result), *interval_words(planned, result)]
    table = differences_table(planned, result)
    table.attrs = {
        "question": planned.question or planned.name,
        "claims": verdicts_table(planned, result).to_dict("records"),
        "notes": list(filter(None, notes)),
        "file": str(save_result(result, path.parent)),
    }
    return table


def _current_arms(
    stored: list[ArmResult], runner: "Runner", designs: list[tuple[Experiment, dict[str, Any]]]
) -> dict[str, ArmResult]:
    """Those that have runs as one of the `designs` now is. Each design comes with what it changes of the file."""
    return {
        arm.label: ArmResult.of(arm.label, runs[: len(arm.seeds)], changed)
        for arm in stored
        for design, changed in reversed(designs)  # so that the first wins
        if arm.label in design.arms and (runs := runner.finished(design, arm.label))
    }


def _comparable_arms(stored: ExperimentResult | None, result: ExperimentResult) -> dict[str, ArmResult]:
    """Of one of ours, those that were measured on the same pairs. Results before version 3 list no lengths."""
    if not stored or stored.network.fingerprint != result.network.fingerprint:
        return {}
    pairs = len(result.lengths.split())
    same = stored.lengths in ("", result.lengths)
    return {
        arm.label: arm for arm in stored.arms if same and arm.seeds and (not arm.metrics or arm.metrics.pairs == pairs)
    }
