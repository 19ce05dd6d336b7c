"""A fit of the passengers model, kept as a checkpoint like any run."""

from pathlib import Path

from tubeulator.models.checkpoints.catalogue import register
from tubeulator.models.checkpoints.manifest import Manifest, NetworkStamp, commit, read_content
from tubeulator.models.config import PASSENGERS, TrainConfig
from tubeulator.network.files import network_text, released_network
from tubeulator.network.topology import Topology
from tubeulator.passengers.fits import Fit, fit_content, load_fit

RUN_NAME = "passengers-fitted"


def fit_manifest(network: NetworkStamp, fit: Fit) -> Manifest:
    config = TrainConfig(decoder=PASSENGERS, looks_ahead=True)
    return Manifest(
        profile="fitted", config=config, network=network, parameters=fit.preferences.size, device="cpu", threads=1
    )


def save_fit_run(folder: Path, topology: Topology, fit: Fit) -> None:
    network = None if released_network(topology.fingerprint) else network_text(topology.network).encode()
    commit(folder, fit_manifest(NetworkStamp.of(topology), fit), {"fit": fit_content(fit), "network": network})
    register(folder, topology)


def stored_fit(folder: Path, manifest: Manifest) -> Fit:
    read_content(folder, manifest, "fit")  # which checks that it is whole
    return load_fit(folder / manifest.files["fit"])
