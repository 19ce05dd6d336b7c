"""Training a model."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tubeulator.errors import ConfigError
from tubeulator.files.spreadsheets import Source
from tubeulator.library.router import Router
from tubeulator.network.schema import Network
from tubeulator.network.topology import Topology
from tubeulator.progress import Report, unreported
from tubeulator.routing.automaton import Automaton, load_automaton
from tubeulator.routing.journey import Journey
from tubeulator.text.progress_display import showing_progress
from tubeulator.training.planning import plan_run
from tubeulator.training.profiles import TAUGHT
from tubeulator.training.route_files import for_disrupted_routes, read_routes
from tubeulator.training.starting import Start


@showing_progress()
def train(
    model: str | None = None,
    network: str | Path | Network = "london",
    profile: str | None = None,
    out: str | os.PathLike[str] | None = None,
    routes: Source | None = None,
    *,
    init: Router | str | os.PathLike[str] | None = None,
    resume: bool = False,
    encoding: str | None = None,
    progress: Report = unreported,
    on_point: Callable[[dict[str, Any]], object] | None = None,
    watch: Sequence[str] | None = None,
    **settings: Any,
) -> Router:
    """Train a decoder, test it, save it, and return it as a `Router`. Its `folder` is where it was saved.

        router = tubeulator.train("gru", epochs=2)

    Args:
        model: A registered decoder's name. The default is "gru".
        network: As for `Router.load`.
        profile: The recipe: "quick" (the default here), "standard", "published-dev" or "published-full".
        out: The checkpoint's folder, new or empty. The default is a new one in the user folder.
        routes: A file or a table with `stations` and optionally `count`, to learn from in place of the exact
            router's routes. Whole pairs are held out. A route may have its `disruptions` beside it, in words. A
            table of `outcomes` can be given as it is, and the model then learns each row's `fastest_route`.
        init: A finished checkpoint to fine-tune, by name, folder or `Router`. The run keeps its architecture, and uses
            the fine-tuning profile, "taught", unless you give another. On a proposal, this is how a model learns the
            new map.
        resume: Continue the interrupted run in `out`. Any setting that you do not give keeps its earlier value.
        encoding: The text encoding of the routes file, if it is not Unicode.
        progress: Called with (the share done, what is happening).
        on_point: Called at each point of the training curve with a dict of its figures. All are numbers, and `routes`
            is how many it has seen. If it raises `StopTraining`, the model is returned as it is then, untested, as a
            snapshot of a run that can be resumed.
        watch: A journey, as (from, to). Each point then also has its `beam` there, as a list of `Route`s.
        **settings: Any that `--set` takes, such as `epochs=2`, and the decoder's own. With `objective="reward"` the
            model is trained by reinforcement learning, on the minutes of the routes that it samples. `cost=` implies
            that, and takes a `Cost`, or a function from a table of routes to their costs in minutes.
    """
    if not callable(progress):
        raise ConfigError(f"`progress` must be a function that takes (the share done, a message), not {progress!r}.")
    if on_point is not None and not callable(on_point):
        raise ConfigError(
            f"`on_point` must be a function that takes a dict of figures, such as print, not {on_point!r}."
        )
    automaton, folder = load_automaton(network), None if out is None else Path(out).expanduser()
    start = None if init is None else _start(init, automaton.topology)
    profile = profile or (None if resume and folder else TAUGHT if start else "quick")
    config, profile, folder = plan_run(
        automaton.topology,
        model,
        profile,
        settings,
        folder,
        resume,
        routes is not None,
        start.manifest.config if start else None,
    )
    counted = None if routes is None else read_routes(routes, automaton, encoding)
    if counted and counted.disruptions and not resume:
        config = for_disrupted_routes(config, counted, start is not None, settings)
    journey = None if watch is None else _watched(watch, automaton)

    from tubeulator.training import run  # after the checks, since torch is slow to load
    from tubeulator.training.idle_settings import refuse_idle_settings
    from tubeulator.training.watching import point_watcher

    watcher = point_watcher(on_point, journey, config)
    if not resume:  # which takes no settings but those that the run began with
        refuse_idle_settings(settings, config, automaton, routes is not None)
    manifest = run.train(automaton, config, profile, folder, resume, progress, counted, start, watcher)
    if manifest.snapshot is not None:
        return Router(automaton, folder, manifest=manifest, name=f"{folder.name}@{manifest.snapshot}")
    return Router(automaton, folder)


def _watched(ends: Sequence[str], automaton: Automaton) -> Journey:
    if isinstance(ends, str) or not isinstance(ends, Sequence) or len(ends) != 2:
        raise ConfigError(f'`watch` is a journey\'s two ends, as in ("Angel", "Brixton"), not {ends!r}.')
    return Router(automaton).journey(*ends)


def _start(init: Router | str | os.PathLike[str], topology: Topology) -> Start:
    if isinstance(init, Router):
        return Start.of(init.name, topology, (init.folder, init.manifest) if init.folder and init.manifest else None)
    if not isinstance(init, str | os.PathLike):
        raise ConfigError(f"`init` is a checkpoint's name, its folder or a Router, not {init!r}.")
    return Start.of(os.fspath(init), topology)
