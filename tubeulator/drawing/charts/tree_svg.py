"""The beam's tree as SVG elements."""

from tubeulator.drawing.charts.tree_plan import MARK_SIZES, PITCH, SIZE, STEPS_TAKEN, Mark, Stroke, Tree, Words
from tubeulator.drawing.palette import WALKING, Screen, blend, rgba
from tubeulator.drawing.sheet import BASELINE, INSET, svg_paint, svg_points, svg_text

AXIS = 34  # pixels above the tree
LEGEND = (
    "The top row is the selected route, and a thicker branch is more probable. Each other row branches from an "
    "earlier one, at the option written on it. A red triangle marks where other hypotheses branched off and were "
    "pruned."
)


def tree_drawing(tree: Tree, screen: Screen) -> tuple[str, tuple[int, int]]:
    """And its size."""
    width, height = tree.size
    rule = [] if tree.now is None else [Stroke([(tree.now, 0), (tree.now, height)], (WALKING, 1), 1, True)]
    ticks = (f'<text x="{x:.1f}" y="-4" text-anchor="middle">{step}</text>' for step, x in tree.ticks.items())
    quiet = blend(screen.paper, screen.ink, 0.72)
    parts = [
        f'<g fill="{quiet}"><text x="0" y="-20">{STEPS_TAKEN}</text>{"".join(ticks)}</g>',
        *map(_stroke, [*rule, *tree.strokes]),
        *map(_mark, tree.marks),
        *(_words(words, screen) for words in tree.words),
    ]
    drawing = "\n".join([f'<g transform="translate({INSET} {AXIS})" font-size="{SIZE}">', *parts, "</g>"])
    return drawing, (width + 2 * INSET, height + AXIS)


def _stroke(stroke: Stroke) -> str:
    style = f'fill="none" {svg_paint("stroke", rgba(*stroke.tint))} stroke-width="{stroke.width:.1f}"'
    dashes = ' stroke-dasharray="3 3"' if stroke.dotted else ""
    return f'<polyline points="{svg_points(stroke.points)}" {style}{dashes}/>'


def _mark(mark: Mark) -> str:
    (x, y), half, fill = mark.at, MARK_SIZES[mark.shape] / 2, svg_paint("fill", rgba(*mark.tint))
    if mark.shape == "circle":
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{half}" {fill}/>'
    if mark.shape == "x":
        arms = ([(x - 0.8 * half, y - slope * half), (x + 0.8 * half, y + slope * half)] for slope in (0.8, -0.8))
        return "".join(_stroke(Stroke(arm, mark.tint, 2.2, False)) for arm in arms)
    return f'<polygon points="{svg_points([(x - half, y - 2), (x + half, y - 2), (x, y + half)])}" {fill}/>'


def _words(words: Words, screen: Screen) -> str:
    style = f'fill="{screen.ink}"' + (' font-weight="bold"' if words.bold else "")
    x, first = words.at[0], words.at[1] + BASELINE * SIZE - PITCH * (len(words.lines) - 1) / 2
    return "".join(
        f'<text x="{x:.1f}" y="{first + i * PITCH:.1f}" {style}>{svg_text(line)}</text>'
        for i, line in enumerate(words.lines)
    )
