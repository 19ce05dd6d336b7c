"""The options at one step of a journey."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tubeulator.errors import JourneyError
from tubeulator.models.policy import Policy
from tubeulator.models.rules.base import Rules
from tubeulator.routing.journey import Journey
from tubeulator.search.beam import beam_search
from tubeulator.search.options import SearchOptions


def next_step(
    policy: Policy, journey: Journey, prefix: Sequence[int], options: SearchOptions
) -> list[tuple[str, str, float]]:
    """The id, the name and the probability of each, most probable first."""
    rules = policy.rules
    wanted = _token_ids(rules, prefix)

    def follow(ids: list[str], offered: list[str], logits: np.ndarray) -> np.ndarray:
        taken = len(ids) - 1
        return np.where(np.array(offered) == wanted[taken], logits, -np.inf) if taken < len(wanted) else logits

    trace = beam_search(policy, [journey], replace(options, width=1, record=True, adjust=follow)).trace
    followed = [
        rules.token_id(frame.at.item(), token) for frame, token in zip(trace.frames, trace.nodes.token.tolist())
    ]
    if followed[: len(wanted)] != wanted or len(trace.frames) <= len(wanted):
        raise JourneyError("The mask does not let this model follow those stations, so it has no next step.")
    frame = trace.frames[len(wanted)]
    at, allowed = frame.at.item(), frame.reasons[0] == 0
    offered = zip(frame.tokens[0, allowed].tolist(), np.exp(frame.log_probs[0, allowed]))
    rows = [(rules.token_id(at, token), rules.token_words(at, token), probability) for token, probability in offered]
    return sorted(rows, key=lambda row: -row[2])


def _token_ids(rules: Rules, prefix: Sequence[int]) -> list[str]:
    """Without the token, if any, by which a model says that it has arrived."""
    ids, at = [], prefix[0]
    for token in rules.encode(np.array([prefix]))[0].tolist() if len(prefix) > 1 else ():
        if token >= 0:
            ids.append(rules.token_id(at, token))
            at = (rules.path(at, token) or (at,))[-1]
    return [each for each in ids if each != "stop" or "station" in rules.heads]
