"""Training: how each checkpoint learned."""

import streamlit as st

from tubeulator.analysis.training import history_table, runs_table, settings_table
from tubeulator.markup import markdown_text
from tubeulator.plots.charts import training as training_charts
from tubeulator.plots.palette import model_html
from tubeulator.store.catalogue import Entry, checkpoints_for, is_running
from tubeulator.ui import url
from tubeulator.ui.page import Page, chart, csv_button, open_page, show_table

INTRODUCTION = (
    "How each model learned, measured on validation journeys after every epoch. A star marks the epoch that was saved "
    "(best greedy accuracy), and a ring the one with the best loss. A run that you start with `tubeulator train` "
    "appears here live."
)


def progress_of(models: dict[str, Entry]) -> list[tuple[str, int, bool, bool]]:
    return [
        (name, len(e.manifest.history), e.finished, is_running(e.folder)) for name, e in models.items() if e.manifest
    ]


@st.fragment(run_every=3)
def watch(page: Page, drawn: list[tuple[str, int, bool, bool]]) -> None:
    if progress_of(checkpoints_for(page.topology)) != drawn:
        st.rerun()
    for name, epochs, finished, running in drawn:
        entry = page.models[name]
        if running and not finished and entry.manifest:
            total = entry.manifest.config.epochs
            st.progress(epochs / total, markdown_text(f"{name} is training: {epochs} of {total} epochs done"))
        elif not finished:
            st.info(
                markdown_text(
                    f"{name} stopped early. To go on, run its command again with: --resume --out {entry.folder}"
                )
            )


with open_page("Training", INTRODUCTION) as page:
    with st.container(key="run-notices"):
        watch(page, progress_of(page.models))
    runs = {name: entry.manifest for name, entry in page.models.items() if entry.manifest}
    own = [name for name, entry in page.models.items() if not entry.bundled or not entry.finished][-3:]
    picker, axis = st.columns([4, 1], vertical_alignment="bottom")
    with picker:
        chosen = page.models_picker(list(runs), [page.model_on("left"), page.model_on("right"), *own])
    x = url.choice("x", list(training_charts.X_AXES), "epoch")
    axis.segmented_control(
        "Against", list(training_charts.X_AXES), format_func=str.title, required=True, **url.bound("x", x)
    )

    manifests = {name: runs[name] for name in chosen}
    show_table(runs_table(manifests), "runs", shares=["Test greedy"])
    if any(manifest.history for manifest in manifests.values()):
        history = history_table(manifests)
        st.html(" &emsp; ".join(map(model_html, manifests)))
        across = 3 if page.screen.width > 1200 else 2
        for i, curve in enumerate(training_charts.CURVES):
            if i % across == 0:
                columns = st.columns(across, gap="medium")
            with columns[i % across]:
                st.subheader(curve.title, anchor=False)
                chart(training_charts.curve_chart(curve, history, manifests, x), curve.title)
                st.caption(curve.note)
        csv_button(history, "history")
    with st.expander("Configuration"):
        show_table(settings_table(manifests), "configuration")
