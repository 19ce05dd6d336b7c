"""The scoreboard of a proposal, and teaching it to a model."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from tubeulator.library.router import Router
from tubeulator.models.checkpoints.catalogue import Entry, runs_folder
from tubeulator.models.checkpoints.manifest import MANIFEST
from tubeulator.models.config import NAVIGATOR
from tubeulator.models.labels import model_label
from tubeulator.routing.automaton import Automaton
from tubeulator.routing.bulk import References
from tubeulator.routing.split import Splits
from tubeulator.training.evaluation.metrics import PROPOSAL_GROUPS, proposal_scores
from tubeulator.training.evaluation.scoreboard import UNCHANGED, even_sample, judge_first_routes
from tubeulator.training.profiles import TAUGHT
from tubeulator.ui import hosting, url
from tubeulator.ui.learning import show_learning
from tubeulator.ui.page import Page, explained
from tubeulator.ui.recipes import Recipe
from tubeulator.ui.training_form import brief_form
from tubeulator.ui.training_runs import Run, show_run
from tubeulator.ui.widgets import Column, plain_table

PAIRS_A_GROUP, MOST_SAMPLED = 400, 20_000
READABLE = (6, 16)  # stations on a journey that shows the difference well
HOW = (
    "The table shows how often the first route is within a minute of the fastest, on validation journeys that no "
    "model trains on. Until a model is fine-tuned, its embedding of a new station is the mean of its neighbours', and "
    "that of a new line is zero."
)


def teaching_panel(page: Page) -> None:
    own = [name for name, entry in page.models.items() if page.is_untaught(name) and _can_be_taught(entry)]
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
        labels[pupil] = f"{model_label(pupil)}, not fine-tuned"
        if name := _best_taught(page, pupil):
            labels[name] = f"{model_label(pupil)}, fine-tuned" + " on an earlier drawing" * page.is_untaught(name)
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
    sizes = [f"{words.lower()}, {counts.get(group, 'none')}" for group, words in PROPOSAL_GROUPS.items()]
    st.caption(
        f"{HOW} The navigator's search for shortest paths is built in. The journeys tested are: {'; '.join(sizes)}."
    )


def _teach(page: Page, pupils: list[str]) -> None:
    st.subheader("Teach it", anchor=False)
    if not pupils:
        st.caption("No model has learned this city's routes yet." + hosting.if_writable("Train one under Your city."))
        return
    pupil = url.choice("teach", pupils, pupils[0])
    best = _best_taught(page, pupil)
    is_taught, start = bool(best) and not page.is_untaught(best), page.models[best or pupil]
    run = Run(page, start.folder if is_taught else runs_folder(page.topology) / f"{pupil}-{TAUGHT}")
    assert start.manifest

    def pupil_field() -> None:
        shown = url.bound("teach", pupil)
        st.segmented_control(
            "Model", pupils, format_func=model_label, required=True, label_visibility="collapsed", **shown
        )

    brief_form(page, Recipe(start.manifest.config.decoder, start), run, pupil_field, "Teach it")
    show_run(run, {"left": [pupil]} | (_telling_journey(page, pupil, best) if is_taught else {}))
    if run.is_ready or run.has_begun:
        show_learning(run, with_beam=False)
    else:
        origin = "the model that was fine-tuned on an earlier drawing" if best else "the model"
        words = f"This fine-tunes a copy of {origin} on your proposal, for two or three minutes on one core."
        st.caption(hosting.REFUSAL if hosting.read_only() else words)


def _can_be_taught(entry: Entry) -> bool:
    """Here, where the exact router teaches and judges, which would undo a cost."""
    has_cost = bool(entry.manifest and entry.manifest.config.cost)
    return entry.usable and not has_cost and not _is_taught_copy(entry)


def _is_taught_copy(entry: Entry) -> bool:
    """Of a proposal: a model may also be trained further on the city itself."""
    return entry.folder.name.endswith(f"-{TAUGHT}") and bool(entry.manifest and entry.manifest.network.parent)


def _best_taught(page: Page, pupil: str) -> str:
    """Its copy that has learned this proposal or else, if any, the one that was last taught an earlier form of it."""

    def learned(name: str) -> tuple[bool, float]:
        return not page.is_untaught(name), (page.models[name].folder / MANIFEST).stat().st_mtime

    copies = (name for name in page.usable if _is_taught_copy(page.models[name]))
    return max(
        (name for name in copies if page.models[name].folder.name == f"{pupil}-{TAUGHT}"), key=learned, default=""
    )


def _telling_journey(page: Page, pupil: str, taught: str) -> dict[str, list[str]]:
    """A changed journey that the taught model gets right, on which the untaught one loses most."""
    before, after = (_judged(page.router(name)) for name in (pupil, taught))
    ranked = before.assign(
        learned=after["top1_within_1min"] & (before["top1_lost"] > 1),
        changed=before["proposal"] != UNCHANGED,
        readable=before["length"].between(*READABLE),
    ).sort_values(["learned", "changed", "readable", "top1_lost"], ascending=False)
    origin, destination = (page.topology.name(ranked[end].iloc[0]) for end in ("origin", "destination"))
    return {"from": [origin], "to": [destination]}


@lru_cache(maxsize=16)
def _judged(router: Router) -> pd.DataFrame:
    assert router.policy
    return judge_first_routes(router.policy, _sample(router.automaton), router.default_beam)


@lru_cache(maxsize=2)
def _sample(automaton: Automaton) -> References:
    return even_sample(automaton, Splits(automaton).first("validation", MOST_SAMPLED), PAIRS_A_GROUP)
