"""Finding a network's diagram: ready-made, kept in the user folder, or drawn now or in the background."""

import contextlib
import subprocess
import sys
import threading
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tubeulator.errors import NetworkError, TubeulatorError
from tubeulator.files.storage import write_atomically
from tubeulator.layout.files import DiagramFile, diagram_key, read_diagram
from tubeulator.layout.generator import DiagramError, check_drawable, generate
from tubeulator.layout.plan import DIAGRAM, LAYOUTS, MAGNIFIED, Layout, geographic_layout
from tubeulator.layout.railway import railway_of
from tubeulator.network.files import BUNDLED
from tubeulator.network.topology import Topology
from tubeulator.paths import DATA, PACKAGE, user_folder

READY_MADE = DATA / "diagrams"
AT_ONCE = 16  # sections: so few are drawn sooner than a process can start
REMEMBERED = 32
INSTEAD = "This map has the centre magnified instead."

_drawn: dict[str, DiagramFile] = {}  # by key, oldest first
_drawing: set[str] = set()
_bookkeeping = threading.Lock()
_one_at_a_time = threading.Lock()


class Offer(NamedTuple):
    """The layout to show now. `notice` says why, if it is not the one that was asked for."""

    layout: Layout
    notice: str = ""
    drawing: bool = False  # so ask again soon


def offer_layout(topology: Topology, kind: str = DIAGRAM, *, wait: bool = False, keep: bool = True) -> Offer:
    """One of `LAYOUTS`, or the magnified map where a diagram is not to be had.

    A diagram that does not exist yet is drawn in the background, unless `wait`. It is kept in the user folder if
    `keep`, and if that can be written to; otherwise only in memory.
    """
    if kind not in LAYOUTS:
        raise NetworkError(f"There is no layout called {kind!r}. Choose one of {', '.join(LAYOUTS)}.")
    if kind != DIAGRAM:
        return Offer(geographic_layout(topology, kind))
    try:
        if wait or len(railway_of(topology).sections) <= AT_ONCE:
            return Offer(diagram_layout(topology, keep))
        with contextlib.suppress(_NotDrawn):
            return Offer(_opened(topology))
    except DiagramError as error:
        return Offer(geographic_layout(topology, MAGNIFIED), f"{error} {INSTEAD}")
    with _bookkeeping:
        if diagram_key(topology) not in _drawing:
            _drawing.add(diagram_key(topology))
            path = kept_at(topology) if keep else None
            threading.Thread(target=_draw_elsewhere, args=(topology, path), daemon=True).start()
    notice = f"The diagram of {topology.network.title} is being drawn. Until it is ready, the centre is magnified."
    return Offer(geographic_layout(topology, MAGNIFIED), notice, drawing=True)


def diagram_layout(topology: Topology, keep: bool = True) -> Layout:
    """Drawn now if need be. Raises DiagramError for a network that is too large or too dense."""
    with contextlib.suppress(_NotDrawn):
        return _opened(topology)
    _remember(drawn_or_refused(topology), kept_at(topology) if keep else None)
    return _opened(topology)


def drawn_or_refused(topology: Topology) -> DiagramFile:
    try:
        return DiagramFile.of(generate(topology))
    except DiagramError as error:
        return DiagramFile(key=diagram_key(topology), refusal=str(error))


class _NotDrawn(Exception):
    pass


@lru_cache(maxsize=12)
def _opened(topology: Topology) -> Layout:
    check_drawable(topology)
    key = diagram_key(topology)
    for path in (kept_at(topology), None, *(READY_MADE / f"{name}.json" for name in BUNDLED)):
        try:
            found = read_diagram(path) if path else _drawn.get(key)
            if found is None or found.key != key:
                continue
            if not found.refusal:
                return found.layout(topology)
        except NetworkError:  # absent or damaged: nothing is lost by drawing it again
            continue
        raise DiagramError(found.refusal)
    raise _NotDrawn


def kept_at(topology: Topology) -> Path:
    return user_folder() / "diagrams" / f"{diagram_key(topology)}.json"


def _remember(found: DiagramFile, path: Path | None) -> None:
    if path:
        with contextlib.suppress(TubeulatorError):
            write_atomically(path, found.text().encode())
    with _bookkeeping:
        _drawn[found.key] = found
        _drawing.discard(found.key)
        if len(_drawn) > REMEMBERED:
            del _drawn[next(iter(_drawn))]


def _draw_elsewhere(topology: Topology, path: Path | None) -> None:
    """In another process, because a thread would hold up every page that this one serves."""
    command = [sys.executable, "-B", "-m", "tubeulator.layout.worker"]
    network = topology.network.model_dump_json().encode()
    try:
        with _one_at_a_time:
            done = subprocess.run(command, input=network, stdout=subprocess.PIPE, cwd=PACKAGE.parent, check=True)
        _remember(DiagramFile.model_validate_json(done.stdout), path)
    except (OSError, ValueError, subprocess.CalledProcessError):
        refusal = f"The diagram of {topology.network.title} could not be drawn."
        _remember(DiagramFile(key=diagram_key(topology), refusal=refusal), None)
