"""Maps of one step: its options, and where attention went."""

import math

import numpy as np

from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.rows import Row
from tubeulator.drawing.maps.scene import Key
from tubeulator.drawing.palette import blend, model_colour, rgba
from tubeulator.models.labels import model_label
from tubeulator.text.wording import percent

LABELLED_OPTIONS = 5
LABELLED_BUBBLES = 6
LARGEST_BUBBLE = 20  # pixels


def add_progress(canvas: Canvas, stations: tuple[int, ...], position: int) -> None:
    ink = canvas.screen.ink
    canvas.add_paths("ahead", [canvas.path(stations[position:], rgba(ink, 0.45), 2, "Still to come")], dashed=True)
    canvas.add_paths("behind", [canvas.path(stations[: position + 1], rgba(ink, 0.75), 3, "The route so far")])
    canvas.keep_clear(stations)
    canvas.name_first(stations)
    canvas.label(stations[position], colour=ink)


def add_options(canvas: Canvas, tables: dict[str, list[Row]]) -> None:
    """Each model's options on its own side of the track, wider when more probable."""
    rows, notes = [], {}  # type: ignore[var-annotated]
    for side, (model, table) in enumerate(tables.items()):
        canvas.keys.append(Key(f"{model_label(model)}: wider is more probable", model_colour(model), 7))
        drawable = [row for row in table if row["path"]]
        for rank, row in enumerate(drawable):
            note = row["masked"] or percent(row["probability"])
            if rank < LABELLED_OPTIONS and note not in notes.setdefault(row["path"][-1], []):
                notes[row["path"][-1]].append(note)
            if not row["masked"]:
                width = 1.5 + 10 * math.sqrt(row["probability"])
                offset = (0.5 + 0.6 / width) * (1 - 2 * side) if len(tables) > 1 else 0
                tip = f"{row['option']}\n{note}"
                rows.append(canvas.path(row["path"], rgba(model_colour(model), 0.9), width, tip, offset=offset))
                canvas.keep_clear(row["path"], width * len(tables))
    canvas.add_paths("options", rows, lanes=True)
    ink, paper = rgba(canvas.screen.ink), rgba(canvas.screen.paper)
    canvas.add_dots(
        "option-ends", [canvas.dot(station, 4.5, paper, ink, " / ".join(said)) for station, said in notes.items()]
    )
    for station, said in notes.items():
        canvas.label(station, f"{canvas.topology.name(station)} · {' / '.join(said)}")


def add_here(canvas: Canvas, station: int) -> None:
    canvas.add_dots(
        "here", [canvas.dot(station, 8, rgba(canvas.screen.ink), rgba(canvas.screen.paper), "The current station")]
    )


def add_bubbles(canvas: Canvas, weights: np.ndarray, full: float, colour: str, notes: list[str]) -> None:
    """A circle per station, its area in proportion to its weight. `full`, or more, gets the largest."""
    full = max(full, weights.max())
    order = [station for station in np.argsort(-weights).tolist() if weights[station] > full / 200]
    radii = LARGEST_BUBBLE * np.sqrt(weights / full)
    fill, edge = rgba(colour, 0.42), rgba(colour, 0.8)
    canvas.add_dots("bubbles", [canvas.dot(s, round(float(radii[s]), 1), fill, edge, notes[s]) for s in order])
    if order:
        tint = blend(canvas.screen.paper, colour, 0.42)
        canvas.keys.append(Key(f"By area; the largest is {notes[order[0]]}", tint, 13, colour, "disc"))
    for station in order[:LABELLED_BUBBLES]:
        canvas.label(station, f"{canvas.topology.name(station)} · {notes[station]}", optional=True)
