"""Evaluating and comparing models by name. Only evaluating a trained model imports torch."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tubeulator.errors import CheckpointError, ConfigError
from tubeulator.evaluation.comparing import Results, comparison
from tubeulator.evaluation.judging import evaluate_exact
from tubeulator.evaluation.split import Splits
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import load_automaton
from tubeulator.store.catalogue import EXACT, find_model
from tubeulator.store.evaluations import evaluation_folder
from tubeulator.store.manifest import Evaluation, Manifest, commit, pairs_content, read_content, write_content
from tubeulator.store.networks import require_network, same_numbering, stored_table, timetable_notice

if TYPE_CHECKING:
    from tubeulator.evaluation.measure import Measured


def evaluate_model(
    model: str,
    network: str,
    limit: int | None = None,
    save: bool = False,
    report: Callable[[float, str], None] = lambda share, text: None,
    stress_pairs: int | None = None,
) -> dict[str, Any]:
    automaton = load_automaton(network)
    if save and (model == EXACT or limit):
        raise ConfigError("--save needs a trained model and the whole test split, so no --limit.")
    if model == EXACT:
        return evaluate_exact(automaton, Splits(automaton).first("test", limit))
    from tubeulator.evaluation.measure import measure
    from tubeulator.evaluation.snapshots import evaluate_snapshots
    from tubeulator.evaluation.stress import DETOUR_PAIRS
    from tubeulator.store.loading import load_policy

    topology = automaton.topology
    folder, manifest = find_model(model, topology)
    comparable = same_numbering(require_network(folder, manifest, topology), topology)
    if save and (not manifest.trained or manifest.snapshot is not None or not comparable):
        raise CheckpointError("--save needs a finished run, on a network that lists its stations in the same order.")
    policy, _ = load_policy(folder, automaton, manifest)
    test = Splits(automaton).first("test", limit)
    measured = measure(policy, manifest.config, test, stress_pairs or DETOUR_PAIRS, report)
    if save and manifest.fits_any_network:
        source, folder = folder, evaluation_folder(folder, manifest, topology)
        if "weights" in manifest.files:
            write_content(folder, "weights", read_content(source, manifest, "weights"))
    if save:
        commit_evaluation(folder, evaluate_snapshots(folder, manifest, automaton, test), measured, topology)
    return measured.summary


def commit_evaluation(folder: Path, manifest: Manifest, measured: "Measured", topology: Topology) -> Manifest:
    elsewhere = None if topology.fingerprint == manifest.network.fingerprint else topology.fingerprint
    earlier = {"routes": manifest.evaluation.routes} if manifest.evaluation else {}  # their file is not kept
    evaluation = Evaluation.model_validate(earlier | measured.summary | {"fingerprint": elsewhere})
    manifest = manifest.model_copy(update={"evaluation": evaluation})
    stress = None if measured.stress.empty else pairs_content(measured.stress)
    return commit(
        folder, manifest, {"pairs": pairs_content(measured.pairs), "stress": stress, "resume": None, "routes": None}
    )


def compare_models(first: str, second: str, network: str) -> dict[str, Any]:
    """From their stored results."""
    topology = load_automaton(network).topology
    return comparison(results_by_name(first, topology), results_by_name(second, topology))


def results_by_name(model: str | Path, topology: Topology) -> Results:
    return stored_results(str(model), None if model == EXACT else find_model(model, topology), topology)


def stored_results(name: str, checkpoint: tuple[Path, Manifest] | None, topology: Topology) -> Results:
    if checkpoint is None:
        raise CheckpointError("The exact router is the yardstick, and has no stored results. Compare two checkpoints.")
    folder, manifest = checkpoint
    if manifest.trained and manifest.evaluation is None:
        raise CheckpointError(f"{name} has no results on this network yet. Run `tubeulator evaluate --save` on it.")
    pairs = stored_table(folder, manifest, topology)
    stress = stored_table(folder, manifest, topology, "stress") if "stress" in manifest.files else pd.DataFrame()
    return Results(name, pairs, stress, timetable_notice(name, manifest, topology))
