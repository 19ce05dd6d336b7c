"""Turning a GTFS feed into a network (docs/gtfs-rules.md)."""

from tubeulator.network.gtfs.importer import import_gtfs
from tubeulator.network.gtfs.options import DEFAULT_WALK_METRES, GtfsOptions, parse_day, parse_hours, parse_route_types
from tubeulator.network.gtfs.report import ImportReport

__all__ = [
    "DEFAULT_WALK_METRES",
    "GtfsOptions",
    "ImportReport",
    "import_gtfs",
    "parse_day",
    "parse_hours",
    "parse_route_types",
]
