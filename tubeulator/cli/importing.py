"""`import-gtfs` and `import-tfl`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tubeulator.cli.options import network_out_option
from tubeulator.text.progress_display import progress

if TYPE_CHECKING:
    from tubeulator.network.schema import Network


@click.command("import-gtfs")
@click.argument("feed", type=Path)
@network_out_option
@click.option("--route-types", help="The GTFS route types to keep, such as bus or 0,1,400-499. Default: urban rail.")
@click.option("--day", metavar="YYYY-MM-DD", help="The service day. Default: an ordinary weekday of the feed.")
@click.option(
    "--hours",
    metavar="FROM-TO",
    help="Keep only the trips that set off in these hours, or give all. Default: 07:00-21:00.",
)
@click.option(
    "--walk-metres", type=float, help="Add a walk between stations that are within this many metres. Default: 350."
)
@click.option("--encoding", help="The feed's text encoding, if it is not Unicode.")
@click.option("--name", help="The network's name. Default: the feed's.")
@click.option(
    "--capacity",
    type=(str, int, int),
    multiple=True,
    metavar="LINE SEATS STANDING",
    help="The seats and standing places of one train on this line, or on every line if LINE is all. May be repeated.",
)
def import_gtfs(
    feed: Path,
    out: Path | None,
    route_types: str | None,
    day: str | None,
    hours: str | None,
    walk_metres: float | None,
    encoding: str | None,
    name: str | None,
    capacity: tuple[tuple[str, int, int], ...],
) -> None:
    """Turn any city's GTFS feed into a network."""
    from tubeulator.network import gtfs
    from tubeulator.network.building import with_capacity
    from tubeulator.network.files import check_network_output

    check_network_output(out)
    options = gtfs.GtfsOptions.as_typed(route_types, day, walk_metres, name, encoding, hours)
    with progress(f"Importing {feed}"):
        network, report = gtfs.import_gtfs(feed, options)
    for line, seats, standing in capacity:
        for each in [each.id for each in network.lines] if line.lower() == "all" else [line]:
            network = network.model_copy(update={"lines": with_capacity(network.lines, each, seats, standing)})
    print("\n".join(report.lines()))
    _save(network, out)


@click.command("import-tfl")
@click.argument("folder", type=Path)
@network_out_option
@click.option(
    "--all-rail", is_flag=True, help="Add the DLR, the Elizabeth line and the Overground, but no National Rail."
)
def import_tfl(folder: Path, out: Path | None, all_rail: bool) -> None:
    """Build a London network from TfL's data."""
    from tubeulator.network import tfl
    from tubeulator.network.files import check_network_output

    check_network_output(out)
    with progress(f"Importing {folder}"):
        network = tfl.import_tfl(folder, all_rail)
    _save(network, out)


def _save(network: "Network", out: Path | None) -> None:
    from tubeulator.network.files import save_imported

    print(f"Wrote {save_imported(network, out)}: {len(network.stations)} stations, {len(network.lines)} lines.")
