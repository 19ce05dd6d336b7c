"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from tubeulator.search.options import KEYWORDS, NUMBER_TYPES, option_help

model_option = click.option(
    "--model",
    default="hybrid",
    show_default=True,
    help="The model: its name, NAME@ROUTES for a snapshot from training, a checkpoint folder, or exact for the "
    "exact router.",
)
network_option = click.option(
    "--network",
    default="london",
    show_default=True,
    help="The network: london, london-rail (no National Rail), toy, a scheme such as crossrail-2, or a file.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
network_out_option = click.option(
    "--out", type=Path, metavar="FILE", help="The network file to write. Default: a file in the user folder."
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="The number of processor threads to use.",
)


routes_option = click.option(
    "--routes", type=Path, metavar="FILE", help="A file of observed routes, with the columns stations and count."
)
encoding_option = click.option("--encoding", help="The file's text encoding, if it is not Unicode.")

_DECODING_OPTIONS = [
    *(
        click.option(f"--{name.replace('_', '-')}", type=kind, help=option_help(name))
        for name, schema in KEYWORDS.items()
        if (kind := click.Choice(schema["enum"]) if "enum" in schema else NUMBER_TYPES.get(schema.get("type", "")))
    ),
    click.option("--by-minutes", is_flag=True, default=None, help=option_help("by_minutes")),
    click.option("--mask/--no-mask", default=None, help=option_help("mask")),
    click.option("--without", multiple=True, metavar="PART", help="Switch off a part of the model, such as attention."),
    click.option(
        "--untold",
        is_flag=True,
        help="Do not give the model the disruptions as an input. It then sees only the mask, which still blocks "
        "closed track.",
    ),
]
_DISRUPTIONS: dict[str, dict[str, Any]] = {
    "avoid": {"metavar": "STATION", "help": "Never pass this station."},
    "close": {
        "nargs": 2,
        "metavar": "A B",
        "help": ("Close the section of track between these neighbouring stations, to every line."),
    },
    "suspend": {"metavar": "LINE", "help": "Suspend a whole line."},
    "suspend-between": {"nargs": 3, "metavar": "LINE A B", "help": "Suspend a line between these two stations."},
    "shut": {"metavar": "STATION", "help": "Shut a station. Trains run through it without stopping."},
    "delay": {
        "type": (str, float),
        "metavar": "LINE FACTOR",
        "help": ("Multiply the minutes on board this line by a factor from 1 to 5."),
    },
    "disruptions": {"metavar": "WORDS", "help": 'Any disruptions in words, as in "Victoria suspended; Bank shut".'},
}
_DISRUPTION_OPTIONS = [click.option(f"--{name}", multiple=True, **how) for name, how in _DISRUPTIONS.items()]
_IN_BASELINE: dict[str, dict[str, Any]] = {
    name: how | {"help": f"Like --{name}, but for the baseline, which is the day to compare with."}
    for name, how in _DISRUPTIONS.items()
}
_BASELINE_OPTIONS = [click.option(f"--baseline-{name}", multiple=True, **how) for name, how in _IN_BASELINE.items()]
_via_option = click.option("--via", multiple=True, metavar="STATION", help="Go via this station.")


def _all_of(options: list[Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


disruption_options = _all_of(_DISRUPTION_OPTIONS)
baseline_options = _all_of(_BASELINE_OPTIONS)
search_options = _all_of([*_DECODING_OPTIONS, _via_option, *_DISRUPTION_OPTIONS])


def search_arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given about how to search, as the library takes them."""
    given = {name: flags[name] for name in KEYWORDS if flags.get(name) is not None}
    return given | ({"told": False} if flags["untold"] else {})


def journey_arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """The waypoint and disruption flags, as the library takes them."""
    return {"via": flags["via"], **disruption_arguments(flags)}


def disruption_arguments(flags: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    avoid, closed, whole, part, shut, delayed, words = (flags[prefix + n.replace("-", "_")] for n in _DISRUPTIONS)
    named = {"avoid": avoid, "closed": closed, "suspended": whole + part, "shut": shut, "delayed": delayed}
    return {name: given for name, given in (named | {"disruptions": words}).items() if given}


def use_threads(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
