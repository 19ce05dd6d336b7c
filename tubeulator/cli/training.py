"""`train` and `experiment`."""

from pathlib import Path
from typing import Any

import click

from tubeulator.cli.options import encoding_option, network_option, routes_option, threads_option, use_threads
from tubeulator.text.progress_display import progress

settings_option = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a setting. May be repeated."
)


@click.command()
@click.option(
    "--model", help="The decoder to train: gru (default), hybrid, transformer, change, line, navigator, or a plugin's."
)
@click.option("--profile", help="The training recipe: quick, standard (default), published-dev or published-full.")
@network_option
@click.option("--out", type=Path, metavar="DIR", help="The checkpoint folder. Default: a new one in the user folder.")
@click.option(
    "--init", metavar="MODEL", help="Fine-tune this checkpoint. The default profile is then the one called taught."
)
@click.option(
    "--cost",
    "costs",
    multiple=True,
    metavar="change=MINUTES|LINE=FACTOR",
    help="Train by reinforcement learning to minimise this cost: change=10 adds 10 minutes a change, and "
    "Central=1.5 multiplies that line's minutes. May be repeated.",
)
@click.option("--resume", is_flag=True, help="Continue an interrupted run.")
@settings_option
@routes_option
@encoding_option
@threads_option
def train(
    model: str | None,
    profile: str | None,
    network: str,
    out: Path | None,
    init: str | None,
    costs: tuple[str, ...],
    resume: bool,
    settings: tuple[str, ...],
    routes: Path | None,
    encoding: str | None,
    threads: int,
) -> None:
    """Train a model, and evaluate it on the test split."""
    from tubeulator.cli.figures import training_lines
    from tubeulator.library import training
    from tubeulator.models.registry import decoder_spec
    from tubeulator.routing.own_cost import parse_cost
    from tubeulator.training.planning import DEFAULT_PROFILE
    from tubeulator.training.profiles import parse_settings, setting_name

    changed = parse_settings(settings)
    if costs:
        changed[setting_name("cost", decoder_spec(model or ""))] = parse_cost(costs)
    profile = profile or (None if init or (resume and out) else DEFAULT_PROFILE)
    with progress("Preparing to train") as report:
        use_threads(threads)
        router = training.train(
            model,
            network,
            profile,
            out,
            routes,
            init=init,
            resume=resume,
            encoding=encoding,
            progress=report,
            **changed,
        )
    print("\n".join(training_lines(router)))


@click.command()
@click.argument("name", metavar="NAME|FILE.toml|all")
@click.option("--arm", multiple=True, help="Run only this arm, and keep the stored results of the rest.")
@click.option("--seeds", type=int, help="The number of runs of each arm, each with its own seed.")
@settings_option
@click.option("--afresh", is_flag=True, help="Train again even where a finished run was kept.")
@click.option("--network", help="The network to run on. Default: the one that the experiment's file names, or london.")
@click.option("--out", type=Path, metavar="DIR", help="The folder for results. Default: in the user folder.")
@threads_option
def experiment(name: str, settings: tuple[str, ...], threads: int, **options: Any) -> None:
    """Run a bundled experiment, or your own. If you start it again, it reuses the runs that finished."""
    from tubeulator.library import experiments
    from tubeulator.training.experiments.declared import OURS
    from tubeulator.training.profiles import parse_settings

    for each in OURS if name == "all" else [name]:
        with progress("Preparing the experiment") as report:
            use_threads(threads)
            found = experiments.experiment(each, settings=parse_settings(settings), progress=report, **options).attrs
        print(f"{found['question']} (saved in {found['file']})")
        for claim, verdict, evidence, _ in map(dict.values, found["claims"]):
            print(f"  {claim}: {verdict.lower()}; {evidence}")
        print(*found["notes"], sep="\n", flush=True)
