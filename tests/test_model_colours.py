"""Models that share a chart can be told apart."""

import math
import random
from itertools import combinations

from tubeulator.drawing.charts.training import curve_chart, curves_for
from tubeulator.drawing.palette import model_colour, model_colours, rgba
from tubeulator.training.evaluation.tables import history_table

ALIKE = ["gru-reward-quick-3", "hybrid-rewarded", "gru-quick"]


def test_any_three_runs_look_unlike_each_other_and_the_main_models():
    draw = random.Random(0)
    for _ in range(200):
        colours = model_colours([*(f"run-{draw.random()}" for _ in range(3)), "gru", "hybrid"])
        assert all(math.dist(rgba(a), rgba(b)) > 70 for a, b in combinations(colours.values(), 2))
        assert all(colours[name] == model_colour(name) for name in ("gru", "hybrid"))
    assert len(set(model_colours(["gru-taught", "hybrid-taught"]).values())) == 2


def test_runs_with_one_usual_colour_get_a_curve_each_in_their_own(shipped):
    assert len(set(map(model_colour, ALIKE))) == 1
    manifests = dict.fromkeys(ALIKE, shipped("gru", "toy").manifest)
    history = history_table(manifests, 1)
    chart = curve_chart(next(iter(curves_for(history, manifests))), history, manifests, "routes")
    assert len({trace.line.color for trace in chart.data if trace.mode == "lines"}) == len(ALIKE)
