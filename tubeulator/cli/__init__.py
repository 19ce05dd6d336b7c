"""The command line. Each command imports what it needs, so that `--help` and the importers skip torch."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tubeulator.errors import TubeulatorError

if TYPE_CHECKING:
    from tubeulator.network.schema import Network
    from tubeulator.routing.automaton import Automaton

model_option = click.option(
    "--model", default="hybrid", show_default=True, help="A name, a checkpoint folder, or exact."
)
network_option = click.option("--network", default="london", show_default=True, help="london-rail, or a network file.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
network_out_option = click.option("--out", type=Path, metavar="FILE", help="Default: a file in the user folder.")
threads_option = click.option(
    "--threads", type=click.IntRange(1, 256), default=1, show_default=True, help="Processor threads."
)


@click.group()
def cli() -> None:
    """See how neural networks find routes on the London Underground."""


@cli.command()
@click.argument("origin", metavar="FROM")
@click.argument("destination", metavar="TO")
@model_option
@click.option("--beam", type=int, help="Beam width, 1 to 200. Default: 20, or 5 for the leg models.")
@click.option("--via", multiple=True, metavar="STATION", help="Go via this station. May be repeated.")
@click.option("--avoid", multiple=True, metavar="STATION", help="Never pass this station. May be repeated.")
@click.option("--close", multiple=True, nargs=2, metavar="A B", help="Close this section both ways. May be repeated.")
@click.option("--by-minutes", is_flag=True, help="List the fastest first, not the most probable.")
@network_option
@json_option
def route(
    origin: str,
    destination: str,
    model: str,
    beam: int | None,
    via: tuple[str, ...],
    avoid: tuple[str, ...],
    close: tuple[tuple[str, str], ...],
    by_minutes: bool,
    network: str,
    as_json: bool,
) -> None:
    """Find routes between two stations."""
    from tubeulator.cli.terminal import route_lines
    from tubeulator.router import Router

    router = Router.load(model, network)
    journey = router.journey(origin, destination, via, avoid, close)
    routes = router.search(journey, beam).routes
    if by_minutes:
        routes.sort(key=lambda found: found.minutes)
    print(
        json.dumps([found.to_dict() for found in routes])
        if as_json
        else "\n".join(route_lines(router, journey, routes))
    )


@cli.command()
@click.option("--model", help="gru (default), hybrid, transformer, change or line.")
@click.option("--profile", help="quick, standard (default), published-dev or published-full.")
@network_option
@click.option("--out", type=Path, metavar="DIR", help="The checkpoint folder. Default: a new one in the user folder.")
@click.option("--resume", is_flag=True, help="Continue an interrupted run.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a setting. May be repeated.")
@threads_option
def train(
    model: str | None,
    profile: str | None,
    network: str,
    out: Path | None,
    resume: bool,
    settings: tuple[str, ...],
    threads: int,
) -> None:
    """Train a model, and evaluate it on the test split."""
    from tubeulator.cli.terminal import evaluation_lines
    from tubeulator.store.catalogue import default_folder
    from tubeulator.store.manifest import MANIFEST, read_manifest
    from tubeulator.training.profiles import make_config, parse_settings

    automaton, overrides = _automaton(network), parse_settings(settings)
    folder = out or default_folder(automaton.topology, f"{model or 'gru'}-{profile or 'standard'}", resume)
    if resume and (folder / MANIFEST).is_file():  # what is left unsaid stays as the run had it
        before = read_manifest(folder)
        model, profile = model or before.config.decoder, profile or before.profile
        if (model, profile) == (before.config.decoder, before.profile):
            overrides = before.config.model_dump() | overrides
    config = make_config(model or "gru", profile or "standard", overrides)

    _use_threads(threads)
    from tubeulator.training.run import train as run

    with _progress() as report:
        manifest = run(automaton, config, profile or "standard", folder, resume, report)
    print(f"Saved epoch {manifest.saved_epoch} of {config.epochs} in {folder}")
    print("\n".join(evaluation_lines(manifest.model_dump()["evaluation"])))


@cli.command()
@model_option
@network_option
@click.option("--limit", type=click.IntRange(min=1), metavar="PAIRS", help="Use only this many test pairs.")
@json_option
@threads_option
def evaluate(model: str, network: str, limit: int | None, as_json: bool, threads: int) -> None:
    """Measure a model on the test split, and on the detour test."""
    from tubeulator.cli.terminal import evaluation_lines
    from tubeulator.evaluation.judging import evaluate_exact
    from tubeulator.evaluation.split import Splits
    from tubeulator.router import Router

    router = Router.load(model, network)
    with _progress() as report:
        report(None, "Evaluating")
        test = Splits(router.automaton).test.take(slice(limit))
        if router.policy is None or router.manifest is None:
            summary = evaluate_exact(router.automaton, test)
        else:
            from tubeulator.evaluation.measure import evaluate as measure

            _use_threads(threads)
            summary, _ = measure(router.policy, router.manifest.config, test)
    print(json.dumps(summary) if as_json else "\n".join(evaluation_lines(summary)))


@cli.command("import-gtfs")
@click.argument("feed", type=Path)
@network_out_option
@click.option("--route-types", help="Such as bus, or 0,1,400-499. Default: urban rail.")
@click.option("--day", metavar="YYYY-MM-DD", help="The service day. Default: an ordinary weekday of the feed.")
@click.option("--walk-metres", type=float, help="Join stations this close by a walk. Default: 350.")
@click.option("--encoding", help="The feed's text encoding, if it is not Unicode.")
@click.option("--name", help="The network's name. Default: the feed's.")
def import_gtfs(
    feed: Path,
    out: Path | None,
    route_types: str | None,
    day: str | None,
    walk_metres: float | None,
    encoding: str | None,
    name: str | None,
) -> None:
    """Turn any city's GTFS feed into a network."""
    from tubeulator.network import gtfs

    options = gtfs.GtfsOptions(
        route_types=None if route_types is None else gtfs.parse_route_types(route_types),
        day=None if day is None else gtfs.parse_day(day),
        walk_metres=gtfs.DEFAULT_WALK_METRES if walk_metres is None else walk_metres,
        name=name,
        encoding=encoding,
    )
    network, report = gtfs.import_gtfs(feed, options)
    print("\n".join(report.lines()))
    _save(network, out, feed)


@cli.command("import-tfl")
@click.argument("folder", type=Path)
@network_out_option
@click.option("--all-rail", is_flag=True, help="Add the DLR, the Elizabeth line and the Overground.")
def import_tfl(folder: Path, out: Path | None, all_rail: bool) -> None:
    """Build a London network from TfL's data."""
    from tubeulator.network import tfl

    _save(tfl.import_tfl(folder, all_rail), out, folder)


@cli.command()
@click.argument("name", metavar="NAME|all")
@network_option
@click.option("--out", type=Path, metavar="DIR", help="The folder for results. Default: in the user folder.")
@threads_option
def experiment(name: str, network: str, out: Path | None, threads: int) -> None:
    """Rerun one of the method's experiments."""
    from tubeulator.evaluation.split import Splits
    from tubeulator.experiments.declared import chosen_experiments
    from tubeulator.experiments.results import save_result, user_results
    from tubeulator.experiments.verdicts import judge_claim

    experiments, automaton = chosen_experiments(name), _automaton(network)
    _use_threads(threads)
    from tubeulator.experiments.runner import Runner

    runner = Runner(Splits(automaton))
    for declared in experiments:
        with _progress() as report:
            result = runner.run(declared, report)
        path = save_result(result, out or user_results() / automaton.topology.fingerprint)
        print(f"{declared.question} (saved in {path})")
        for claim in declared.claims:
            verdict = judge_claim(claim, result)
            print(f"  {claim.text}: {verdict.word.lower()}; {verdict.evidence}", flush=True)


@cli.command("app")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@click.option("--host", help="The address to listen on. Default: localhost.")
@click.option("--headless", is_flag=True, help="Do not open a browser.")
def serve(port: int | None, host: str | None, headless: bool) -> None:
    """Open the explorer in a browser."""
    from tubeulator.paths import ASSETS

    # Streamlit finds the theme and the privacy settings in `.streamlit`, beside the script.
    command = [sys.executable, "-m", "streamlit", "run", str(ASSETS / "app.py")]
    command += [f"--server.port={port}"] * bool(port) + [f"--server.address={host}"] * bool(host)
    os.execv(sys.executable, command + ["--server.headless=true"] * headless)


def _automaton(network: str) -> "Automaton":
    from tubeulator.network.files import load_network
    from tubeulator.network.topology import Topology
    from tubeulator.routing.automaton import Automaton

    return Automaton(Topology(load_network(network)))


def _save(network: "Network", out: Path | None, source: Path) -> None:
    from tubeulator.network.files import save_network, save_user_network

    if out is None:
        out = save_user_network(network)
    elif out.resolve() == source.resolve():
        raise TubeulatorError(f"--out would overwrite {source}, which is being imported. Choose another file.")
    else:
        save_network(network, out)
    print(f"Wrote {out}: {len(network.stations)} stations, {len(network.lines)} lines.")


def _use_threads(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[Any, str], None]]:
    """A bar on a terminal. In a log, a line whenever the activity changes."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def report(share: float | None, text: str) -> None:
            if not console.is_terminal and share is not None and text != bar.tasks[0].description:
                print(text, file=sys.stderr, flush=True)
            bar.update(task, description=text, completed=share, total=None if share is None else 1)

        yield report


def main() -> None:
    try:
        cli(prog_name="tubeulator")
    except TubeulatorError as error:
        sys.exit(str(error))
