"""Training: how each checkpoint learned."""

import streamlit as st

from tubeulator.drawing.charts import training as training_charts
from tubeulator.drawing.charts.figures import for_saving
from tubeulator.drawing.palette import model_html
from tubeulator.jobs import Job
from tubeulator.models.checkpoints.catalogue import Entry, checkpoints_for, is_running
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.models.config import NAVIGATOR
from tubeulator.models.labels import model_label
from tubeulator.routing.split import split_pairs
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import split_snapshot
from tubeulator.training.evaluation.tables import history_table, runs_table, settings_table
from tubeulator.ui import hosting, url
from tubeulator.ui.browser import open_in_explorer
from tubeulator.ui.page import Page, open_page
from tubeulator.ui.widgets import chart_config, csv_button, show_table

INTRODUCTION = (
    "How each model learned, measured on validation journeys. A star marks the epoch that was saved, and a ring the "
    "best loss."
)


def progress_of(models: dict[str, Entry]) -> list[tuple[str, int, bool, bool]]:
    def is_going(entry: Entry) -> bool:
        return not entry.usable and (is_running(entry.folder) or Job.making(entry.folder).is_running)

    return [(name, len(e.manifest.history), e.usable, is_going(e)) for name, e in models.items() if e.manifest]


@st.fragment(run_every=3)
def watch(page: Page, drawn: list[tuple[str, int, bool, bool]]) -> None:
    if progress_of(checkpoints_for(page.topology)) != drawn:
        st.rerun()
    for name, epochs, finished, running in drawn:
        entry = page.models[name]
        if running and not finished and entry.manifest:
            total = entry.manifest.config.epochs
            st.progress(epochs / total, markdown_text(f"{name} is training: {epochs} of {total} epochs done"))
        elif not finished and entry.manifest:
            st.info(markdown_text(f"{name} stopped early.{hosting.if_writable(how_to_go_on(entry, entry.manifest))}"))


def how_to_go_on(entry: Entry, manifest: Manifest) -> str:
    if manifest.diverged:
        return manifest.diverged
    if Job.making(entry.folder).request:
        return f"To go on, choose {model_label(manifest.config.decoder)} under Your city, and press Train."
    return f"To go on, run its command again with: --resume --out {entry.folder}"


def open_snapshot(name: str) -> None:
    """Beside its fully trained self."""
    journey = url.parameters("from", "to", "via", *url.DISRUPTIONS)
    open_in_explorer(journey | {"left": [name], "right": [split_snapshot(name)[0]]})


def curves(page: Page, manifests: dict[str, Manifest], x: str) -> None:
    recorded = all(manifest.epoch_routes or manifest.config.epoch_routes for manifest in manifests.values())
    history = history_table(manifests, 1 if recorded else len(split_pairs(page.topology)[0]))
    st.html(" &emsp; ".join(map(model_html, manifests)))
    if any(manifest.snapshots for manifest in manifests.values()):
        st.caption("Click a diamond to see that snapshot's beam.")
    across = 3 if page.screen.width > 1200 else 2
    shown = [curve for curve in training_charts.CURVES if history[list(curve.columns)].notna().any(axis=None)]
    clicked: list[str] = []
    for i, curve in enumerate(shown):
        if i % across == 0:
            columns = st.columns(across, gap="medium")
        with columns[i % across]:
            st.subheader(curve.title, anchor=False)
            figure, config = training_charts.curve_chart(curve, history, manifests, x), chart_config(curve.title)
            picked = st.plotly_chart(
                for_saving(figure, curve.title),
                key=curve.title,
                on_select="rerun",
                selection_mode="points",
                config=config,
            )
            clicked += filter(None, (point.get("customdata") for point in picked["selection"]["points"]))
            st.caption(curve.note)
    if clicked:
        open_snapshot(clicked[0])
    csv_button(history, "history")


with open_page("Training", INTRODUCTION + hosting.if_writable("A `tubeulator train` run appears here live.")) as page:
    with st.container(key="run-notices"):
        watch(page, progress_of(page.models))
    manifests = {name: entry.manifest for name, entry in page.models.items() if entry.manifest}
    runs = {name: each for name, each in manifests.items() if each.config.abilities.learns_from != "counts"}
    shipped = [NAVIGATOR, *(name for name, entry in page.models.items() if entry.bundled and entry.usable)]
    own = [name for name in runs if name not in shipped][-3:]
    sides = [name if name in runs else split_snapshot(name)[0] for name in map(page.model_on, url.SIDES)]
    picker, axis = st.columns([3, 1], vertical_alignment="bottom")
    with picker:
        chosen = page.models_picker(list(runs), [*sides, *own])
    x = url.choice("x", list(training_charts.X_AXES), "routes")
    axis.segmented_control(
        "Against", list(training_charts.X_AXES), format_func=str.title, required=True, **url.bound("x", x)
    )

    manifests = {name: runs[name] for name in chosen}
    for name, manifest in manifests.items():
        if manifest.config.abilities.learns_from == "invented metros":
            here = page.topology.network.title
            st.info(markdown_text(f"{model_label(name)} never trained on {here}. Its curves are from invented metros."))
        if manifest.init:
            before = f"{model_label(name)} went on from a model that had seen {manifest.init.routes:,} routes."
            st.info(markdown_text(f"{before} Its curves and minutes are of the further training alone."))
    if any(manifest.history for manifest in manifests.values()):
        curves(page, manifests, x)
    show_table(runs_table(manifests), "runs", shares=["Test greedy"])
    with st.expander("Configuration"):
        show_table(settings_table(manifests), "configuration")
