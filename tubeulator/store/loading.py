"""Turning a checkpoint folder into a policy that can search."""

from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from tubeulator.errors import CheckpointError, MissingDecoderError
from tubeulator.models.build import Policy, build_decoder
from tubeulator.models.config import ModelConfig
from tubeulator.models.layer_names import rename_layers
from tubeulator.models.passengers import Passengers
from tubeulator.models.plugins import decoder_spec, missing_decoder_words
from tubeulator.routing.automaton import Automaton
from tubeulator.store.fits import stored_fit
from tubeulator.store.manifest import Manifest, read_content, read_manifest
from tubeulator.store.networks import require_network, same_numbering
from tubeulator.store.transfer import transferred


def load_policy(folder: Path, automaton: Automaton, manifest: Manifest | None = None) -> tuple[Policy, Manifest]:
    """On the CPU, wherever it was trained. The encoder's stored output spares importing torch-geometric.

    `manifest` picks a snapshot.
    """
    manifest, topology = manifest or read_manifest(folder), automaton.topology
    trained = require_network(folder, manifest, topology)
    if not (spec := decoder_spec(manifest.config.decoder)):
        raise MissingDecoderError(f"{folder} cannot be opened. {missing_decoder_words(manifest.config.decoder)}")
    if spec.abilities.learns_from == "counts":
        return _fitted_policy(folder, manifest, automaton), manifest
    renumbers = trained is not topology and spec.abilities.can_be_renumbered
    if not renumbers and not same_numbering(trained, topology):
        raise CheckpointError(
            f"{folder} was trained on a network that lists these stations or lines in another order, and the weights "
            f"of {spec.name} cannot be renumbered. Open it on its own network, or train it on this one."
        )
    try:
        tensors = read_tensors(folder, manifest, "weights")
        if renumbers:
            tensors = transferred(tensors, trained, topology)
        return policy_of(tensors, manifest.config, automaton), manifest
    except (SafetensorError, RuntimeError, LookupError) as error:
        if spec.built_in:
            raise CheckpointError(f"{folder} is damaged: its weights do not fit its configuration.") from error
        raise CheckpointError(
            f"The weights in {folder} do not fit {spec.name} as it is now defined. Has the class changed since it was "
            f"trained? {' '.join(str(error).split())}"
        ) from error


def _fitted_policy(folder: Path, manifest: Manifest, automaton: Automaton) -> Policy:
    """A fit names stations and lines by id. The shipped checkpoint holds none, and has each network's default."""
    decoder, rules = build_decoder(manifest.config, automaton)
    if "fit" in manifest.files:
        decoder = Passengers(automaton, stored_fit(folder, manifest))
    return Policy.of(decoder, rules, torch.empty(automaton.topology.size, 0))


def read_tensors(folder: Path, manifest: Manifest, role: str) -> dict[str, Tensor]:
    """Under the layers' present names."""
    tensors = safetensors.torch.load(read_content(folder, manifest, role))
    if (spec := decoder_spec(manifest.config.decoder)) and spec.built_in:
        rename_layers(tensors)
    return tensors


def policy_of(tensors: dict[str, Tensor], config: ModelConfig, automaton: Automaton) -> Policy:
    with torch.random.fork_rng(devices=[]):  # its first weights are drawn, which must not use up the caller's numbers
        (decoder, rules), prefix = build_decoder(config, automaton), "decoder."
    decoder.load_state_dict({k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)})
    return Policy.of(decoder, rules, tensors.get("encoded_stations", torch.empty(automaton.topology.size, 0)).float())
