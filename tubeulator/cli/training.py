"""`train` and `experiment`."""

from pathlib import Path

import click

from tubeulator.cli.options import encoding_option, network_option, routes_option, threads_option, use_threads
from tubeulator.cli.progress import progress


@click.command()
@click.option("--model", help="gru (default), hybrid, transformer, change, line, navigator, or a plugin's.")
@click.option("--profile", help="quick, standard (default), published-dev or published-full.")
@network_option
@click.option("--out", type=Path, metavar="DIR", help="The checkpoint folder. Default: a new one in the user folder.")
@click.option("--resume", is_flag=True, help="Continue an interrupted run.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a setting. May be repeated.")
@routes_option
@encoding_option
@threads_option
def train(
    model: str | None,
    profile: str | None,
    network: str,
    out: Path | None,
    resume: bool,
    settings: tuple[str, ...],
    routes: Path | None,
    encoding: str | None,
    threads: int,
) -> None:
    """Train a model, and evaluate it on the test split."""
    from tubeulator.cli.terminal import training_lines
    from tubeulator.library import training
    from tubeulator.training.profiles import DEFAULT_PROFILE, parse_settings

    changed = parse_settings(settings)
    profile = profile or (None if resume and out else DEFAULT_PROFILE)
    use_threads(threads)
    with progress() as report:
        router = training.train(
            model, network, profile, out, routes, resume=resume, encoding=encoding, progress=report, **changed
        )
    print("\n".join(training_lines(router)))


@click.command()
@click.argument("name", metavar="NAME|all")
@network_option
@click.option("--out", type=Path, metavar="DIR", help="The folder for results. Default: in the user folder.")
@threads_option
def experiment(name: str, network: str, out: Path | None, threads: int) -> None:
    """Rerun one of the method's experiments."""
    from tubeulator.routing.automaton import load_automaton
    from tubeulator.routing.split import Splits
    from tubeulator.training.experiments.declared import chosen_experiments
    from tubeulator.training.experiments.results import checked_result_path, save_result, user_results
    from tubeulator.training.experiments.verdicts import judge_claim

    experiments, automaton = chosen_experiments(name), load_automaton(network)
    out = out or user_results() / automaton.topology.fingerprint
    for declared in experiments:
        checked_result_path(declared.name, out)
    use_threads(threads)
    from tubeulator.training.experiments.runner import Runner

    runner = Runner(Splits(automaton))
    for declared in experiments:
        with progress() as report:
            result = runner.run(declared, report)
        path = save_result(result, out)
        print(f"{declared.question} (saved in {path})")
        if declared.departures:
            print(f"  Where we depart from the posts: {declared.departures}")
        for claim in declared.claims:
            verdict = judge_claim(claim, result)
            print(f"  {claim.text}: {verdict.word.lower()}; {verdict.evidence}", flush=True)
