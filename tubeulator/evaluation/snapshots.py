"""Evaluating the snapshots of a checkpoint."""

from pathlib import Path

from tubeulator.evaluation.measure import measure
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.store.loading import load_policy
from tubeulator.store.manifest import SNAPSHOTS, Evaluation, Files, Manifest, Snapshot, pairs_content, write_content

EVALUATED_PAIRS = 1000


def evaluate_snapshots(folder: Path, manifest: Manifest, automaton: Automaton, test: References) -> Manifest:
    evaluated = []
    for snapshot in manifest.snapshots:
        policy, _ = load_policy(folder, automaton, manifest.at(snapshot.routes))
        summary, pairs, _ = measure(policy, manifest.config, test.take(slice(EVALUATED_PAIRS)), stress_pairs=0)
        files: Files = {**snapshot.files, "pairs": write_content(folder / SNAPSHOTS, "pairs", pairs_content(pairs))}
        evaluated.append(Snapshot(routes=snapshot.routes, evaluation=Evaluation(**summary), files=files))
    return manifest.model_copy(update={"snapshots": evaluated})
