"""A user's routes as a run's teacher: split by pair, and kept beside the run so that it can resume."""

import gzip
import hashlib
import io
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from tubeulator.errors import CheckpointError, ConfigError
from tubeulator.evaluation.split import PARTS, split_rows
from tubeulator.network.topology import Topology
from tubeulator.routing.automaton import Automaton
from tubeulator.store.manifest import Manifest, RoutesStamp, read_content
from tubeulator.teaching.route_files import read_routes, routes_table
from tubeulator.teaching.route_sets import RouteSet


class CountedRoutes(NamedTuple):
    train: RouteSet
    validation: RouteSet
    test: RouteSet
    stamp: RoutesStamp
    content: bytes

    @classmethod
    def of(cls, routes: RouteSet, topology: Topology) -> Self:
        rows = split_rows(topology.size, routes.pairs)
        if not all(map(len, rows.values())):
            raise ConfigError(
                f"These routes join too few pairs of stations ({len(routes)}). Whole pairs are held out, with both "
                "directions together, and that must leave some to train on, to validate on and to test on."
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
