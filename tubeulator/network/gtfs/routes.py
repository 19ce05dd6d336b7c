"""The routes of the chosen types."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tubeulator.errors import RouteTypeError
from tubeulator.network.gtfs.options import URBAN_RAIL, describe_route_types
from tubeulator.network.gtfs.report import ImportReport
from tubeulator.network.gtfs.tables import Feed
from tubeulator.network.gtfs.values import one_line, whole_numbers
from tubeulator.text.wording import counted


@dataclass(frozen=True)
class FeedRoute:
    id: str
    name: str
    long_name: str
    short_name: str
    agency: str
    type: int
    colour: str | None


def read_routes(
    feed: Feed, types: Collection[int] | None, report: ImportReport
) -> tuple[dict[str, FeedRoute], set[str]]:
    """The chosen routes by id, and the ids of all routes."""
    table = feed.table("routes.txt", may_be_empty=False).keyed_by("route_id")
    route_types = whole_numbers(table, "route_type")
    chosen = np.isin(route_types, list(URBAN_RAIL if types is None else types))
    others = describe_route_types(set(route_types[~chosen].tolist()))
    if not chosen.any():
        lacks = "rail routes" if types is None else "routes of the chosen types"
        raise RouteTypeError(
            f"This feed has no {lacks}: the route_type column of routes.txt holds only {others}. "
            f"Choose from those with --route-types, such as --route-types {route_types.min()}.",
            sorted(set(route_types.tolist())),
        )
    if others:
        report.dropped.append(
            f"Dropped {counted(int((~chosen).sum()), 'route')} of type {others}; --route-types chooses other types."
        )

    agency_table = feed.table("agency.txt")
    agencies = dict(sorted(zip(agency_table["agency_id"], map(one_line, agency_table["agency_name"]))))
    only_agency = next(iter(agencies.values())) if len(agencies) == 1 else ""
    routes = {
        row["route_id"]: FeedRoute(
            id=row["route_id"],
            name=_name(one_line(row["route_short_name"]), one_line(row["route_long_name"])) or row["route_id"],
            short_name=one_line(row["route_short_name"]),
            long_name=one_line(row["route_long_name"]),
            agency=agencies.get(row["agency_id"], only_agency),
            type=int(route_type),
            colour=_colour(row["route_color"]),
        )
        for row, route_type in zip(table.rows[chosen].to_dict("records"), route_types[chosen])
    }
    return dict(sorted(routes.items())), set(table["route_id"])


def _colour(text: str) -> str | None:
    # A spreadsheet takes 009933 for a number and saves 9933.
    digits = text.zfill(6) if text.isdigit() else text.removeprefix("#")
    return (
        f"#{digits.upper()}" if re.fullmatch(r"(?!F{6})[0-9A-F]{6}", digits.upper()) else None
    )  # white is the default


def _name(short: str, long: str) -> str:
    """The short name, unless it only abbreviates a long one of one word, as B does Blue Line."""
    word = re.fullmatch(r"([^\W\d]{3,12})(?: [Ll]ine)?", long)
    abbreviates = word and short.isalpha() and len(short) <= 3 and word[1][0].casefold() == short[0].casefold()
    return word[1] if word and abbreviates else short or long
