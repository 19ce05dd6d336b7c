"""Layers that checkpoint format versions 1 and 2 called by other names."""

from typing import Any

RENAMED_LAYERS = {"notices": "disruption_embedding", "reconsider": "fusion", "heed": "disruption_attention"}


def rename_layers(tensors: dict[str, Any]) -> None:
    """In place, as torch's hook for loading needs."""
    for name in list(tensors):
        tensors[".".join(RENAMED_LAYERS.get(part, part) for part in name.split("."))] = tensors.pop(name)
