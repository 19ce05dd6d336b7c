"""How the loads on some links answer their costs: the Jacobian, for Newton's method.

In a logit it is the covariance of the links' use, summed over journeys. One solve for the weights into those links
gives all of it. A sample of the pairs stands for the demand, since Newton's method needs it only roughly.
"""

import numpy as np
from scipy.sparse import csc_array, csr_array

from tubeulator.passengers.assignment import KEPT_CELLS, ChosenLoads
from tubeulator.passengers.logit import Solution, one_thread

SAMPLED_PAIRS = 1500


def load_slopes(loads: ChosenLoads, solutions: list[Solution], links: np.ndarray) -> np.ndarray | None:
    """[links, links]: the passengers that leave one for each minute added to another. `links` is sorted.

    It is None where that would cost more than it saves: on a large network, or one whose weights had to be scaled.
    """
    if len({each.logit for each in solutions}) != 1:
        return None
    logit, graph = solutions[0].logit, solutions[0].graph
    link_of_node = np.full(graph.size, -1)
    link_of_node[graph.target] = loads.link_of_move[graph.move]
    nodes = np.flatnonzero(np.isin(link_of_node, links))
    if graph.size * len(nodes) > KEPT_CELLS:
        return None
    to_go = np.hstack([each.to_go for each in solutions])
    journeys = np.hstack([loads.demand.journeys[:, each.destinations] * each.travels for each in solutions])
    origin, destination, amounts = _sample(journeys)
    whole, onward = to_go[origin, destination], to_go[nodes]
    setting_off = csr_array((amounts / whole, (destination, origin)), journeys.shape[::-1])
    by_link = csc_array(links[:, None] == link_of_node[nodes], dtype=float)

    # The weight into each of the nodes: from each place, and from each of the others.
    places, between = np.empty((len(graph.places), len(nodes))), np.empty((len(nodes), len(nodes)))
    uses = np.zeros((len(links), len(amounts)))  # how often a pair's passenger rides each link
    for some, into in logit.weights_into(nodes):
        places[:, some], between[:, some] = into[: len(places)], into[nodes]
        uses += by_link[:, some] @ (places[origin, some].T * onward[some][:, destination])
    uses /= whole
    between[np.diag_indices(len(nodes))] -= 1  # the way that goes nowhere
    with one_thread():
        between *= (setting_off @ places).T @ onward.T  # now those who pass one node, and later another
        in_turn = by_link @ (by_link @ between).T
        covariance = np.diag(uses @ amounts) + in_turn + in_turn.T - (uses * amounts) @ uses.T
    return loads.choice.sensitivity * covariance


def _sample(journeys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Origins, destinations and amounts: the pairs of journeys that are evenly spaced through the demand."""
    passed = journeys.cumsum()
    picked = passed.searchsorted((np.arange(SAMPLED_PAIRS) + 0.5) * passed[-1] / SAMPLED_PAIRS)
    pairs, counts = np.unique(picked, return_counts=True)
    return *np.divmod(pairs, journeys.shape[1]), counts * passed[-1] / SAMPLED_PAIRS
