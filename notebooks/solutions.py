"""Solutions to exercises.ipynb."""

import math

import torch

LOST = 30.0  # the minutes charged for a draw that never arrives


def greedy(router, origin, destination):
    route = [origin]
    while route[-1] != destination:
        options = router.options(route, destination)
        if options.empty:
            return None
        route.append(options["name"].iloc[0])
    return route


def masked_softmax(logits, neighbours, route):
    allowed = [station for station in neighbours[route[-1]] if station not in route]
    highest = max((logits[station] for station in allowed), default=0)
    weights = {station: math.exp(logits[station] - highest) for station in allowed}
    return {station: weight / sum(weights.values()) for station, weight in weights.items()}


def beam_search(router, origin, destination, width):
    growing, arrived = [([origin], 1.0)], []
    while growing:
        extended = [
            ([*route, option.name], probability * option.probability)
            for route, probability in growing
            for option in router.options(route, destination).itertuples()
        ]
        extended.sort(key=lambda each: -each[1])
        kept = extended[:width]
        arrived += [each for each in kept if each[0][-1] == destination]
        growing = [each for each in kept if each[0][-1] != destination]
    return sorted(arrived, key=lambda each: -each[1])[:width]


def reinforce_loss(log_p, minutes):
    cost = minutes.nan_to_num(LOST)
    baseline = cost.mean(dim=1, keepdim=True)
    return ((cost - baseline) * log_p).mean()


def reinforce_step(net, optimiser, pairs):
    drawn = net.sample(pairs, draws=8)
    log_p = net.log_probability(drawn).view(-1, 8)
    minutes = torch.tensor(drawn["minutes"].to_numpy()).view(-1, 8)
    optimiser.zero_grad()
    reinforce_loss(log_p, minutes).backward()
    optimiser.step()
