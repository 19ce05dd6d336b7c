"""The scoreboard of a proposal, and teaching it to a model."""

from functools import lru_cache
from pathlib import Path

import pandas as pd
import streamlit as st

from tubeulator.drawing.charts.training import teaching_chart
from tubeulator.jobs import Job
from tubeulator.library.router import Router
from tubeulator.models.checkpoints.catalogue import Entry, runs_folder
from tubeulator.models.checkpoints.manifest import MANIFEST, read_manifest
from tubeulator.models.config import NAVIGATOR
from tubeulator.models.labels import model_label
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.split import Splits
from tubeulator.text.markup import markdown_text
from tubeulator.training.evaluation.metrics import PROPOSAL_GROUPS, proposal_scores
from tubeulator.training.evaluation.scoreboard import UNCHANGED, even_sample, judge_first_routes
from tubeulator.training.profiles import TAUGHT
from tubeulator.ui import hosting, uploads, url
from tubeulator.ui.menu import PAGES
from tubeulator.ui.page import Page, explained
from tubeulator.ui.widgets import Column, chart, plain_table

PAIRS_A_GROUP, MOST_SAMPLED = 400, 20_000
READABLE = (6, 16)  # stations on a journey that shows the difference well
HOW = (
    "How often the first route is within a minute of the fastest, on validation journeys that no model learns from. "
    "An untaught model's new station starts as the mean of its neighbours, and its new line as zeros."
)


def teaching_panel(page: Page) -> None:
    own = [n for n, entry in page.models.items() if entry.usable and page.is_untaught(n) and not _is_taught_copy(entry)]
    pupils: list[str] = [name for name in ("hybrid", "gru") if name in own] or own[-2:]
    board, training = st.columns(2, gap="large")
    with training, explained():
        _teach(page, pupils)
    with board, explained():
        _scoreboard(page, pupils)


def _scoreboard(page: Page, pupils: list[str]) -> None:
    st.subheader("Which model can use it", anchor=False)
    labels = {}
    for pupil in pupils:
        labels[pupil] = f"{model_label(pupil)}, untaught"
        if name := _best_taught(page, pupil):
            labels[name] = f"{model_label(pupil)}, taught" + " an earlier drawing" * page.is_untaught(name)
    labels[NAVIGATOR] = model_label(NAVIGATOR)
    with st.spinner("Testing the models on this map…"):
        tables = {name: _judged(page.router(name)) for name in labels}
    rows = [
        {"model": labels[name]} | {group: share and 100 * share for group, share in proposal_scores(table).items()}
        for name, table in tables.items()
    ]
    columns = [Column(group, words, 1, suffix="%") for group, words in PROPOSAL_GROUPS.items()]
    plain_table("scoreboard", "Scoreboard", rows, [Column("model", "Model"), *columns])
    counts = tables[NAVIGATOR]["proposal"].value_counts()
    sizes = [f"{words}: {counts.get(group, 'none, so there is no figure')}" for group, words in PROPOSAL_GROUPS.items()]
    st.caption(f"{HOW} The navigator's search for shortest paths is built in. Journeys tested. {'. '.join(sizes)}.")


def _teach(page: Page, pupils: list[str]) -> None:
    st.subheader("Teach it", anchor=False)
    if not pupils:
        st.caption("No model has learned this city's routes yet." + hosting.if_writable("Train one under Your city."))
        return
    pupil = url.choice("teach", pupils, pupils[0])
    folder, best = runs_folder(page.topology) / f"{pupil}-{TAUGHT}", _best_taught(page, pupil)
    job, is_taught = Job.making(folder), bool(best) and not page.is_untaught(best)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.segmented_control(
            "Model",
            pupils,
            format_func=model_label,
            required=True,
            label_visibility="collapsed",
            **url.bound("teach", pupil),
        )
        if is_taught:
            link = url.parameters("network", "proposal", "layout") | _telling_journey(page, pupil, best)
            with st.container(key="side-by-side", width="content"):
                st.page_link(
                    PAGES["Explore"],
                    label="See untaught and taught side by side",
                    icon=":material/arrow_forward:",
                    query_params=link,
                )
        elif not hosting.read_only() and st.button("Teach it", type="primary", disabled=job.is_running):
            uploads.start_training(
                page.network_file(), None, folder, init=str(page.models[best].folder) if best else pupil
            )
            st.rerun()
    if job.is_running:
        _watch(job, folder)
    elif is_taught or (folder / MANIFEST).exists():
        _curve(page.models[best].folder if is_taught else folder)
    else:
        start = "the model that was taught an earlier drawing" if best else "the model"
        words = f"It trains a copy of {start} further, for two or three minutes on one core."
        st.caption(hosting.REFUSAL if hosting.read_only() else words)
    if job.failure and not is_taught:
        st.error(markdown_text(f"Teaching stopped. {job.failure} Press Teach it to go on."))


@st.fragment(run_every=1.5)
def _watch(job: Job, folder: Path) -> None:
    if not job.is_running:
        st.rerun()
    st.progress(float(job.status.share), markdown_text(job.status.activity.partition(",")[0]))
    if (folder / MANIFEST).exists():
        _curve(folder)


def _curve(folder: Path) -> None:
    chart(teaching_chart(read_manifest(folder)), "teaching", "First route within a minute")


def _is_taught_copy(entry: Entry) -> bool:
    return entry.folder.name.endswith(f"-{TAUGHT}")


def _best_taught(page: Page, pupil: str) -> str:
    """Its copy that has learned this proposal or else, if any, the one that was last taught an earlier form of it."""

    def learned(name: str) -> tuple[bool, float]:
        return not page.is_untaught(name), (page.models[name].folder / MANIFEST).stat().st_mtime

    return max((n for n in page.usable if page.models[n].folder.name == f"{pupil}-{TAUGHT}"), key=learned, default="")


def _telling_journey(page: Page, pupil: str, taught: str) -> dict[str, list[str]]:
    """A changed journey that the taught model gets right, on which the untaught one loses most."""
    before, after = (_judged(page.router(name)) for name in (pupil, taught))
    ranked = before.assign(
        learned=after["top1_within_1min"] & (before["top1_lost"] > 1),
        changed=before["proposal"] != UNCHANGED,
        readable=before["length"].between(*READABLE),
    ).sort_values(["learned", "changed", "readable", "top1_lost"], ascending=False)
    origin, destination = (page.topology.name(ranked[end].iloc[0]) for end in ("origin", "destination"))
    return {"from": [origin], "to": [destination], "left": [pupil], "right": [taught]}


@lru_cache(maxsize=16)
def _judged(router: Router) -> pd.DataFrame:
    assert router.policy
    return judge_first_routes(router.policy, _sample(router.automaton), router.default_beam)


@lru_cache(maxsize=2)
def _sample(automaton: Automaton) -> References:
    return even_sample(automaton, Splits(automaton).first("validation", MOST_SAMPLED), PAIRS_A_GROUP)
