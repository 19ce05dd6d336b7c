"""Turning a checkpoint folder into a policy that can search."""

from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError

from tubeulator.errors import CheckpointError
from tubeulator.models.build import Policy, build_decoder
from tubeulator.routing.automaton import Automaton
from tubeulator.store.catalogue import require_network
from tubeulator.store.manifest import Manifest, read_content, read_manifest


def load_policy(folder: Path, automaton: Automaton) -> tuple[Policy, Manifest]:
    """On the CPU, wherever it was trained. The encoder's stored output spares importing torch-geometric."""
    manifest = read_manifest(folder)
    require_network(folder, manifest, automaton.topology)
    content = read_content(folder, manifest, "weights")
    decoder, rules = build_decoder(manifest.config, automaton)
    try:
        tensors = safetensors.torch.load(content)
        prefix = "decoder."
        decoder.load_state_dict({k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)})
        return Policy.of(decoder, rules, tensors["encoded_stations"]), manifest
    except (SafetensorError, RuntimeError, KeyError) as error:
        raise CheckpointError(f"{folder} is damaged: its weights do not fit its configuration.") from error
