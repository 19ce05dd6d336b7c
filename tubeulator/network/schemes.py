"""Real schemes for London, as starting points. Their places are approximate."""

from functools import cache

from tubeulator.network.files import SCHEMES, ProposalFile, read_proposal, scheme_path

NAMES = SCHEMES


@cache
def scheme(name: str) -> ProposalFile:
    return read_proposal(scheme_path(name))
