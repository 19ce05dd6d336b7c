"""`train` and `experiment`."""

from pathlib import Path

import click

from tubeulator.cli.options import network_option, threads_option, use_threads
from tubeulator.cli.progress import progress


@click.command()
@click.option("--model", help="gru (default), hybrid, transformer, change, line or navigator.")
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
    from tubeulator.routing.automaton import load_automaton
    from tubeulator.training.profiles import parse_settings
    from tubeulator.training.setup import plan_run

    automaton = load_automaton(network)
    config, profile, folder = plan_run(automaton.topology, model, profile, parse_settings(settings), out, resume)
    use_threads(threads)
    from tubeulator.training.run import train as run

    with progress() as report:
        manifest = run(automaton, config, profile, folder, resume, report)
    print(f"Saved epoch {manifest.saved_epoch} of {config.epochs} in {folder}")
    if manifest.evaluation:
        print("\n".join(evaluation_lines(manifest.evaluation.model_dump())))
    else:
        print(f"It fits any network. To test it on one: tubeulator evaluate --model {folder} --network NAME --save")


@click.command()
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
    from tubeulator.routing.automaton import load_automaton

    experiments, automaton = chosen_experiments(name), load_automaton(network)
    use_threads(threads)
    from tubeulator.experiments.runner import Runner

    runner = Runner(Splits(automaton))
    for declared in experiments:
        with progress() as report:
            result = runner.run(declared, report)
        path = save_result(result, out or user_results() / automaton.topology.fingerprint)
        print(f"{declared.question} (saved in {path})")
        for claim in declared.claims:
            verdict = judge_claim(claim, result)
            print(f"  {claim.text}: {verdict.word.lower()}; {verdict.evidence}", flush=True)
