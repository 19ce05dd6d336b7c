"""A user's routes: reading their table, splitting them by pair, and keeping them beside a run."""

import gzip
import hashlib
import io
from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tubeulator.errors import CheckpointError, ConfigError, JourneyError, TubeulatorError
from tubeulator.files.headings import Columns
from tubeulator.files.other_columns import check_usual, says_nothing, summed
from tubeulator.files.second_tables import check_parts, repeated_headers
from tubeulator.files.spreadsheets import Grid, Source
from tubeulator.files.tables import Reading, Table, blank_words, is_total, no_header, read_source, source_words
from tubeulator.models.checkpoints.manifest import Manifest, RoutesStamp, read_content
from tubeulator.models.config import TrainConfig
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.disruption_text import COLUMN, disruptions_text
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey
from tubeulator.routing.pricing import require_rideable
from tubeulator.routing.requests import RequestReader
from tubeulator.routing.split import PARTS, split_rows
from tubeulator.text.wording import JOINER, amount_text, counted, joined_stations
from tubeulator.training.examples import RouteSet, Stations

FAULTS_SHOWN = 10
# A checkpoint that is trained further on a few disrupted routes must not forget all the others.
GENTLE_RATE, PASSES_AN_EPOCH = 5e-4, 8
_COLUMNS = {"stations": ["route", "path", "stops"]}
_OUTCOMES = {"stations": ["fastest route"]}
_OPTIONAL = {COLUMN: ["disruption"]}
_RESULTS = ("minutes", "changes", "probability")  # of `route-many`, which count no journeys
_ADVICE = (
    "Its detour would be mistaken for a usual route. Give a disruption in words, in a column called disruptions, and "
    "remove the rows that have a waypoint."
)


def read_routes(source: Source, automaton: Automaton, encoding: str | None = None) -> RouteSet:
    """Rows with the same stations and disruptions add up. Any that cannot be ridden raise one error."""
    routes, reading = read_source(source, "routes", encoding, _COLUMNS, lambda grid: _read(grid, automaton), _as_route)
    reading.announce()
    return routes


def routes_table(routes: RouteSet, topology: Topology) -> pd.DataFrame:
    """As `read_routes` takes it, by id."""
    ids = [station.id for station in topology.stations]
    stations = [joined_stations(ids[station] for station in route) for route in routes.stations()]
    table = pd.DataFrame({"stations": stations, "count": routes.weights})
    if routes.disruptions:
        table[COLUMN] = [disruptions_text(topology, routes.disruptions[pair]) for pair in routes.pair_of]
    return table


def _read(grid: Grid, automaton: Automaton) -> tuple[RouteSet, Reading]:
    reader = RequestReader(automaton.topology)
    table, needed, not_counts = _table_of(grid)
    text, headers = table.text(table.columns["stations"]), repeated_headers(table, needed, _as_route)
    kept = ~(text.index.isin(headers) | text.isin([cell for cell in text.unique() if is_total(cell, _as_route)]))
    words = table.text(table.columns[COLUMN]) if COLUMN in table.columns else pd.Series("", text.index)
    words = words.mask(words.isin([*filter(says_nothing, words.unique())]), "")
    check_usual(grid.source, table.others()[kept], _ADVICE)
    column = table.amount_column("count", not_counts)
    keys, others = pd.DataFrame({"stations": text, COLUMN: words})[kept], table.others(column)[kept]
    others = others.iloc[:, :0] if needed is _OUTCOMES else others  # they describe the model's own route
    counts = table.amounts(column, kept)
    check_parts(grid, keys, others, headers)
    added = summed(grid.source, keys, counts, others)
    totals: dict[tuple[Disruptions, Stations], float] = defaultdict(float)
    faults, empty, blank = [], [], []
    cells = table.rows[table.columns["stations"]][kept][added.kept]
    for (row, cell), said, count in zip(cells.items(), keys[COLUMN][added.kept], counts[added.kept]):
        try:
            if len(stations := reader.route(cell)) < 2:
                empty.append(row)
            elif np.isnan(count):
                blank.append(row)
            elif count:
                if (key := (reader.in_words(said) if said else (), stations)) not in totals:
                    _check(automaton.under(key[0]), stations)
                totals[key] += count
        except TubeulatorError as error:
            faults.append(f"{grid.source}, row {row}: {error}")
    if faults:
        more = [f"And {counted(len(faults) - FAULTS_SHOWN, 'more row')}."] if len(faults) > FAULTS_SHOWN else []
        raise JourneyError("\n".join([*faults[:FAULTS_SHOWN], *more]))
    if not totals:
        raise JourneyError(f"{grid.source} holds no route with a count above 0. Write each as: Angel > Old Street")

    (_, largest), most = max(totals.items(), key=itemgetter(1))
    ends = " → ".join(map(automaton.topology.name, (largest[0], largest[-1])))
    summary = (
        f"{source_words(grid)}: {table.column_words('journeys', column)}.{added.words} "
        f"It has {counted(len(totals), 'route')} and "
        f"{amount_text(sum(totals.values()))} journeys. The largest is {ends}, with {amount_text(most)}."
    )
    left_out = f"Left out {counted(len(empty), 'row')} of {grid.source} with fewer than two stations"
    remarks = [f"{left_out}, the first at row {row}." for row in empty[:1]]
    remarks += [*blank_words(grid.source, "row", blank), *added.remarks]
    return RouteSet.of_disrupted_counts(totals), Reading(summary, tuple(remarks))


def _table_of(grid: Grid) -> tuple[Table, Columns, Collection[int]]:
    """With the names of its column of routes, and the columns that are known to count no journeys."""
    table = Table.find(grid, _COLUMNS, _as_route, _OPTIONAL)
    if table is None or "fastest_route" in table.headings.values():
        # In a table of `outcomes`, `route` is the model's own, and the right one stands beside it.
        if table := Table.find(grid, _OUTCOMES, _as_route, _OPTIONAL):
            return table, _OUTCOMES, table.headings
        raise no_header(grid, ["stations", "count"], _as_route)
    results = [column for column, heading in table.headings.items() if heading.removeprefix("route_") in _RESULTS]
    # What `route-many` writes keeps the user's own columns, which were never taken for counts.
    return table, _COLUMNS, table.headings if len(results) >= len(_RESULTS) else results


def _as_route(text: str) -> str:
    return text if JOINER in text or text.startswith(("[", "(")) else ""


def _check(automaton: Automaton, stations: Stations) -> None:
    name = automaton.topology.name
    Journey(stations[0], -1, disruptions=automaton.conditions.disruptions).check(automaton.topology)
    for step, (start, end) in enumerate(pairwise(stations), 1):
        if end in stations[:step]:
            raise JourneyError(f"{name(start)} to {name(end)} passes {name(end)} a second time, which no model does.")
    if not ((frontier := automaton.follow(stations)) and automaton.best_ending(frontier)):
        require_rideable(automaton, stations)


def for_disrupted_routes(config: TrainConfig, routes: RouteSet, from_init: bool, given: Collection[str]) -> TrainConfig:
    """A run's settings once its routes are known to have disruptions. Those that were `given` stay."""
    can_read = (
        config.reads_disruptions if from_init or "reads_disruptions" in given else config.abilities.reads_disruptions
    )
    if not (can_read and config.steps_by_stations):
        raise ConfigError(
            f"These routes have disruptions, and this {config.decoder} model does not read any, so it would learn "
            "their detours as usual routes. Train one that does, such as gru or hybrid, or remove those rows."
        )
    changes: dict[str, object] = {"reads_disruptions": True}
    if from_init:
        routes_an_epoch = min(config.epoch_routes or len(routes.weights), PASSES_AN_EPOCH * len(routes.weights))
        gentle = {"epoch_routes": routes_an_epoch, "learning_rate": min(config.learning_rate, GENTLE_RATE)}
        changes |= {name: value for name, value in gentle.items() if name not in given}
    return config.model_copy(update=changes)


class CountedRoutes(NamedTuple):
    train: RouteSet
    validation: RouteSet
    test: RouteSet
    stamp: RoutesStamp
    content: bytes

    @classmethod
    def of(cls, routes: RouteSet, topology: Topology) -> Self:
        rows = split_rows(topology, routes.pairs)
        if not all(map(len, rows.values())):
            raise ConfigError(
                f"These routes join too few pairs of stations ({len(routes)}). Whole pairs are held out, with both "
                "directions together, and that must leave some to train on, to validate on and to test on. A table of "
                '`outcomes` must come from split="train".'
            )
        text = routes_table(routes, topology).to_csv(index=False, lineterminator="\n").encode()
        digest = hashlib.sha256(text).hexdigest()[:16]
        stamp = RoutesStamp(digest=digest, pairs=len(routes), journeys=float(routes.weights.sum()))
        train, validation, test = (routes.take(rows[part]) for part in PARTS)
        return cls(train, validation, test, stamp, gzip.compress(text, compresslevel=1, mtime=0))


def routes_of_run(
    folder: Path, manifest: Manifest | None, given: RouteSet | None, automaton: Automaton
) -> CountedRoutes | None:
    """Those `given`, or a resumed run's own copy."""
    if given is None and manifest and manifest.routes:
        copy = io.BytesIO(read_content(folder, manifest, "routes"))
        table = pd.read_csv(copy, compression="gzip", dtype=str)
        given = read_routes(table.assign(count=table["count"].map(float)), automaton)  # to the last digit
    routes = None if given is None else CountedRoutes.of(given, automaton.topology)
    if manifest and manifest.routes != (routes and routes.stamp):
        before = "other routes" if manifest.routes else "no file of routes"
        raise CheckpointError(
            f"{folder} was started with {before}. Resume it without --routes, or choose another --out."
        )
    return routes
