"""Turning a checkpoint folder into a policy that can search."""

from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from tubeulator.errors import CheckpointError
from tubeulator.models.build import Policy, build_decoder
from tubeulator.models.config import ModelConfig
from tubeulator.routing.automaton import Automaton
from tubeulator.store.manifest import Manifest, read_content, read_manifest
from tubeulator.store.networks import require_network
from tubeulator.store.transfer import transferred


def load_policy(folder: Path, automaton: Automaton, manifest: Manifest | None = None) -> tuple[Policy, Manifest]:
    """On the CPU, wherever it was trained. The encoder's stored output spares importing torch-geometric.

    `manifest` picks a snapshot.
    """
    manifest, topology = manifest or read_manifest(folder), automaton.topology
    trained = require_network(folder, manifest, topology)
    try:
        tensors = safetensors.torch.load(read_content(folder, manifest, "weights"))
        if trained is not topology:
            tensors = transferred(tensors, trained, topology)
        return policy_of(tensors, manifest.config, automaton), manifest
    except (SafetensorError, RuntimeError, LookupError) as error:
        raise CheckpointError(f"{folder} is damaged: its weights do not fit its configuration.") from error


def policy_of(tensors: dict[str, Tensor], config: ModelConfig, automaton: Automaton) -> Policy:
    (decoder, rules), prefix = build_decoder(config, automaton), "decoder."
    decoder.load_state_dict({k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)})
    return Policy.of(decoder, rules, tensors.get("encoded_stations", torch.empty(automaton.topology.size, 0)).float())
