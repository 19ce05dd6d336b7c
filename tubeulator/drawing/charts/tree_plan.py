"""The beam as a tree, in pixels: one row per hypothesis, branching where it left a more probable one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import pandas as pd

from tubeulator.drawing.layout.lettering import BOLD, text_width, wrapped
from tubeulator.drawing.palette import ALERT, WALKING, model_colour
from tubeulator.search.fates import FINISHED, IMPOSSIBLE, MEANINGS
from tubeulator.search.growth import Growth
from tubeulator.search.outcomes import Outcome, outcome_names
from tubeulator.search.report import SearchReport
from tubeulator.text.wording import counted, percent

Row = dict[str, Any]
Tint = tuple[str, float]  # a colour, and its opacity
FUTURE: Tint = (WALKING, 0.4)
LOSERS, TREE_WIDTH = 6, 900  # by default
SIZE, PITCH = 11, 14  # of type
LEFT, GAP, BETWEEN_ROWS = 6, 9, 13
SHARES = (0.38, 0.7)  # of the width, for the branches. Names that have no room at the least run on to further lines
TICK_ROOM, TRIANGLE_ROOM = 20, 8
MARK_SIZES = {"circle": 9, "x": 9, "triangle-down": 6}
STEPS_TAKEN = "Steps taken"
NO_TREE = "No beam search ran, so there is no tree."


class Stroke(NamedTuple):
    points: list[tuple[float, float]]
    tint: Tint
    width: float
    dotted: bool


class Mark(NamedTuple):
    at: tuple[float, float]
    shape: Literal["circle", "x", "triangle-down"]
    tint: Tint
    tip: str


class Words(NamedTuple):
    at: tuple[float, float]  # where they start, half way down
    lines: list[str]
    bold: bool


@dataclass
class Tree:
    size: tuple[int, int]
    ticks: dict[int, float]  # by step
    now: float | None  # how far it has grown, if it is drawn at one step
    strokes: list[Stroke] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    words: list[Words] = field(default_factory=list)


def plan_tree(seen: SearchReport, rank: int, losers: int, step: int | None, width: int) -> Tree | None:
    """A row for each outcome and for the `losers` most probable others. The remainder are counted where they branch.

    With `step`, counted from 1, what comes after it is only a shadow.
    """
    index, growth = seen.row(rank), seen.growth
    shown, rest = _choose_rows(seen.fates, seen.outcomes, losers) if growth else ([], [])
    if not (growth and shown):
        return None
    selected, colour = seen.outcomes[index].stations if seen.outcomes else (), model_colour(seen.model)
    for row in shown:
        row["chosen"] = row["stations"] == selected and row["number"] is not None
    shown.sort(key=lambda row: not row["chosen"])  # the followed one is the trunk
    lost = _link(shown, rest)
    now = max(row["step"] for row in shown) if step is None else step
    events = {0, *(row["branch"] for row in shown), *(row["step"] for row in shown)}
    x = _columns(shown, events, now, width)

    top = 8.0
    for row in (shown[i] for i in _depth_first(shown, 0)):
        _set_words(growth, row, x, width)
        height = BETWEEN_ROWS + PITCH * len(row["lines"])
        row["y"], top = top + height / 2, top + height
    tree = Tree((width, math.ceil(top + 4)), _ticks([now, *sorted(events)], x), None if step is None else x[now])
    for row in shown:
        _add_row(tree, row, shown[row["parent"]]["y"], x, now, colour)
    _add_losses(tree, shown, {place: count for place, count in lost.items() if place[1] < now}, x)
    return tree


def _choose_rows(fates: pd.DataFrame, outcomes: Sequence[Outcome], losers: int) -> tuple[list[Row], list[Row]]:
    """Those to draw, and the rest. Each gets its `number` in the beam's table, if it has one, and its `name`."""
    numbers = {
        outcome.route.decoding.hypothesis.nodes[-1]
        if outcome.route and outcome.route.decoding
        else outcome.nodes[-1]: i
        for i, outcome in enumerate(outcomes, 1)
    }
    names = outcome_names(outcomes)
    rows: list[Row] = fates.to_dict("records")  # type: ignore[assignment]
    for row in rows:
        number = row["number"] = numbers.get(row["path"][-1])
        route = outcomes[number - 1].route if number else None
        what = f"{route.minutes:.1f} min · {names[number - 1]}" if number and route else row["fate"]
        row["name"] = " · ".join([*([f"#{number}"] if number else []), percent(row["probability"]), what])
    others = [row for row in rows if row["number"] is None]
    return [row for row in rows if row["number"]] + others[:losers], others[losers:]


def _link(shown: list[Row], rest: list[Row]) -> Counter[tuple[int, int]]:
    """Give each shown row its `parent` and its `branch` step. Counts where the rest leave, by row and step."""
    owner: dict[int, int] = {}  # node -> the first shown row through it
    for i, row in enumerate(shown):
        row["branch"] = _shared_steps(row["path"], owner)
        row["parent"] = owner[row["path"][row["branch"] - 1]] if row["branch"] else 0
        owner |= dict.fromkeys(row["path"][row["branch"] :], i)
    branches = ((row["path"], _shared_steps(row["path"], owner)) for row in rest)
    return Counter((owner[path[shared - 1]] if shared else 0, shared) for path, shared in branches)


def _columns(shown: list[Row], events: set[int], now: int, width: int) -> list[float]:
    """By step, as far apart as the rows' names allow. One at which no row branches or ends takes little room."""
    along = [0, *accumulate(1 if step in events else 0.25 for step in range(max(now, *events)))]
    room = width - LEFT - GAP
    fitting = min((room - 1 - text_width(row["name"]) * SIZE * BOLD) / along[row["step"]] for row in shown)
    least, most = (share * room / along[-1] for share in SHARES)
    pitch = min(max(fitting, least), most)
    return [LEFT + pitch * each for each in along]


def _set_words(growth: Growth, row: Row, x: list[float], width: int) -> None:
    """Give it its `turn`, whether that is `written` above its branch, and the `lines` of its name."""
    first, end = row["path"][row["branch"]], x[row["step"]]
    row["turn"] = growth.words(first) if first >= 0 else row["last_choice"]
    row["written"] = text_width(row["turn"]) * SIZE + 2 * GAP < end - x[row["branch"]]
    name = row["name"] if row["written"] or row["fate"] == FINISHED else f"{row['name']} · {row['turn']}"
    row["lines"] = wrapped(name, (width - end - GAP) / SIZE / BOLD)


def _add_row(tree: Tree, row: Row, above: float, x: list[float], now: int, colour: str) -> None:
    y, start, end, chosen = row["y"], x[row["branch"]], x[row["step"]], row["chosen"]
    born, over, done = row["branch"] < now, row["step"] <= now, row["fate"] == FINISHED
    failed: Tint = (ALERT if row["fate"] == IMPOSSIBLE else WALKING, 1)
    tint: Tint = (colour, 1 if chosen else 0.55) if done or not over else failed
    width = 1.3 + 5 * math.sqrt(row["probability"]) + 1.5 * chosen
    for reach, own, is_drawn in ((end, FUTURE, not over), (x[min(now, row["step"])], tint, born)):
        if is_drawn:
            tree.strokes.append(Stroke([(start, above), (start, y), (reach, y)], own, width, over and not done))
    turn = f"Step {row['branch'] + 1}: {row['turn']}"
    fate = f"At step {row['step']} ({row['last_choice']}) it {MEANINGS[row['fate']]}"
    tree.marks.append(Mark((end, y), "circle" if done else "x", tint if over else FUTURE, f"{turn}\n{fate}"))
    tree.words.append(Words((end + GAP, y), row["lines"], chosen))
    if born and row["written"]:
        tree.words.append(Words((start + 6, y - width / 2 - 7), [row["turn"]], False))


def _add_losses(tree: Tree, shown: list[Row], lost: dict[tuple[int, int], int], x: list[float]) -> None:
    """Triangles that would touch are one."""
    together: dict[tuple[int, float], list[str]] = defaultdict(list)
    last = -1, 0.0
    for (i, step), count in sorted(lost.items()):
        last = last if last[0] == i and x[step] - last[1] < TRIANGLE_ROOM else (i, x[step])
        together[last].append(f"{counted(count, 'other')} branched off here at step {step + 1}, and lost")
    for (i, across), tips in together.items():
        tree.marks.append(Mark((across, shown[i]["y"] + 6), "triangle-down", (ALERT, 0.6), "\n".join(tips)))


def _ticks(steps: Iterable[int], x: list[float]) -> dict[int, float]:
    """As many as have room, the earlier of `steps` first."""
    ticks: dict[int, float] = {}
    for step in steps:
        if all(abs(x[step] - other) >= TICK_ROOM for other in ticks.values()):
            ticks[step] = x[step]
    return dict(sorted(ticks.items()))


def _shared_steps(path: tuple[int, ...], owner: dict[int, int]) -> int:
    return next(i for i, node in enumerate(path) if node not in owner)


def _depth_first(rows: list[Row], parent: int) -> list[int]:
    """Later branches lie nearer their parent, so that no two lines cross."""
    children = [i for i, row in enumerate(rows) if row["parent"] == parent and i != parent]
    children.sort(key=lambda i: -rows[i]["branch"])
    return [parent, *(i for child in children for i in _depth_first(rows, child))]
