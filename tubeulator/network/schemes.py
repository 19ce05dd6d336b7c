"""Real schemes for London, as starting points. Their places are approximate."""

from functools import cache

from tubeulator.network.files import ProposalFile, read_proposal
from tubeulator.paths import DATA

NAMES = ("crossrail-2", "bakerloo-lewisham", "metropolitan-watford", "dlr-thamesmead")


@cache
def scheme(name: str) -> ProposalFile:
    return read_proposal(DATA / "proposals" / f"{name}.json")
