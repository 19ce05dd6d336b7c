"""The results that a checkpoint stores: making them, and reading them back, which needs no torch."""

from pathlib import Path
from typing import Any

import pandas as pd

from tubeulator.errors import CheckpointError, ConfigError
from tubeulator.models.checkpoints.catalogue import EXACT, evaluation_folder, find_model
from tubeulator.models.checkpoints.manifest import (
    SNAPSHOTS,
    Evaluation,
    Files,
    Manifest,
    Snapshot,
    commit,
    pairs_content,
    read_content,
    write_content,
)
from tubeulator.models.checkpoints.networks import (
    is_untaught,
    require_network,
    same_numbering,
    stored_table,
    timetable_notice,
)
from tubeulator.network.topology import Topology
from tubeulator.progress import Report
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.split import Splits
from tubeulator.training.evaluation.comparing import Results
from tubeulator.training.evaluation.judging import Measured
from tubeulator.training.evaluation.metrics import STRESS_PAIRS, diagnostics

EVALUATED_PAIRS = 1000  # of a snapshot


def store_evaluation(model: str, automaton: Automaton, report: Report, stress_pairs: int | None) -> dict[str, Any]:
    if model == EXACT:
        raise ConfigError(
            "--save needs a trained model. The exact router is the reference that models are measured against."
        )
    from tubeulator.models.checkpoints.loading import load_policy
    from tubeulator.training.evaluation.measure import measure

    topology = automaton.topology
    folder, manifest = find_model(model, topology)
    comparable = same_numbering(require_network(folder, manifest, topology), topology)
    if is_untaught(folder, manifest, topology):
        raise CheckpointError(f"--save would put this proposal's results in place of {model}'s own. Leave it out.")
    if not manifest.trained or manifest.snapshot is not None or not comparable:
        raise CheckpointError("--save needs a finished run, on a network that lists its stations in the same order.")
    policy = load_policy(folder, automaton, manifest)
    test = Splits(automaton).test
    measured = measure(policy, manifest.config, test, stress_pairs or STRESS_PAIRS, report)
    if manifest.fits_any_network:
        source, folder = folder, evaluation_folder(folder, manifest, topology)
        if "weights" in manifest.files:
            write_content(folder, "weights", read_content(source, manifest, "weights"))
    commit_evaluation(folder, evaluate_snapshots(folder, manifest, automaton, test), measured, topology)
    return measured.summary | diagnostics(measured.pairs, measured.summary["teacher_forced"])


def commit_evaluation(folder: Path, manifest: Manifest, measured: Measured, topology: Topology) -> Manifest:
    elsewhere = None if topology.fingerprint == manifest.network.fingerprint else topology.fingerprint
    # Neither a file of routes nor a cost function is kept, so their figures cannot be made again.
    earlier = manifest.evaluation.model_dump(include={"routes", "cost"}) if manifest.evaluation else {}
    evaluation = Evaluation.model_validate(earlier | measured.summary | {"fingerprint": elsewhere})
    manifest = manifest.model_copy(update={"evaluation": evaluation})
    stress = None if measured.stress.empty else _stored_pairs(measured.stress)
    return commit(
        folder, manifest, {"pairs": _stored_pairs(measured.pairs), "stress": stress, "resume": None, "routes": None}
    )


def _stored_pairs(pairs: pd.DataFrame) -> bytes:
    return pairs_content(pairs.drop(columns=["route", "fastest_route"]))


def stored_results(name: str, folder: Path, manifest: Manifest, topology: Topology) -> Results:
    if manifest.trained and manifest.evaluation is None:
        raise CheckpointError(f"{name} has no results on this network yet. Run `tubeulator evaluate --save` on it.")
    pairs = stored_table(folder, manifest, topology)
    stress = stored_table(folder, manifest, topology, "stress") if "stress" in manifest.files else pd.DataFrame()
    return Results(name, pairs, stress, timetable_notice(name, folder, manifest, topology))


def evaluate_snapshots(folder: Path, manifest: Manifest, automaton: Automaton, test: References) -> Manifest:
    from tubeulator.models.checkpoints.loading import load_policy
    from tubeulator.training.evaluation.measure import measure

    evaluated = []
    for snapshot in manifest.snapshots:
        policy = load_policy(folder, automaton, manifest.at(snapshot.routes))
        summary, pairs, _ = measure(policy, manifest.config, test.take(slice(EVALUATED_PAIRS)), stress_pairs=0)
        files: Files = {**snapshot.files, "pairs": write_content(folder / SNAPSHOTS, "pairs", _stored_pairs(pairs))}
        evaluated.append(Snapshot(routes=snapshot.routes, evaluation=Evaluation(**summary), files=files))
    return manifest.model_copy(update={"snapshots": evaluated})
