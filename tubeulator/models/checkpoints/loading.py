"""Turning a checkpoint folder into a policy that can search."""

import re
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from tubeulator.errors import CheckpointError, MissingDecoderError
from tubeulator.models.checkpoints.fits import stored_fit
from tubeulator.models.checkpoints.manifest import Manifest, read_content
from tubeulator.models.checkpoints.networks import require_network, same_numbering
from tubeulator.models.passengers import Passengers
from tubeulator.models.policy import Policy, build_decoder
from tubeulator.models.randomness import numbers_restored
from tubeulator.models.registry import decoder_spec, missing_decoder_words
from tubeulator.models.resizing import ENCODED, resized
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton

# What checkpoints before format version 4 called some layers.
RENAMED_LAYERS = {
    "notices": "disruption_embedding",
    "reconsider": "fusion",
    "heed": "disruption_attention",
    "heard": "disruption_input",
    "messenger": "message_function",
}


def load_policy(folder: Path, automaton: Automaton, manifest: Manifest, trained: Topology | None = None) -> Policy:
    """On the CPU, wherever it was trained. The encoder's stored output spares importing torch-geometric.

    With the network that it was `trained` on, it opens whether or not it is listed for this one.
    """
    topology = automaton.topology
    trained = trained or require_network(folder, manifest, topology)
    if not (spec := decoder_spec(manifest.config.decoder)):
        raise MissingDecoderError(f"{folder} cannot be opened. {missing_decoder_words(manifest.config.decoder)}")
    with numbers_restored():  # its first weights are drawn
        decoder, rules = build_decoder(manifest.config, automaton)
    if "fit" in manifest.files:  # the shipped `passengers` holds none, and has each network's default
        decoder = Passengers(manifest.config, rules, stored_fit(folder, manifest))
    if decoder.axes is None and not same_numbering(trained, topology):
        raise CheckpointError(
            f"{folder} was trained on a network that numbers its stations or lines differently, and {spec.name} "
            "declares no `axes` by which to renumber its weights. Open it on its own network, or train it on this one."
        )
    try:
        tensors = {} if spec.abilities.learns_from == "counts" else read_tensors(folder, manifest, "weights")
        if trained is not topology:
            tensors = _carried_over(tensors, decoder, manifest, trained, topology)
        own = {name.removeprefix("decoder."): each for name, each in tensors.items() if name.startswith("decoder.")}
        decoder.load_state_dict(own)
        return Policy.of(decoder, rules, tensors.get(ENCODED, torch.empty(topology.size, 0)).float())
    except (SafetensorError, RuntimeError, LookupError) as error:
        if spec.built_in:
            raise CheckpointError(f"{folder} is damaged: its weights do not fit its configuration.") from error
        raise CheckpointError(
            f"The weights in {folder} do not fit {spec.name} as it is now defined. Has the class changed since it was "
            f"trained? {' '.join(str(error).split())}"
        ) from error


def _carried_over(
    tensors: dict[str, Tensor], decoder: nn.Module, manifest: Manifest, trained: Topology, topology: Topology
) -> dict[str, Tensor]:
    """Between a proposal and its parent the encoder runs again, on the other graph. A snapshot has none to run."""
    if not ((topology.parent or trained.parent) and any(name.startswith("encoder.") for name in tensors)):
        return resized(tensors, {"decoder": decoder}, trained, topology)
    from tubeulator.models.encoder import Encoder, graph_of

    with numbers_restored(), torch.no_grad():
        encoder = Encoder(manifest.config, topology).eval()
        tensors = resized(tensors, {"decoder": decoder, "encoder": encoder}, trained, topology)
        encoder.load_state_dict({name: tensors[f"encoder.{name}"] for name in encoder.state_dict()})
        return tensors | {ENCODED: encoder(graph_of(topology))}


def read_tensors(folder: Path, manifest: Manifest, role: str) -> dict[str, Tensor]:
    """Under their present names."""
    tensors = safetensors.torch.load(read_content(folder, manifest, role))
    if not ((spec := decoder_spec(manifest.config.decoder)) and spec.built_in):
        return tensors
    return {_renamed(name): tensor for name, tensor in tensors.items()}


def _renamed(name: str) -> str:
    name = re.sub(r"^optimiser/(?=\d+/\D)", "optimiser/0/", name)  # the navigator's one optimiser had no number
    return ".".join(RENAMED_LAYERS.get(part, part) for part in name.split("."))
