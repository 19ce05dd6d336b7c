"""Journeys worth a first look. `tests/test_examples.py` checks each sentence against the shipped checkpoints."""

from typing import NamedTuple

NETWORK = "london"


class Example(NamedTuple):
    parameters: dict[str, list[str]]  # of a link to Explore
    sentence: str


def _example(origin: str, destination: str, sentence: str, **more: str | list[str]) -> Example:
    parameters = {"from": origin, "to": destination, **more}
    return Example({key: [value] if isinstance(value, str) else value for key, value in parameters.items()}, sentence)


EXAMPLES = {
    "A closure": _example("Bank", "Oval", "To be chosen."),
}
