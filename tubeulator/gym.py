"""A Gymnasium environment with the masks and the prices that our own models learn under.

env = gymnasium.make("tubeulator.gym:Route-v0", network="london")
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from cachetools import LRUCache, cached
from gymnasium import spaces

from tubeulator.errors import ConfigError, JourneyError
from tubeulator.models.rules.base import Progress, StageMasks
from tubeulator.models.rules.stations import StationRules
from tubeulator.network.files import load_network, network_text
from tubeulator.network.schema import Network
from tubeulator.routing.automaton import Automaton, Frontier, at_cost, load_automaton
from tubeulator.routing.costs import cost_minutes
from tubeulator.routing.exact import best_journey
from tubeulator.routing.journey import Journey
from tubeulator.routing.own_cost import Cost, usable_cost
from tubeulator.routing.requests import RequestReader
from tubeulator.routing.split import Splits, require_part
from tubeulator.training.attempts import attempt_row

Observation = dict[str, Any]
MOST_RESTARTS = 1000  # in search of a journey that can be made


@cached(LRUCache(4), key=network_text)
def _shared(network: Network) -> tuple[RequestReader, StationRules]:
    """A learner makes dozens of environments, and the prices that one has worked out serve the rest."""
    automaton = load_automaton(network)
    return RequestReader(automaton.topology), StationRules(automaton, looks_ahead=True)


@lru_cache(maxsize=4096)
def _origins_that_reach(automaton: Automaton, destination: int) -> np.ndarray:
    return np.isfinite(automaton.costs_to(destination)[: automaton.topology.size])


class RouteEnv(gymnasium.Env[Observation, np.int64]):
    """An episode is one journey, and an action is the index of the next station in `station_ids`.

    An observation holds the stations `at`, `previous` and `destination`, and marks those `visited`. Each reward is
    minus the minutes that the step adds, so an episode's rewards add up to minus its route's minutes, or its cost.
    An episode that meets a dead end, or takes a masked action, ends there, and its rewards add up to
    `-failure_minutes`. The last `info` is the route's row in the table that `Trainable.sample` returns.

    Args:
        network: As for `Router.load`.
        split: Whose pairs `reset` draws from: "train", "validation" or "test".
        cost: A `Cost`, or a function of a table of routes, to take the place of minutes.
        failure_minutes: What it costs never to arrive. It should be more than any journey does.
        **disruptions: As for `Router.routes`. They apply to every episode.
    """

    metadata: ClassVar = {"render_modes": ["ansi"], "render_fps": 2}  # type: ignore[misc]
    _progress: Progress
    _masks: StageMasks
    _frontier: Frontier
    _spent: int

    def __init__(
        self,
        network: str | Path | Network = "london",
        split: str = "train",
        cost: Any = None,
        failure_minutes: float = 240.0,
        render_mode: str | None = None,
        **disruptions: Any,
    ) -> None:
        if not isinstance(failure_minutes, int | float) or not 0 <= failure_minutes < np.inf:
            raise ConfigError(f"`failure_minutes` must be a number of 0 or more, not {failure_minutes!r}.")
        self._reader, self._rules = _shared(network if isinstance(network, Network) else load_network(network))
        self._automaton = automaton = self._rules.automaton
        self._disruptions = self._reader.given(disruptions)
        self._disrupted = automaton.under(self._disruptions)
        self._pairs = Splits(self._disrupted).pairs(require_part(split))
        self._cost = usable_cost(cost, automaton.topology.network)
        self._prices = at_cost(automaton, self._cost) if isinstance(self._cost, Cost) else automaton
        self.failure_minutes, self.render_mode = failure_minutes, render_mode
        self.station_ids, size = list(automaton.topology.index), automaton.topology.size
        self.action_space = spaces.Discrete(size)
        places = {name: spaces.Discrete(size) for name in ("at", "previous", "destination")}
        self.observation_space = spaces.Dict({**places, "visited": spaces.MultiBinary(size)})
        self._allowed, self._route = np.zeros(size, dtype=bool), list[int]()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Observation]:
        """`options` may choose the journey, with "from" and "to", and add disruptions to it."""
        super().reset(seed=seed)
        for journey in [self._chosen(**options)] if options else self._drawn():
            self._set_off(journey)
            if self._allowed.any():
                return self._observation(), {"action_mask": self.action_masks()}
        raise JourneyError(f"No train can be taken to make {'that' if options else 'any'} journey.")

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._allowed.any():
            raise gymnasium.error.ResetNeeded("No journey is under way. Call reset() first.")
        station, paid = int(action), self._paid
        if not (self.action_space.contains(station) and self._allowed[station]):
            return self._ending(paid)
        self._route.append(station)
        self._progress, arrived = self._rules.move(self._progress, np.zeros(1, int), np.array([station]), self._masks)
        step = self._prices.under(self._journey.disruptions).step(self._frontier, station)
        assert step  # the mask allows only what some train does
        self._frontier, self._spent = step.frontier, self._spent + step.cost
        self._look_around()
        if arrived[0] or not self._allowed.any():
            return self._ending(paid)
        return self._observation(), paid - self._paid, False, False, {"action_mask": self.action_masks()}

    def action_masks(self) -> np.ndarray:
        """[stations]: true for those that may come next."""
        return self._allowed.copy()

    def render(self) -> Any:
        return " > ".join(map(self._automaton.topology.name, self._route)) if self.render_mode else None

    @property
    def _paid(self) -> float:
        return cost_minutes(self._spent)

    def _drawn(self) -> Iterator[Journey]:
        """Those that are cut off are passed over, since no action would be the right one."""
        for _ in range(MOST_RESTARTS * bool(len(self._pairs))):
            origin, destination = self.np_random.choice(self._pairs).tolist()
            if _origins_that_reach(self._disrupted, destination)[origin]:
                yield Journey(origin, destination, disruptions=self._disruptions)

    def _chosen(self, **options: Any) -> Journey:
        if not {"from", "to"} <= options.keys():
            raise JourneyError('`options` chooses a journey, as in {"from": "Angel", "to": "Brixton"}.')
        origins, destinations = (self._reader.end(options.pop(end)) for end in ("from", "to"))
        disruptions = (*self._disruptions, *self._reader.given(options))
        return best_journey(self._automaton, origins, destinations, (), disruptions)

    def _set_off(self, journey: Journey) -> None:
        self._journey, self._route, self._spent = journey, [journey.origin], 0
        self._frontier = ((journey.origin, 0),)
        self._progress, _, self._masks = self._rules.set_off([journey], np.zeros(1, int))
        self._look_around()

    def _look_around(self) -> None:
        tokens, reasons = self._rules.options(self._progress, self._masks)
        self._allowed[:] = False
        self._allowed[tokens[reasons == 0]] = True

    def _ending(self, paid: float) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._allowed[:] = False
        row = attempt_row(self._automaton, self._journey, tuple(self._route), self._cost)
        total = row.get("cost", row["minutes"]) if row["arrived"] else self.failure_minutes
        return self._observation(), paid - total, True, False, row | {"action_mask": self.action_masks()}

    def _observation(self) -> Observation:
        places = {"at": self._route[-1], "previous": self._route[-2:][0], "destination": self._journey.destination}
        return {name: np.int64(each) for name, each in places.items()} | {
            "visited": self._progress.seen[0].astype(np.int8)
        }


# With no wrapper round it, `action_masks` can be called on what `make` returns.
gymnasium.register("Route-v0", RouteEnv, order_enforce=False, disable_env_checker=True)  # type: ignore[arg-type]
