"""Training: how each checkpoint learned, and training another."""

import streamlit as st

from tubeulator.drawing.charts import training as training_charts
from tubeulator.drawing.charts.figures import for_saving
from tubeulator.drawing.palette import model_colours, model_html
from tubeulator.jobs import Job
from tubeulator.models.checkpoints.catalogue import EXACT, Entry, checkpoints_for, is_running
from tubeulator.models.checkpoints.lessons import lesson_words
from tubeulator.models.checkpoints.manifest import Manifest
from tubeulator.models.config import NAVIGATOR
from tubeulator.models.labels import model_label
from tubeulator.routing.split import split_pairs
from tubeulator.text.markup import html_text, markdown_text
from tubeulator.text.wording import split_snapshot
from tubeulator.training.evaluation.entropy_words import collapse_among
from tubeulator.training.evaluation.tables import CHEAPEST, history_table, runs_table, settings_table
from tubeulator.ui import hosting, url
from tubeulator.ui.browser import open_in_explorer
from tubeulator.ui.examples import EXAMPLES
from tubeulator.ui.learning import show_learning
from tubeulator.ui.menu import PAGES
from tubeulator.ui.page import Page, open_page
from tubeulator.ui.training_form import whole_form
from tubeulator.ui.training_runs import Run, runs_of, show_run
from tubeulator.ui.widgets import chart_config, csv_button, show_table

INTRODUCTION = (
    "These curves show how each model learned, measured on validation journeys. A star marks the epoch that was "
    "saved, and a ring marks the lowest loss."
)


EXAMPLE = EXAMPLES["Collapse"].parameters
COLLAPSE = [*EXAMPLE["left"], *EXAMPLE["right"]]  # the same budget, with entropy and without


def progress_of(models: dict[str, Entry]) -> list[tuple[str, int, bool, bool]]:
    def is_going(entry: Entry) -> bool:
        return not entry.usable and (is_running(entry.folder) or Job.making(entry.folder).is_running)

    return [(name, len(e.manifest.history), e.usable, is_going(e)) for name, e in models.items() if e.manifest]


@st.fragment(run_every=3)
def watch(page: Page, drawn: list[tuple[str, int, bool, bool]], of_the_app: list[str]) -> None:
    """Redraws the page after each epoch of any run, and reports on those that a command started."""
    if progress_of(checkpoints_for(page.topology)) != drawn:
        st.rerun()
    for name, epochs, finished, running in drawn:
        entry = page.models[name]
        if finished or name in of_the_app or not entry.manifest:
            continue
        if running:
            total = entry.manifest.config.epochs
            st.progress(epochs / total, markdown_text(f"{name} is training: {epochs} of {total} epochs done"))
        else:
            advice = (
                entry.manifest.diverged or f"To continue, run its command again with: --resume --out {entry.folder}"
            )
            st.info(markdown_text(f"{name} stopped early.{hosting.if_writable(advice)}"))


def offer_training(page: Page) -> None:
    is_open = url.flag("train")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="offer-notices"):
        if is_open or not hosting.read_only():
            label, icon = ("Close the form", "close") if is_open else ("Train a model", "add")
            st.button(label, key="offer", icon=f":material/{icon}:", on_click=url.write, args=({"train": not is_open},))
        if set(COLLAPSE) <= set(page.usable):
            st.button("See a beam collapse", on_click=url.write, args=({"models": COLLAPSE}, ("train", "run", "seen")))
    if is_open:
        with st.container(border=True):
            whole_form(page)


def show_runs(runs: list[Run]) -> None:
    """Those that have yet to finish, and the latest. The one that the link names is shown as it learns."""
    names, running = [run.folder.name for run in runs], [run for run in runs if run.is_running]
    if "run" not in st.query_params and running:  # so that it stays open once it has finished
        url.write({"run": running[-1].folder.name})
    if (opened := st.query_params.get("run")) and opened not in names:
        url.reject("run", f"No run called {opened[:60]!r} was started here.")
    for run, name in zip(runs, names):
        if name == opened:
            with st.container(border=True):
                show_run(run)
                show_learning(run)
        elif run.has_begun or run is runs[-1]:
            show_run(run, can_open=True)


def say_how_they_learned(page: Page, manifests: dict[str, Manifest]) -> None:
    for name, manifest in manifests.items():
        if manifest.config.abilities.learns_from == "invented metros":
            here = page.topology.network.title
            st.info(markdown_text(f"{model_label(name)} never trained on {here}. Its curves are from invented metros."))
        if manifest.init:
            before = f"{model_label(name)} was fine-tuned from a model that had seen {manifest.init.routes:,} routes."
            st.info(markdown_text(f"{before} Its curves and minutes cover only the fine-tuning."))
    if found := collapse_among(manifests):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="headline"):
            st.html(f'<p class="verdict">{html_text(found.words)}</p>')
            sides = {"left": [found.spread], "right": [found.collapsed]}
            link = url.parameters("network", "proposal", "layout", "from", "to")
            link |= EXAMPLE if [found.spread, found.collapsed] == COLLAPSE else sides
            st.page_link(PAGES["Explore"], label="See both beams", icon=":material/arrow_forward:", query_params=link)
    for name, manifest in manifests.items():
        if lesson := lesson_words(manifest):
            st.caption(markdown_text(f"{model_label(name)}: {lesson}"))


def open_snapshot(page: Page, name: str) -> None:
    """Beside its fully trained self, if there is one yet."""
    journey, trained = url.parameters("from", "to", "via", *url.DISRUPTIONS), split_snapshot(name)[0]
    open_in_explorer(journey | {"left": [name], "right": [trained if trained in page.usable else EXACT]})


def curves(page: Page, manifests: dict[str, Manifest], x: str) -> None:
    recorded = all(manifest.epoch_routes or manifest.config.epoch_routes for manifest in manifests.values())
    history = history_table(manifests, 1 if recorded else len(split_pairs(page.topology)[0]))
    st.html(" &emsp; ".join(model_html(name, colour) for name, colour in model_colours(manifests).items()))
    if any(manifest.snapshots for manifest in manifests.values()):
        st.caption("Click a diamond to see that snapshot's beam.")
    across = 3 if page.screen.width > 1200 else 2
    clicked: list[str] = []
    for i, curve in enumerate(training_charts.curves_for(history, manifests)):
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
        open_snapshot(page, clicked[0])
    csv_button(history, "history")


with open_page("Training", INTRODUCTION + hosting.if_writable("A `tubeulator train` run appears here live.")) as page:
    offer_training(page)
    started = runs_of(page)
    with st.container(key="run-notices"):
        show_runs(started)
        watch(page, progress_of(page.models), [run.name for run in started])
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
    say_how_they_learned(page, manifests)
    if any(manifest.history for manifest in manifests.values()):
        curves(page, manifests, x)
    show_table(runs_table(manifests), "runs", shares=["Test greedy", CHEAPEST])
    with st.expander("Configuration"):
        show_table(settings_table(manifests), "configuration")
