"""The widgets that change one side's model and search settings."""

import contextlib
from dataclasses import replace
from itertools import cycle
from typing import Any

import streamlit as st

from tubeulator.drawing.palette import model_colour
from tubeulator.errors import TubeulatorError
from tubeulator.models.checkpoints.catalogue import EXACT, snapshots_of
from tubeulator.routing.journey import Journey
from tubeulator.search.options import BEAM, DIVERSE, KEYWORDS, SAMPLE, STRATEGIES
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import split_snapshot
from tubeulator.ui import url
from tubeulator.ui.page import Page, explained
from tubeulator.ui.setups import NUMBERS, Setup, bounds

STRATEGY_NAMES = {BEAM: "Beam", SAMPLE: "Sample", DIVERSE: "Diverse beam"}
PARTS_HINT = (
    "Switching off attention, or one head, makes it weigh every station equally. Without the memory, the recurrent "
    "state is wiped at each step. The arrival bonus and the look-ahead mask help the model to reach its destination. "
    "Without “visited”, a route may pass a station again. The guards keep the navigator from passing a station twice."
)


def side_controls(page: Page, setup: Setup, journey: Journey, exact: bool = True, can_lift_mask: bool = True) -> None:
    """For a horizontal container."""
    st.html(f'<i class="model" style="background:{model_colour(setup.model)}"></i>', width="content")
    shares_row = bool(setup.config and setup.config.abilities.thinks_in_rounds)
    page.model_picker(setup.key, f"{setup.key.title()} model", exact, hide_label=True, brief=shares_row)
    if setup.config is None:
        return
    if journey.disruptions and setup.reads_disruptions:
        hint = (
            "When this is on, the model is given the disruptions as an input. When it is off, the model sees only the "
            "mask, which blocks the moves that are closed."
        )
        st.toggle("Disruption-aware", help=hint, **_bound(page, setup, journey, "told", setup.search.told))
    plain = replace(setup, untaught=False).changed(
        told=True, rounds=None, mask=setup.search.mask or not can_lift_mask
    )  # those have their own widgets
    first, *others = filter(None, plain.traits())
    label = " · ".join([first, *others] if len(others) < 2 else [first, f"{len(others)} more"]).capitalize()
    with url.panel(label, f"{setup.key}-settings", icon=":material/tune:") as is_open:
        if is_open:
            _settings(page, setup, journey, can_lift_mask)


def rounds_control(page: Page, setup: Setup, journey: Journey) -> None:
    """For the navigator, in a horizontal container. The slider ends where its wave settles."""
    if not (setup.config and setup.config.abilities.thinks_in_rounds):
        return
    settled, key = setup.changed(rounds=None).explain(page, journey).rounds or 1, f"{setup.key}_rounds"

    def change() -> None:
        url.write({key: str(st.session_state[key])}, (f"{setup.key}_route", f"{setup.key}_retry", "step", "force"))

    shown = settled if setup.search.rounds is None else min(setup.search.rounds, settled)
    st.slider("Rounds", 0, settled, **url.bound(key, shown, on_change=change))


def remember_shown(side: str, stations: tuple[int, ...], step: int | None = None) -> None:
    """So that a change of settings can keep to this route, whatever its new rank."""
    st.session_state[f"{side}-shown"] = stations, step


def _settings(page: Page, setup: Setup, journey: Journey, can_lift_mask: bool) -> None:
    def bound(name: str) -> dict[str, Any]:
        return _bound(page, setup, journey, name, setup.search.value(name))

    st.segmented_control(
        "Search",
        list(STRATEGY_NAMES),
        format_func=STRATEGY_NAMES.__getitem__,
        required=True,
        help=KEYWORDS["strategy"]["description"],
        **bound("strategy"),
    )
    shown = [name for name, schema in NUMBERS.items() if setup.search.strategy in schema.get("strategies", STRATEGIES)]
    for column, name in zip(cycle(st.columns(2)), ["beam", *shown]):
        schema = KEYWORDS[name]
        label = "Draws" if (name, setup.search.strategy) == ("beam", SAMPLE) else schema["title"]
        column.number_input(label, *bounds(name), step=schema.get("step"), help=schema["description"], **bound(name))
    st.toggle(KEYWORDS["by_minutes"]["title"], help=KEYWORDS["by_minutes"]["description"], **bound("by_minutes"))
    with explained():
        if parts := page.router(setup.model).parts:
            chosen = _bound(page, setup, journey, "without", list(setup.without))
            st.multiselect("Switch off", parts, placeholder="Nothing", help=PARTS_HINT, **chosen)
    if setup.can_lift_mask and can_lift_mask:
        hint = (
            "With the mask on, the model may move only to a neighbouring station. With it off, the model may name any "
            "station, and so can jump."
        )
        st.toggle("Adjacency mask", help=hint, **bound("mask"))
    trained = setup.model if setup.model in page.models else split_snapshot(setup.model)[0]
    if trained != EXACT and (snapshots := snapshots_of(page.models[trained])):
        ages = {name: f"{split_snapshot(name)[1]:,} routes" for name in snapshots}
        ages |= {trained: "Fully trained"} if page.models[trained].usable else {}
        st.session_state[key := f"{setup.key}-snapshot"] = setup.model
        cleared = (f"{setup.key}_route", f"{setup.key}_retry", "step", "force")
        st.selectbox(
            "Snapshot",
            list(ages),
            format_func=ages.__getitem__,
            key=key,
            help="The model as it was after training on this many routes.",
            on_change=lambda: url.write({setup.key: st.session_state[key]}, cleared),
        )


def _bound(page: Page, setup: Setup, journey: Journey, name: str, value: Any) -> dict[str, Any]:
    key = f"{setup.key}_{name}"

    def change() -> None:
        new = st.session_state[key]
        changes = {key: int(new) if isinstance(new, bool) else f"{new:g}" if isinstance(new, float) else new}
        if name == "strategy":  # each has settings that the others do not show
            changes |= {f"{setup.key}_{own}": None for own, schema in NUMBERS.items() if "strategies" in schema}
        changed = setup if name == "without" else setup.changed(**{name: new})
        url.write(changes | _kept_selection(page, changed, journey, name == "temperature"), [f"{setup.key}_retry"])

    return url.bound(key, value, on_change=change)


def _kept_selection(page: Page, setup: Setup, journey: Journey, keep_route: bool) -> dict[str, Any]:
    """Temperature only reweighs the choices, so the same route stays shown. The other settings show their first."""
    key, (stations, step) = f"{setup.key}_route", st.session_state.get(f"{setup.key}-shown", (None, None))
    followed = st.session_state.get("followed") == setup.key
    if not keep_route or stations is None:
        return {key: None} | ({"step": None, "force": None} if followed else {})
    with contextlib.suppress(TubeulatorError):
        rows = [outcome.stations for outcome in setup.explain(page, journey, followed).first_attempt.outcomes]
        if stations in rows:
            return {key: rows.index(stations) + 1} | ({"step": step} if followed and step else {})
        st.toast(markdown_text(f"At temperature {setup.search.temperature:g}, that route is no longer in the beam."))
    return {key: None} | ({"step": None, "force": None} if followed else {})
