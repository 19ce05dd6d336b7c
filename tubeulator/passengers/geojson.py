"""A table of flows as GeoJSON: a feature for each row, with every column as a property."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tubeulator.errors import ConfigError
from tubeulator.passengers.flow_tables import FlowTables

SIGNATURE = b'{"type": "FeatureCollection", "generator": "Tubeulator"'


def flows_geojson(tables: FlowTables, table: pd.DataFrame, title: str, notes: Sequence[str]) -> bytes:
    """A station is a point, a hop or a pair is the straight line between its ends, and a line is all of its hops."""
    rows = table.astype(object).where(table.notna() & ~table.isin([np.inf, -np.inf]), None).to_dict("records")
    features = [
        {"type": "Feature", "geometry": geometry, "properties": row}
        for row, geometry in zip(rows, _geometries(tables, table, _points(tables)), strict=True)
    ]
    document = {"type": "FeatureCollection", "generator": "Tubeulator", "name": title, "notes": list(notes)}
    return json.dumps(document | {"features": features}, ensure_ascii=False).encode()


def _points(tables: FlowTables) -> dict[str, list[float]]:
    """Longitude and latitude by id. A place of several stations is at their middle."""
    points = {}
    for side, ids in tables.comparison.sides:
        stations = side.topology.stations
        for place in (*side.demand.places, *zip(range(len(stations)))):
            middle = np.mean([(stations[each].lon, stations[each].lat) for each in place], axis=0)
            points[ids.of_place(place)] = middle.round(7).tolist()
    return points


def _geometries(tables: FlowTables, table: pd.DataFrame, points: Mapping[str, list[float]]) -> list[dict[str, Any]]:
    def joining(rows: pd.DataFrame) -> list[list[list[float]]]:
        return [[points[start], points[end]] for start, end in zip(rows["from"], rows["to"])]

    if {"from", "to"} <= {*table}:
        return [{"type": "LineString", "coordinates": ends} for ends in joining(table)]
    if "line" in table:
        hops = (joining(tables.hops[tables.hops["line"] == line]) for line in table["line"])
        both_ways = ({tuple(sorted(map(tuple, ends))) for ends in each} for each in hops)
        return [{"type": "MultiLineString", "coordinates": sorted(each)} for each in both_ways]
    if "id" in table:
        return [{"type": "Point", "coordinates": points[station]} for station in table["id"]]
    raise ConfigError("To be saved as GeoJSON, a table needs `from` and `to`, a `line`, or a station's `id`.")
