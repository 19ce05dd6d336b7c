"""The parts that our decoders can run without, each as a change to a copy of their memory."""

import torch

from tubeulator.models.scoring import Memory

ATTENTION, MEMORY, ARRIVAL_BONUS = "attention", "memory", "arrival bonus"
WIPED = "wiped"  # in a memory: the recurrent state is set to zero before every step


def attention_parts(heads: int) -> list[str]:
    return [ATTENTION, *(f"head {head}" for head in range(1, heads + 1))]


def without_part(memory: Memory, part: str) -> Memory:
    if part == MEMORY:
        return memory | {WIPED: torch.tensor(True)}
    if part == ARRIVAL_BONUS:
        return {name: tensor for name, tensor in memory.items() if name != "bonus"}
    # With keys of zero, a head attends to every station alike.
    heads = slice(None) if part == ATTENTION else int(part.split()[1]) - 1
    even = {name: tensor.clone() for name, tensor in memory.items() if name.startswith("attended")}
    for keys_and_values in even.values():
        keys_and_values[0, heads] = 0
    return memory | even
