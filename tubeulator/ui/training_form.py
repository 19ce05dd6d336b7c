"""The form that starts a training: whole on the Training page, and in brief on Your city and Build."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from tubeulator.errors import TubeulatorError
from tubeulator.models.labels import listed, model_label
from tubeulator.models.registry import trainable_decoders
from tubeulator.routing.journey import Journey
from tubeulator.routing.own_cost import Cost
from tubeulator.text.markup import markdown_text
from tubeulator.ui import hosting, uploads, url
from tubeulator.ui.journey_controls import Request, end_pickers, possible_journey, read_request
from tubeulator.ui.menu import PAGES
from tubeulator.ui.page import Page, explained
from tubeulator.ui.recipes import COPIES, EXPLORES, Recipe, factor_parameters, linked_recipe, starts_for
from tubeulator.ui.training_runs import Run

OBJECTIVES = {COPIES: "Copying", EXPLORES: "Exploring"}
HOW_IT_LEARNS = {
    COPIES: "It copies the exact router's three best routes for each journey. That is imitation learning.",
    EXPLORES: (
        "It has no teacher. It tries routes of its own, and learns only from what they cost. That is reinforcement "
        "learning. An entropy bonus rewards it for keeping its options open, and with none its beam collapses onto "
        "one route."
    ),
}
WAIT = "Training takes a few minutes on one processor core, and continues if you leave the page."
FIRST_FACTOR = 1.5
WATCHED_POINTS = 3  # for each tenfold of routes: from random weights, most is learned within the first epoch


def whole_form(page: Page) -> None:
    if hosting.read_only():
        st.info(hosting.REFUSAL, icon=":material/lock:")
        return
    with st.container(key="recipe-notices"):
        recipe, request = linked_recipe(page), read_request(page)
    with st.container(horizontal=True, vertical_alignment="bottom", key="recipe"):
        model_field(recipe.model)
        _start_field(page, recipe)
        st.segmented_control(
            "Learns by",
            list(OBJECTIVES),
            format_func=OBJECTIVES.__getitem__,
            required=True,
            disabled=not recipe.can_explore,
            **url.bound("objective", recipe.objective),
        )
    only = "" if recipe.can_explore else " Only a model that goes station by station can explore."
    st.caption(HOW_IT_LEARNS[recipe.objective] + only)
    if recipe.objective == EXPLORES:
        _reward_fields(page, recipe)
    st.caption("While it learns, its beam is drawn on this journey.")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="journey"):
        end_pickers(page, request)
    with st.container(key="form-notices"):
        journey = possible_journey(page, Request(request.origin, request.destination, [], None))
        is_sound = _is_sound(page, recipe) and journey is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Train", type="primary", disabled=not is_sound):
            with explained():
                _start(page, recipe, folder := recipe.new_folder(page.topology), journey)
                url.write({"run": folder.name}, ("train", "seen"))
                st.rerun()
        st.caption(WAIT)


def brief_form(page: Page, recipe: Recipe, run: Run, field: Callable[[], object], button: str = "Train") -> None:
    """The one `field` that this page leaves to choose, for a `run` with a name of its own, and a link to the rest."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        field()
        if hosting.read_only():
            return
        is_pressed = not run.is_ready and st.button(button, type="primary", disabled=run.has_begun, help=WAIT)
        st.page_link(
            PAGES["Training"],
            label="More ways to train",
            icon=":material/tune:",
            query_params=url.shared_parameters() | recipe.link(),
        )
    if is_pressed:
        with explained():
            _start(page, recipe, run.folder)
            st.rerun()


def model_field(model: str, hide_label: bool = False) -> None:
    st.selectbox(
        "Model",
        trainable_decoders(),
        format_func=model_label,
        label_visibility="collapsed" if hide_label else "visible",
        **url.bound("model", model, url.OF_A_MODEL),
    )


def _start_field(page: Page, recipe: Recipe) -> None:
    def chosen() -> None:
        """A model that was taught a cost brings it along."""
        entry = page.models.get(st.session_state["start"])
        changes: dict[str, object] = {"start": entry and entry.name}
        if entry and entry.manifest and isinstance(cost := entry.manifest.config.cost, Cost):
            changes |= {"objective": EXPLORES, "change": cost.change} | factor_parameters(cost.lines)
        url.write(changes)

    starts = ["", *listed(starts_for(page, recipe.model))]
    st.selectbox(
        "Starts from",
        starts,
        format_func=lambda name: page.model_words(name) if name else "Random weights",
        **url.bound("start", recipe.start.name if recipe.start else "", on_change=chosen, among=starts),
    )


def _reward_fields(page: Page, recipe: Recipe) -> None:
    """They have no limits, or a field would show a number beyond them while Train took the one before."""

    def lines_chosen() -> None:
        url.write(factor_parameters({line: factors.get(line, FIRST_FACTOR) for line in st.session_state["lines"]}))

    def factor_typed(line: str) -> Callable[[], None]:
        return lambda: url.write(factor_parameters(factors | {line: st.session_state[f"factor-{line}"]}))

    factors, lines = recipe.factors, [line.name for line in page.topology.network.lines]
    with st.container(horizontal=True, vertical_alignment="bottom", key="reward"):
        st.number_input(
            "Entropy, in minutes",
            step=0.5,
            format="%g",
            help="This is the weight of the entropy bonus. A route that costs this much more than another ends up "
            "about a third as likely. Try 0 to see the beam collapse.",
            **url.bound("entropy", recipe.entropy),
        )
        st.number_input(
            "Extra minutes for each change",
            step=1.0,
            format="%g",
            help="A route's cost is its minutes, and this much more for each change of train.",
            **url.bound("change", recipe.change),
        )
        st.multiselect(
            "Lines to avoid or favour",
            lines,
            placeholder="None",
            help="Minutes on each line that you choose are multiplied by a factor. Above 1 avoids the line, and "
            "below 1 favours it.",
            **url.bound("lines", list(factors), on_change=lines_chosen, among=lines),
        )
    with st.container(horizontal=True, key="each-factor-notices"):
        for line, factor in factors.items():
            st.number_input(
                markdown_text(f"Factor for {line}"),
                step=0.1,
                format="%g",
                width=200,
                **url.bound(f"factor-{line}", factor, on_change=factor_typed(line)),
            )


def _is_sound(page: Page, recipe: Recipe) -> bool:
    try:
        recipe.check(page.topology)
    except TubeulatorError as error:
        st.error(markdown_text(str(error)))
        return False
    return True


def _start(page: Page, recipe: Recipe, folder: Path, journey: Journey | None = None) -> None:
    options = recipe.options()
    if journey:
        options["watch"] = [page.topology.stations[end].id for end in (journey.origin, journey.destination)]
        options |= {} if recipe.start else {"curve_points": WATCHED_POINTS}
    uploads.start_training(page.network_file(), recipe.model, folder, **options)
