"""Simulated annealing of a skeleton on the grid: a cell for each end of a chain, and a shape for each chain.

A move shifts a few nodes together and gives new shapes to the chains that it stretches. Bends and lengths are priced
from tables first, and only a move that might then be accepted is tried on the grid, which is slower.
"""

import math
import random
from collections.abc import Sequence

import numpy as np

from tubeulator.drawing.layout.grid import MARGIN, Footprint, Grid, Plane
from tubeulator.drawing.layout.lettering import map_names, settings_of, text_width
from tubeulator.drawing.layout.prices import BEND_AT_STATION, FREE, End, Option, Options, bend_weight
from tubeulator.drawing.layout.shapes import CELL, ROOM, STEPS
from tubeulator.drawing.layout.skeleton import Skeleton

HOT = 2.1
COLD = 0.4
QUENCH = 0.06  # the share of moves, at the end, that only go downhill
PULL = 0.05  # for a node, times its squared distance from its target
MAX_CLUSTER = 9
REPAIRS = 30  # rounds spent on what still overlaps at the end


class Annealer:
    def __init__(self, skeleton: Skeleton, seed: int) -> None:
        self.skeleton = skeleton
        self.chains = skeleton.chains
        self._random = random.Random(seed)
        self._grid = Grid(*np.ceil(skeleton.targets.max(axis=0)).astype(int).tolist())
        self._targets = (skeleton.targets + MARGIN).tolist()
        self.cells: list[tuple[int, int]] = [(round(x), round(y)) for x, y in self._targets]
        self.nodes = sorted({*skeleton.junctions, *(chain.nodes[i] for chain in self.chains for i in (0, -1))})
        self._ends_at, self._ends = self._make_ends()
        self._options = [Options(skeleton, chain) for chain in self.chains]
        self._rooms = [skeleton.room(chain.nodes) for chain in self.chains]
        self._hanging = self._hanging_ends()
        self._ports = [16 ** len(self._ends_at.get(node, ())) - 1 for node in range(len(self.cells))]
        self._dot = self._grid.footprint([(0, 0, Plane.NODE), (0, 0, Plane.BODY)])
        self._names = {node: self._name_places(node) for node in skeleton.junctions if node < skeleton.stations}
        self._named: dict[int, Footprint] = {}
        self.chosen = [self._plug(chain, None, self._ports)[1] for chain in range(len(self.chains))]
        self._put(self.nodes, list(enumerate(self.chosen)), math.inf, [])

    def anneal(self, moves: int) -> None:
        by_degree = [node for node in self.nodes for _ in range(1 + len(self._ends_at[node]) // 2)]
        for move in range(moves):
            cooled = move / moves / (1 - QUENCH)
            self._move(self._random.choice(by_degree), HOT * (COLD / HOT) ** cooled if cooled < 1 else 0.02)
        for _ in range(REPAIRS):
            near = [other for node in self.faults() for other in (node, *(end.far for end in self._ends_at[node]))]
            for move in range(min(100 * len(near), moves // REPAIRS // 3)):
                self._move(self._random.choice(near), COLD if move % 2 else HOT / 2, thorough=True)

    def faults(self) -> list[int]:
        """The nodes that share their cell, or whose track shares a step."""
        faulty = {node for node in self.nodes if self._grid.is_faulty(self._dot, self._at(node))}
        for chain, option in enumerate(self.chosen):
            if self.chains[chain].lines and self._grid.is_faulty(*self._footprint(chain, option)):
                faulty.update(end.node for end in self._ends[chain])
        return sorted(faulty)

    def _move(self, node: int, temperature: float, thorough: bool = False) -> None:
        chance = self._random.random
        dx, dy = self._propose(node)
        cluster = self._cluster(node, dx, dy)
        cells, before = self.cells, [self.cells[each] for each in cluster]
        allowance = -temperature * math.log(1 - chance())
        for each, (x, y) in zip(cluster, before):
            if not (
                MARGIN <= 2 * (x + dx) < 2 * self._grid.width - MARGIN
                and MARGIN <= 2 * (y + dy) < 2 * self._grid.height - MARGIN
            ):
                return
            tx, ty = self._targets[each]
            allowance -= PULL * (dx * (dx + 2 * (x - tx)) + dy * (dy + 2 * (y - ty)))
        stretched = [end.chain for each in cluster for end in self._ends_at[each] if end.far not in cluster]
        if len(stretched) > 1:
            first = int(chance() * len(stretched))
            stretched = stretched[first:] + stretched[:first]

        ports = {end.node: self._ports[end.node] for chain in stretched for end in self._ends[chain]}
        for chain in stretched:
            allowance += self._unplug(chain, ports)
        for each, (x, y) in zip(cluster, before):
            cells[each] = x + dx, y + dy
        hope = math.inf if thorough or chance() < 0.06 else 2.0  # of what the grid may give back
        shapes = []
        for chain in stretched:
            cost, option = self._plug(chain, self.chosen[chain], ports)
            allowance -= cost
            shapes.append((chain, option))
            if allowance + hope < 0:
                break
        for each, cell in zip(cluster, before):
            cells[each] = cell
        if allowance + hope >= 0 and self._try_on_grid(cluster, dx, dy, shapes, allowance):
            for each, value in ports.items():
                self._ports[each] = value
            for chain, option in shapes:
                self.chosen[chain] = option

    def _propose(self, node: int) -> tuple[int, int]:
        """No step, a short one, or one that puts the node straight ahead of a neighbour."""
        chance, ends = self._random.random, self._ends_at[node]
        kind = chance()
        if kind < 0.08:
            return 0, 0
        if kind < 0.72 or not ends:
            dx, dy = STEPS[int(8 * chance())]
            return (dx, dy) if kind < 0.62 else (2 * dx, 2 * dy)
        end = ends[int(len(ends) * chance())]
        option = self.chosen[end.chain]
        port = option.end_port if end is self._ends[end.chain][0] else option.start_port
        port = (port + int(3 * chance()) - 1) % 8
        (x, y), (far_x, far_y), (dx, dy) = self.cells[node], self.cells[end.far], STEPS[port]
        steps = math.ceil(self._rooms[end.chain] / ROOM[port] - 0.2)
        if len(ends) > 1 and chance() < 0.7:
            steps = max(steps, round(((x - far_x) * dx + (y - far_y) * dy) / (dx * dx + dy * dy)))
        return far_x + steps * dx - x, far_y + steps * dy - y

    def _cluster(self, node: int, dx: int, dy: int) -> list[int]:
        """The node, with branches that hang from it and neighbours whose straight chains the step would spoil."""
        chance, cluster = self._random.random, [node]
        grip = (0, 0, 0.55, 0.9)[int(4 * chance())]
        for each in cluster if dx or dy else ():
            for end in self._ends_at[each]:
                if end.far in cluster or len(cluster) >= MAX_CLUSTER:
                    continue
                if end in self._hanging:
                    follows = chance() < 0.8
                elif grip and len((shape := self.chosen[end.chain].shape).steps) == 1:
                    x, y = self.cells[end.far][0] - self.cells[each][0], self.cells[end.far][1] - self.cells[each][1]
                    tight = (shape.steps[0] - 1) * ROOM[shape.directions[0]] < self._rooms[end.chain]
                    follows = (x * dy != y * dx or (tight and x * dx + y * dy > 0)) and chance() < grip
                else:
                    follows = False
                if follows:
                    cluster.append(end.far)
        return cluster

    def _unplug(self, chain: int, ports: dict[int, int]) -> float:
        """Free a chain's two ports, and return what it cost."""
        option, (start, end) = self.chosen[chain], self._ends[chain]
        at_start = ports[start.node] = ports[start.node] | start.free
        at_end = ports[end.node] = ports[end.node] | end.free
        start_costs = start.tables.get(at_start) or start.table(at_start)
        end_costs = end.tables.get(at_end) or end.table(at_end)
        return option.cost + start_costs[option.start_port] + end_costs[option.end_port]

    def _plug(self, chain: int, old: Option | None, ports: dict[int, int] | list[int]) -> tuple[float, Option]:
        """Choose a shape: mostly the cheapest, with a leaning to the old one's ports, and now and then any."""
        start, end = self._ends[chain]
        (x, y), (far_x, far_y) = self.cells[start.node], self.cells[end.node]
        options = self._options[chain][far_x - x, far_y - y]
        at_start, at_end = ports[start.node], ports[end.node]
        start_costs = start.tables.get(at_start) or start.table(at_start)
        end_costs = end.tables.get(at_end) or end.table(at_end)
        whim = self._random.random()
        loyalty = 2.5 if old and whim > 0.45 else 0
        _, old_start, old_end, _ = old or options[0]
        if old and whim < 0.15:
            first = int(len(options) * whim / 0.15)
            options = options[first : first + 3]
        best, least = options[0], math.inf
        for option in options:
            cost, start_port, end_port, _ = option
            if cost - 2 * loyalty >= least:
                break
            cost += start_costs[start_port] + end_costs[end_port]
            cost -= loyalty * ((start_port == old_start) + (end_port == old_end))
            if cost < least:
                best, least = option, cost
        ports[start.node] = at_start ^ (FREE ^ best.start_port) << start.shift
        ports[end.node] = at_end ^ (FREE ^ best.end_port) << end.shift
        return best.cost + start_costs[best.start_port] + end_costs[best.end_port], best

    def _try_on_grid(
        self, cluster: list[int], dx: int, dy: int, shapes: list[tuple[int, Option]], allowance: float
    ) -> bool:
        """Make the move, and undo it unless the crowding grows by less than `allowance`."""
        grid = self._grid
        inner = dict.fromkeys(end.chain for each in cluster for end in self._ends_at[each] if end.far in cluster)
        shapes = shapes + [(chain, self.chosen[chain]) for chain in inner]
        names = {each: self._named[each] for each in cluster if each in self._named}
        lifted = [(name, self._at(each)) for each, name in names.items()]
        lifted += [(self._dot, self._at(each)) for each in cluster]
        lifted += [self._footprint(chain, self.chosen[chain]) for chain, _ in shapes]
        for footprint, at in lifted:
            grid.add(footprint, at, -1)
            allowance += float(grid.cost(footprint, at))
        self._shift(cluster, dx, dy)
        added: list[tuple[Footprint, int]] = []
        if self._put(cluster, shapes, allowance, added):
            return True
        for footprint, at in added:
            grid.add(footprint, at, -1)
        for footprint, at in lifted:
            grid.add(footprint, at, 1)
        self._shift(cluster, -dx, -dy)
        self._named |= names
        return False

    def _put(
        self,
        nodes: Sequence[int],
        shapes: list[tuple[int, Option]],
        allowance: float,
        added: list[tuple[Footprint, int]],
    ) -> bool:
        """Add things to the grid, and to `added`, for as long as the allowance lasts."""
        grid = self._grid
        things = [(self._dot, self._at(node)) for node in nodes] + [self._footprint(*each) for each in shapes]
        for footprint, at in things:
            allowance -= float(grid.cost(footprint, at))
            if allowance < 0:
                return False
            grid.add(footprint, at, 1)
            added.append((footprint, at))
        for node in filter(self._names.__contains__, nodes):
            (choice, places), at = self._names[node], self._at(node)
            costs = grid.cost(choice, at)
            best = costs.argmin()
            allowance -= float(costs[best])
            if allowance < 0:
                return False
            self._named[node] = places[best]
            grid.add(places[best], at, 1)
            added.append((places[best], at))
        return True

    def _shift(self, nodes: list[int], dx: int, dy: int) -> None:
        for node in nodes:
            self.cells[node] = self.cells[node][0] + dx, self.cells[node][1] + dy

    def _at(self, node: int) -> int:
        return self._grid.index(*self.cells[node])

    def _footprint(self, chain: int, option: Option) -> tuple[Footprint, int]:
        nodes, lines = self.chains[chain]
        return self._grid.footprint_of(option.shape, not lines), self._at(nodes[0])

    def _make_ends(self) -> tuple[dict[int, list[End]], list[list[End]]]:
        leaving: dict[int, list[tuple[int, tuple[int, ...]]]] = {node: [] for node in self.nodes}
        for index, chain in enumerate(self.chains):
            for nodes in (chain.nodes, chain.nodes[::-1]):
                leaving[nodes[0]].append((index, nodes))
        at_node: dict[int, list[End]] = {node: [] for node in self.nodes}
        of_chain: list[list[End]] = [[] for _ in self.chains]
        for node, chains in leaving.items():
            factor = BEND_AT_STATION if node in self.skeleton.junctions else 1
            for slot, (index, nodes) in enumerate(chains):
                through = [self.skeleton.turns.get((nodes[1], node, other[1]), 0) for _, other in chains]
                others = [
                    (i, factor * bend_weight(lines) * bool(lines)) for i, lines in enumerate(through) if i != slot
                ]
                end = End(index, node, nodes[-1], slot, others)
                at_node[node].append(end)
                of_chain[index].insert(0 if nodes[0] == self.chains[index].nodes[0] else 1, end)
        return at_node, of_chain

    def _hanging_ends(self) -> set[End]:
        """Those beyond which there is only a tree."""
        hanging: set[End] = set()
        for _ in range(3):
            hanging |= {
                end
                for ends in self._ends
                for end in ends
                if all(other in hanging or other.chain == end.chain for other in self._ends_at[end.far])
            }
        return hanging

    def _name_places(self, station: int) -> tuple[Footprint, list[Footprint]]:
        """Rows of cells beside a station, in any of which its name would fit."""
        text = settings_of(map_names(self.skeleton.railway.topology)[station])[-1]
        width = min(6, max(2, math.ceil(text_width(text) / CELL + 0.1)))
        corners = [(x, y) for y in (1, -1, 0) for x in (1, -width)] + [(-(width // 2), y) for y in (1, -1)]
        corners += [(x, y) for y in (1, -1) for x in (2, -width - 1)]
        places = [self._grid.footprint([(x + i, y, Plane.NAME) for i in range(width)]) for x, y in corners]
        return self._grid.choice_of(places), places
