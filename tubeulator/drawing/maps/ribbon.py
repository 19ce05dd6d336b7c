"""An amount on each hop, drawn as a ribbon that is as wide as all that passes there: a beam, or passengers."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from numbers import Real
from typing import NamedTuple

from tubeulator.drawing.layout.plan import LINE_WIDTH
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import Key, Layer, Unit
from tubeulator.drawing.palette import GAIN, LOSS, blend, is_light, rgba, visible
from tubeulator.errors import ConfigError
from tubeulator.network.topology import Hop

FULL = Unit(3.3, 17, 28, zooms=False)  # the width of the largest amount
THINNEST = 0.02  # of that, so that whatever passes can be seen
OUTLINE = 0.085  # of that, both sides together
FAINT = 0.01  # where a ribbon of one colour has less than this, it is a dotted thread beside the lines
PALE = 0.55
CORE = 0.11  # of that: the line that is ridden, in its own colour, down the middle of a ribbon of one colour
CASED = 0.2  # the same, with its edges of paper, down the middle of a gain or a loss
STATED = Unit(1, 24, 24, zooms=False)  # the full width where the user gives the scale, so alike on every map
WIDEST = 4  # times that
FROM_NEW_STATIONS = "to and from new stations"
DOTTED = 0.25  # stations are marked on a ribbon of one colour that is at least this wide


class Amount(NamedTuple):
    """Stations and line are by index. With no line, a non-stop hop follows the track of the first that makes it."""

    start: int
    end: int
    line: int | None
    amount: float
    added: float = 0  # beside a change: what the journeys of new stations bring, which is drawn round it


class _Strand(NamedTuple):
    fill: list[int]
    edge: list[int]
    width: float
    aside: float  # from the middle of the track to its own, to the right
    line: int | None
    rim: float  # for what is added, both sides together


class _Carried(NamedTuple):
    line: int | None
    amount: float
    added: float


def add_ribbon(
    canvas: Canvas,
    amounts: Iterable[Amount],
    *,
    colour: str | None = None,
    signed: bool = False,
    full: float | None = None,
    unit: Unit = FULL,
    words: Callable[[float], str] = "{:,.0f}".format,
    caption: str = "",
) -> dict[Hop, float]:
    """Draw `amounts` along the track, and return the total on each section. Both directions are added together.

    Call it after `add_network`, and `add_stations` after it. Every stretch then has a tooltip, and a click on it
    reports its section. The canvas's `keys` gain a scale.

    colour: One ribbon in this colour, round the line that carries most. By default each line has a
        strand in its own, beside the others.
    signed: The amounts are changes. Each line's gain is solid and its loss hollow, so they differ without colour,
        and the line runs down the middle in its own.
    full: The amount that is drawn widest. By default, the most on any section.
    unit: How wide that is.
    words: An amount as text, for the tooltips and the scale.
    caption: What the amounts are, for the scale, as in "passengers a day".
    """
    passing: dict[Hop, dict[int | None, float]] = defaultdict(lambda: defaultdict(float))
    ridden: dict[Hop, dict[int | None, float]] = defaultdict(lambda: defaultdict(float))
    rims: dict[tuple[Hop, int | None], float] = defaultdict(float)
    for start, end, line, amount, added in amounts:
        for section in canvas.tracks.passed(start, end, line) if amount or added else ():
            rims[section, line] += added
            passing[section][None if colour else line] += amount
            ridden[section][line] += amount
    carrying = {
        section: tuple(
            _Carried(line, by_line[line], rims[section, line]) for line in in_lanes(canvas, section, by_line)
        )
        for section, by_line in passing.items()
    }
    most = max((sum(abs(each.amount) + each.added for each in own) for own in carrying.values()), default=0)
    canvas.largest, canvas.shows_change = most, signed
    if unit == STATED:
        check_scale(full, most)
    if not (full := full or most):
        return {}

    @cache  # most sections carry just what their neighbours do
    def cross_section(carried: tuple[_Carried, ...]) -> tuple[list[_Strand], float, str]:
        own = _strands(canvas, [_Carried(line, a / full, b / full) for line, a, b in carried], colour, signed)
        said = "\n".join(_carried_words(canvas, each, words, signed, caption) for each in carried)
        return own, sum(strand.width + strand.rim for strand in own) + OUTLINE, said

    strands, threads, cores = [], [], []
    for section, carried in carrying.items():
        own, width, said = cross_section(carried)
        canvas.note(section, said)
        if colour and carried[0].amount < FAINT * full:
            threads.append(_thread(canvas, section, colour))
            continue
        strands += [(section, strand) for strand in own]
        if own:
            canvas.keep_clear(section, width, unit)
        if colour and (line := max(ridden[section], key=ridden[section].__getitem__)) is not None:
            cores.append(section_stroke(canvas, section, rgba(shown_colour(canvas, line)), CORE))
    canvas.add(Layer("paths", "threads", threads, Unit(LINE_WIDTH, 1.7, 200), lanes=True, dashed=True))
    _add_strands(canvas, strands, unit)
    if signed:
        paper = rgba(canvas.screen.paper)
        cores = [section_stroke(canvas, section, paper, CASED, strand.aside) for section, strand in strands]
        for section, strand in strands:
            cores.append(section_stroke(canvas, section, rgba(shown_colour(canvas, strand.line)), CORE, strand.aside))
    canvas.add(Layer("paths", "ribbon-lines", cores, unit, lanes=signed))
    if colour:
        _add_stops(canvas, strands)
    if threads:
        canvas.keys.append(Key(f"Under {words(FAINT * full)}", canvas.screen.ink, 1.5, shape="dashes", is_scale=True))
    canvas.keys += (keys := scale_keys(canvas, colour, signed, full, unit, words, caption))
    if any(strand.rim for _, strand in strands):
        said, faint = f"{keys[0].words} {FROM_NEW_STATIONS}", canvas.screen.added
        canvas.keys.append(keys[0]._replace(words=said, colour=faint, edge=faint))
    return {section: sum(by_line.values()) for section, by_line in passing.items()}


def check_scale(scale: float | None, largest: float) -> None:
    if scale is None:
        return
    if isinstance(scale, bool) or not (isinstance(scale, Real) and 0 < float(scale) < math.inf):
        raise ConfigError(
            f"The scale is the load that is drawn at the full width, so it must be a number above 0, not {scale!r}."
        )
    if largest > WIDEST * scale:
        least = float(f"{1.05 * largest / WIDEST:.2g}")
        raise ConfigError(f"At that scale the largest load would hide the map. Choose {least:,.10g} or more.")


def ribbon_paints(colour: str, paper: str, ink: str) -> tuple[str, str]:
    """A pale body and a strong edge: the ribbon is told from a line by its form, whatever its colour."""
    return blend(paper, colour, 0.42 if is_light(paper) else 0.58), blend(colour, ink, 0.18)


def _strands(canvas: Canvas, shares: list[_Carried], colour: str | None, signed: bool) -> list[_Strand]:
    """From left to right, for each line's share of the full width."""
    strands, left, faint = [], 0.0, canvas.screen.added
    for line, share, added in shares:
        # Less than a hair's width of change is noise, but a beam's least likely route is still a route.
        is_drawn, rim = not signed or abs(share) > THINNEST, round(added, 3) if added > THINNEST else 0
        if is_drawn or rim:
            width = round(max(abs(share), THINNEST) * is_drawn + _core(colour, signed), 3)
            fill, edge = _paints(canvas, colour, line, share if signed else None) if is_drawn else (faint, faint)
            strands.append(_Strand(rgba(fill), rgba(edge), width, left + (width + rim) / 2, line, rim))
            left += width + rim
    return [strand._replace(aside=round(strand.aside - left / 2, 4)) for strand in strands]


def _paints(canvas: Canvas, colour: str | None, line: int | None, change: float | None) -> tuple[str, str]:
    screen = canvas.screen
    if change is not None:
        return (GAIN, GAIN) if change > 0 else (blend(screen.paper, LOSS, 0.16), LOSS)
    if colour:
        return ribbon_paints(colour, screen.paper, screen.ink)
    return shown_colour(canvas, line), screen.paper


def _core(colour: str | None, signed: bool) -> float:
    """What the line down its middle adds to a strand's width."""
    return CASED if signed else CORE if colour else 0


def shown_colour(canvas: Canvas, line: int | None) -> str:
    return visible(canvas.line_colour(canvas.topology.walk_line if line is None else line), canvas.screen.dark)


def in_lanes(canvas: Canvas, section: Hop, lines: Collection[int | None]) -> list[int | None]:
    """From left to right."""

    def lane(line: int | None) -> float:
        if line is None or line not in canvas.layout.railway.sections.get(section, ()):
            return math.inf
        return -canvas.layout.offset(line, *canvas.layout.tracks[section][:2])

    return sorted(lines, key=lane) if len(lines) > 1 else [*lines]


def _thread(canvas: Canvas, section: Hop, colour: str) -> Row:
    """Clear of the lines, which it would otherwise tint."""
    width, lines = 0.45, len(canvas.layout.railway.sections.get(section, ()))  # in lines' widths
    offset = round((lines / 2 + 0.6) / width, 2)
    return {"path": canvas.tracks.section(*section), "colour": rgba(colour, 0.75), "width": width, "offset": offset}


def section_stroke(canvas: Canvas, section: Hop, colour: list[int], width: float, aside: float = 0) -> Row:
    path = canvas.tracks.section(*section)
    return {"path": path, "colour": colour, "width": round(width, 3), "offset": round(aside / width, 3)}


def _add_strands(canvas: Canvas, strands: list[tuple[Hop, _Strand]], unit: Unit) -> None:
    """Every edge goes under every body, so that stretches merge. Only a strand in the middle can have round ends."""
    rows: dict[str, list[Row]] = {
        f"ribbon{part}{beside}": [] for part in ("-rims", "-edges", "") for beside in ("", "-beside")
    }
    for section, (fill, edge, width, aside, _, rim) in sorted(strands, key=lambda each: each[1].width):
        beside = "-beside" if aside else ""
        if rim:
            rows[f"ribbon-rims{beside}"].append(
                section_stroke(canvas, section, rgba(canvas.screen.added), width + rim + OUTLINE, aside)
            )
        rows[f"ribbon-edges{beside}"].append(section_stroke(canvas, section, edge, width + OUTLINE, aside))
        rows[f"ribbon{beside}"].append(section_stroke(canvas, section, fill, width, aside) | {"section": section})
    for name, own in rows.items():
        canvas.add(Layer("paths", name, own, unit, lanes=name.endswith("beside")))


def _add_stops(canvas: Canvas, strands: list[tuple[Hop, _Strand]]) -> None:
    dotted = {end for section, strand in strands if strand.width > DOTTED for end in section}
    paper = rgba(canvas.screen.paper)
    dots = [{"at": canvas.point(station), "radius": 1, "fill": paper, "edge": paper} for station in sorted(dotted)]
    canvas.add(Layer("dots", "ribbon-stops", dots, Unit(0.2, 1, 2.4)))


def _carried_words(canvas: Canvas, carried: _Carried, words: Callable[[float], str], signed: bool, caption: str) -> str:
    line, amount, added = carried
    sign = ("+" if amount > 0 else "−") if signed else ""
    figures = [f"{sign}{words(abs(amount))} {caption}".strip()] if amount or not added else []
    figures += [f"+{words(added)} {FROM_NEW_STATIONS}"] if added else []
    return ("" if line is None else f"{canvas.topology.line_names[line]}: ") + ", ".join(figures)


def scale_keys(
    canvas: Canvas,
    colour: str | None,
    signed: bool,
    full: float,
    unit: Unit,
    words: Callable[[float], str],
    caption: str,
) -> list[Key]:
    """Two round amounts, each at its width."""
    power = 10 ** math.floor(math.log10(full))
    large = max(step * power for step in (1, 2, 5) if step * power <= full * 1.001)

    def key(amount: float, text: str, change: float | None = None) -> Key:
        fill, edge = _paints(canvas, colour, None, change)
        return Key(
            text.strip(),
            fill,
            amount / full + _core(colour, signed),
            edge if colour or signed else None,
            unit=unit,
            is_scale=True,
        )

    if signed:
        more, fewer = (f"{sign}{words(large)}" for sign in "+−")
        return [key(large, more, 1), key(large, f"{fewer} {caption}", -1)]
    return [key(large / 5, words(large / 5)), key(large, f"{words(large)} {caption}")]
