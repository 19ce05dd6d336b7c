"""A beam as a table, a sentence and a download."""

import json

import pandas as pd

from tubeulator.route import Route
from tubeulator.route_words import lines_ridden


def beam_table(routes: list[Route], references: list[Route], other: list[Route]) -> pd.DataFrame:
    wanted = {route.itinerary.stations for route in references}
    other_rank = {route.itinerary.stations: rank for rank, route in enumerate(other, 1)}
    rows = [
        {
            "rank": rank,
            "probability": route.probability,
            "minutes": route.minutes,
            "minutes_lost": round(route.minutes - references[0].minutes, 2),
            "changes": route.changes,
            "reference": route.itinerary.stations in wanted,
            "rank_in_other_beam": other_rank.get(route.itinerary.stations),
            "lines": lines_ridden(route),
            "stations": " › ".join(station.name for station in route.stations),
        }
        for rank, route in enumerate(routes, 1)
    ]
    return pd.DataFrame(rows).astype({"probability": float, "rank_in_other_beam": "Int64"})


def agreement(names: tuple[str, str], left: Route, right: Route) -> str:
    """One sentence on the two first choices."""
    ours, theirs, name = left.itinerary.stations, right.itinerary.stations, left.topology.name
    if ours == theirs:
        return f"{names[0]} and {names[1]} agree: {lines_ridden(left)}, {left.minutes:.1f} minutes."
    fork = next(i for i, (a, b) in enumerate(zip(ours, theirs)) if a != b)
    return (
        f"They part at {name(ours[fork - 1])}: {names[0]} goes on to {name(ours[fork])} ({left.minutes:.1f} minutes "
        f"in all), and {names[1]} to {name(theirs[fork])} ({right.minutes:.1f})."
    )


def beam_json(routes: list[Route]) -> str:
    return json.dumps([route.to_dict() for route in routes], indent=1)


def beam_geojson(routes: list[Route]) -> str:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "LineString", "coordinates": [[s.lon, s.lat] for s in route.stations]},
            "properties": {
                "rank": rank,
                "probability": route.probability,
                "minutes": route.minutes,
                "changes": route.changes,
                "lines": lines_ridden(route),
                "stations": [station.name for station in route.stations],
            },
        }
        for rank, route in enumerate(routes, 1)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})
