"""How much of the test split a model could answer from memory."""

from collections import defaultdict

from tubeulator.evaluation.split import Splits


def share_inside_training(splits: Splits) -> float:
    """The share of test pairs whose fastest route occurs, whole, inside a training pair's reference route."""
    wanted = {splits.test.of(row)[0] for row in range(len(splits.test))}
    destinations = defaultdict(set)
    for route in wanted:
        destinations[route[0]].add(route[-1])
    for row in range(len(splits.train)):
        for route in splits.train.of(row):
            for start, origin in enumerate(route):
                for destination in destinations[origin].intersection(route[start:]):
                    wanted.discard(route[start : route.index(destination) + 1])
    return 1 - len(wanted) / len(splits.test)
