"""The two ends of a checkpoint's life: its first manifest, and its results on the test split."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from tubeulator.models.checkpoints.manifest import ANY_NETWORK, Manifest, NetworkStamp, commit
from tubeulator.models.config import TrainConfig
from tubeulator.models.policy import Policy
from tubeulator.network.files import network_text, released_network
from tubeulator.network.topology import Topology
from tubeulator.progress import Report, within
from tubeulator.routing.bulk import References
from tubeulator.search.options import SearchOptions
from tubeulator.training.evaluation.measure import measure
from tubeulator.training.evaluation.route_fit import route_fit
from tubeulator.training.evaluation.stored import commit_evaluation, evaluate_snapshots
from tubeulator.training.examples import RouteSet


def begin_checkpoint(
    folder: Path,
    model: nn.Module,
    config: TrainConfig,
    topology: Topology,
    contents: Mapping[str, bytes],
    **facts: Any,
) -> Manifest:
    """`contents` are files by their role, and `facts` are further fields of the manifest."""
    network = ANY_NETWORK if config.fits_any_network else NetworkStamp.of(topology)
    # A run carries a copy of a user's network, so that the app can open it if the file moves.
    if network != ANY_NETWORK and not released_network(topology.fingerprint):
        contents = {**contents, "network": network_text(topology.network).encode()}
    manifest = Manifest(
        config=config,
        network=network,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        device=next(model.parameters()).device.type,
        threads=torch.get_num_threads(),
        **facts,
    )
    return commit(folder, manifest, contents)


def finish_checkpoint(
    folder: Path, manifest: Manifest, policy: Policy, test: References, held_out: RouteSet | None, report: Report
) -> Manifest:
    """`held_out` are the test pairs of the routes that it learned from, if it had a file of them."""
    config, automaton = manifest.config, policy.rules.automaton
    report(1, "Evaluating on the test split")
    manifest = evaluate_snapshots(folder, manifest, automaton, test)
    measured = measure(policy, config, test, config.stress_pairs, within(report, 1, 1, "Testing. "))
    if held_out:
        sample = held_out.take(np.arange(len(held_out))[: config.test_pairs])
        measured.summary["routes"] = route_fit(automaton, policy, sample, SearchOptions(config.default_beam))
    return commit_evaluation(folder, manifest, measured, automaton.topology)
