"""Route choice worked out by listing every way to ride, from a network's raw records."""

import math
from collections import Counter
from itertools import pairwise

from tests.networks import change_time
from tubeulator.network.schema import WALK


def ways(network, origin, destination, preferences, suspended=(), shut=(), delayed=None):
    """(weight, minutes, [(from, to, line)]) for each way that repeats no station. Only the four numbers count."""
    trains = {
        (service.line, service.stops[i:], service.minutes[i:])
        for service in network.services
        for i in range(len(service.minutes))
    }

    def go_on(passed, hops, minutes, perceived, share, last_line, walked, left):
        here = passed[-1]
        if here in shut:
            return
        if here == destination:
            yield share * math.exp(-preferences.sensitivity * perceived), minutes, hops
            return
        for walk in network.walks:
            if walk.start == here and walk.end not in passed:
                felt = walk.minutes * preferences.walk_factor + preferences.change_minutes * walked
                longer = [*hops, (here, walk.end, WALK)]
                after = (*passed, walk.end)
                yield from go_on(after, longer, minutes + walk.minutes, perceived + felt, share, last_line, True, None)
        # Stepping off a train and on to the same one is no change.
        offered = [train for train in trains if train[1][0] == here and train != left and train[0] not in suspended]
        for line, stops, times in offered:
            wait = change_time(network, here, last_line, line, walked) if last_line else 0
            felt = wait * preferences.change_factor + preferences.change_minutes * bool(last_line)
            patterns = sum(other[0] == line and other[1][1] == stops[1] for other in offered)
            for end in range(1, len(stops)):
                if stops[end] in passed + stops[:end] or stops[end - 1] == destination:
                    break
                aboard = sum(times[:end]) * (delayed or {}).get(line, 1)
                longer = hops + [(*hop, line) for hop in pairwise(stops[: end + 1])]
                totals = minutes + wait + aboard, perceived + felt + aboard, share / patterns
                rest = line, stops[end:], times[end:]
                yield from go_on(passed + stops[1 : end + 1], longer, *totals, line, False, rest)

    return list(go_on((origin,), [], 0, 0, 1, None, False, None))


def route_shares(network, origin, destination, preferences, **disruptions):
    """By station sequence."""
    found = ways(network, origin, destination, preferences, **disruptions)
    total = sum(weight for weight, *_ in found)
    shares = Counter()
    for weight, _, hops in found:
        shares[origin, *(end for _, end, _ in hops)] += weight / total
    return shares


def enumerated_loads(network, journeys, preferences, **disruptions):
    """Passengers by (from, to, line), and mean minutes by pair, for `journeys` by pair."""
    loads = Counter()
    mean_minutes = {}
    for pair, amount in journeys.items():
        found = ways(network, *pair, preferences, **disruptions)
        total = sum(weight for weight, *_ in found)
        mean_minutes[pair] = sum(weight * minutes for weight, minutes, _ in found) / total if found else math.nan
        for weight, _, hops in found:
            loads.update(dict.fromkeys(hops, amount * weight / total))
    return loads, mean_minutes
