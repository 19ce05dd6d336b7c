"""Draws the guides' pictures by following the guides: python -m scripts.guide_pictures [PICTURE.svg]..."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.serving import chromium
from scripts.guides import ROOT, follow
from tubeulator.drawing.charts.experiments import metrics_chart
from tubeulator.drawing.charts.figures import for_saving
from tubeulator.drawing.palette import model_colour
from tubeulator.training.experiments.results import load_result
from tubeulator.training.experiments.tables import arms_table, seeds_table

GUIDES = {
    "brief.svg": "closure.md",
    "south.svg": "build.md",
    "riverton.svg": "gtfs.md",
    "lstm.svg": "workbench.md",
    "wider.svg": "experiment.md",
}
METRICS = ["greedy", "any_in_beam"]


def save_accuracy_chart(result_file: Path, picture: Path) -> None:
    """The Experiments page's first chart, which only a browser can draw."""
    result = load_result(result_file)
    chart = metrics_chart(arms_table(result), METRICS, model_colour("gru"), seeds_table(result, METRICS))
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(for_saving(chart, "Accuracy").to_html(div_id="chart"))
        svg = page.evaluate("Plotly.toImage('chart', {format: 'svg', width: 640, imageDataOnly: true})")
    picture.write_text(svg, "utf-8")


def draw(picture: Path) -> None:
    """The guide is followed only until it has saved the picture."""
    names: dict[str, Any] = {}
    for _ in follow(ROOT / "docs" / GUIDES[picture.name], names):
        if picture.exists():
            return
    save_accuracy_chart(Path(names["table"].attrs["file"]), picture)


def main() -> None:
    for picture in sys.argv[1:] or GUIDES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ["TUBEULATOR_HOME"] = str(Path(folder, "home"))
            draw(Path(picture))
            shutil.copyfile(picture, ROOT / "docs" / "pictures" / picture)


if __name__ == "__main__":
    main()
