"""Finding a network's diagram: ready-made, kept in the user folder, or drawn now or in the background."""

import contextlib
import tempfile
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from tubeulator.drawing.layout.files import DiagramFile, diagram_key, read_diagram
from tubeulator.drawing.layout.limits import DiagramError, check_drawable
from tubeulator.drawing.layout.plan import DIAGRAM, LAYOUTS, MAGNIFIED, Layout, geographic_layout
from tubeulator.drawing.layout.railway import railway_of
from tubeulator.errors import NetworkError, TubeulatorError
from tubeulator.files.storage import check_writable, scratch_folder, write_atomically
from tubeulator.jobs import Job
from tubeulator.network.files import BUNDLED, save_network
from tubeulator.network.topology import Topology
from tubeulator.paths import DATA, user_folder

READY_MADE = DATA / "diagrams"
AT_ONCE = 16  # sections: so few are drawn sooner than a process can start
INSTEAD = "This map has the centre magnified instead."

_starting = threading.Lock()


class ShownLayout(NamedTuple):
    """The layout to show now. `notice` says why, if it is not the one that was asked for."""

    layout: Layout
    notice: str = ""
    drawing: bool = False  # so ask again soon


def layout_to_show(topology: Topology, kind: str = DIAGRAM, *, wait: bool = False, keep: bool = True) -> ShownLayout:
    """One of `LAYOUTS`, or the magnified map where a diagram is not to be had.

    A diagram that does not exist yet is drawn in the background, unless `wait`. It is kept in the user folder if
    `keep`, and if that can be written to; otherwise only for as long as this process lasts.
    """
    if kind not in LAYOUTS:
        raise NetworkError(f"There is no layout called {kind!r}. Choose one of {', '.join(LAYOUTS)}.")
    if kind != DIAGRAM:
        return ShownLayout(geographic_layout(topology, kind))
    if topology.parent:
        shown = layout_to_show(topology.parent, wait=wait, keep=keep)
        return shown._replace(
            layout=geographic_layout(topology, MAGNIFIED) if shown.notice else diagram_layout(topology)
        )
    try:
        if wait or len(railway_of(topology).sections) <= AT_ONCE:
            return ShownLayout(diagram_layout(topology, keep))
        with contextlib.suppress(_NotDrawn):
            return ShownLayout(_opened(topology))
        _draw_elsewhere(topology, _place_for(topology, keep))
    except DiagramError as error:
        return ShownLayout(geographic_layout(topology, MAGNIFIED), f"{error} {INSTEAD}")
    notice = f"The diagram of {topology.network.title} is being drawn. Until it is ready, the centre is magnified."
    return ShownLayout(geographic_layout(topology, MAGNIFIED), notice, drawing=True)


def diagram_layout(topology: Topology, keep: bool = True) -> Layout:
    """Drawn now if need be. Raises DiagramError for a network that is too large or too dense."""
    if topology.parent:
        return _added_to(diagram_layout(topology.parent, keep), topology)
    with contextlib.suppress(_NotDrawn):
        return _opened(topology)
    write_atomically(_place_for(topology, keep), drawn_or_refused(topology).text().encode())
    return _opened(topology)


def drawn_or_refused(topology: Topology) -> DiagramFile:
    from tubeulator.drawing.layout.generator import generate  # which a ready-made diagram need not wait for

    try:
        return DiagramFile.of(generate(topology))
    except DiagramError as error:
        return DiagramFile(key=diagram_key(topology), refusal=str(error))


@lru_cache(maxsize=12)
def _added_to(parent: Layout, topology: Topology) -> Layout:
    """A proposal's takes so little time that it is never kept."""
    from tubeulator.drawing.layout.additions import with_additions

    return with_additions(parent, topology)


class _NotDrawn(Exception):
    pass


@lru_cache(maxsize=12)
def _opened(topology: Topology) -> Layout:
    check_drawable(topology)
    key = diagram_key(topology)
    for path in (
        kept_at(topology),
        _place_for(topology, keep=False),
        *(READY_MADE / f"{name}.json" for name in BUNDLED),
    ):
        try:
            if (found := read_diagram(path)).key != key:
                continue
            if not found.refusal:
                return found.layout(topology)
        except NetworkError:  # absent or damaged: nothing is lost by drawing it again
            continue
        raise DiagramError(found.refusal)
    raise _NotDrawn


def kept_at(topology: Topology) -> Path:
    return user_folder() / "diagrams" / f"{diagram_key(topology)}.json"


def _place_for(topology: Topology, keep: bool) -> Path:
    with contextlib.suppress(TubeulatorError):
        if keep:
            check_writable(kept_at(topology))
            return kept_at(topology)
    return Path(_scratch().name) / kept_at(topology).name


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    return scratch_folder()


def _draw_elsewhere(topology: Topology, path: Path) -> None:
    """One at a time, in another process: a thread would hold up every page that this one serves."""
    scratch = Path(_scratch().name)
    with _starting:
        if (job := Job.making(path, scratch)).failure:
            raise DiagramError(f"The diagram of {topology.network.title} could not be drawn.")
        if not any(Job(other).is_running for other in scratch.glob("*.job")):
            save_network(topology.network, copy := job.path.with_suffix(".network"))
            job.start("diagram", network=str(copy), out=str(path))
