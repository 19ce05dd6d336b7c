"""Stress test: what disruptions cost across the whole map, and how the models fare in the six tests."""

import math
from dataclasses import replace

import numpy as np
import streamlit as st

from tubeulator.drawing.charts.accuracy import stress_chart, width_chart
from tubeulator.drawing.maps.stress import bands_html, draw_minutes
from tubeulator.errors import JourneyError
from tubeulator.models.config import NAVIGATOR
from tubeulator.models.labels import model_label
from tubeulator.routing.disruptions import Disruptions
from tubeulator.routing.journey import Journey
from tubeulator.search.words import blindness_words
from tubeulator.text.markup import html_text, markdown_text
from tubeulator.text.wording import counted, heading, some_of
from tubeulator.training.evaluation.metrics import STRESS_METRICS, TEST_NAMES
from tubeulator.training.evaluation.stress_tables import line_to_suspend, stored_widths, stress_table, width_words
from tubeulator.ui import cache, map_clicks, url
from tubeulator.ui.browser import open_in_explorer
from tubeulator.ui.disruption_controls import disruption_chips, disruption_panel, station_names, suggest_suspending
from tubeulator.ui.evaluating import offer_evaluations
from tubeulator.ui.journey_controls import Request, read_request
from tubeulator.ui.map_key import map_key
from tubeulator.ui.menu import PAGES
from tubeulator.ui.model_lists import model_list
from tubeulator.ui.own_costs import say_how_charted, say_how_judged
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.setups import Setup, read_setups
from tubeulator.ui.sides import side_controls
from tubeulator.ui.widgets import Column, chart, choice_table, csv_button, show_table

INTRODUCTION = (
    "The maps show the journey from every station to one destination. Click a station to open its journey, or a "
    "section of track to disrupt it. The results of six stored stress tests are below."
)
COLOURINGS = {"cost": "What the disruptions cost", "loss": "What each model loses"}
HEIGHT = 400


def minutes_map(
    page: Page, end: int, disruptions: Disruptions, minutes: np.ndarray, key: str, share: float, title: str
) -> None:
    def note(lost: float) -> str:
        return f"{lost:+.1f} min" if math.isfinite(lost) else "Never arrives" if math.isinf(lost) else "Cut off"

    canvas = page.canvas(range(page.topology.size), share, HEIGHT)
    draw_minutes(canvas, end, disruptions, minutes, list(map(note, minutes)))
    map_clicks.clickable_map(canvas, key, title=f"{title}, to {page.topology.name(end)}")


def disruption_cost(page: Page, end: int, disruptions: Disruptions) -> None:
    costs = cache.costs(page.city.exact, end, disruptions)
    slowed, cut_off = (costs["cost"] > 1).sum(), (costs["minutes"].isna() & costs["usual_minutes"].notna()).sum()
    words = (
        f"{counted(slowed, 'station')} slowed by over a minute, and {cut_off:,} cut off, even by the fastest routes."
    )
    st.html(f'<p class="verdict">{html_text(words)}</p>')
    map_column, table_column = st.columns([3, 2], gap="medium")
    with map_column:
        minutes_map(page, end, disruptions, costs["cost"].to_numpy(), "map-cost", 0.6, "Minutes added")
    ranked = costs.drop(index=end).dropna(subset="usual_minutes")
    ranked = ranked.sort_values("cost", ascending=False, kind="stable").reset_index(names="origin")
    stranded = ranked["station"][ranked["minutes"].isna()].tolist()
    columns = [
        Column("rank", "#", 0),
        Column("station", "From"),
        Column("usual_minutes", "Usual", 1, "Minutes"),
        Column("minutes", "Now", 1, "The journey's minutes, which are blank for a station that is cut off"),
        Column("cost", "Cost", 1, "Minutes added", signed=True),
    ]
    with table_column:
        rows = ranked.assign(rank=ranked.index + 1).to_dict("records")
        row = choice_table("costs", "The most slowed stations", rows, columns, height=HEIGHT - (40 if stranded else 0))
        cut = f"Cut off: {some_of(stranded, 6)}. " if stranded else ""
        st.caption(markdown_text(f"{cut}Click a row to open its journey."))
    if row is not None:
        open_journey(page, int(ranked["origin"][row]), end)


def open_journey(page: Page, origin: int, end: int) -> None:
    journey = {"from": [page.topology.name(origin)], "to": [page.topology.name(end)], "exact": ["1"]}
    open_in_explorer(journey, [*url.DISRUPTIONS, *url.SETTINGS, "beam", "temperature"])


def model_loss(page: Page, setup: Setup, end: int, disruptions: Disruptions) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        side_controls(page, setup, Journey(end, end, disruptions=disruptions), can_lift_mask=False)
    router, options = setup.router(page), replace(setup.search, mask=None)
    with st.spinner("Routing from every station…"):
        lost = cache.losses(router, page.city.exact, end, disruptions, options)
    minutes_map(
        page, end, disruptions, lost, f"map-loss-{setup.key}", 0.5, f"Minutes lost by {model_label(setup.model)}"
    )
    routed = counted(int((~np.isnan(lost)).sum()), "station")
    st.html(f"<b>Within a minute of the fastest from {(lost <= 1).sum():,} of {routed}.</b>")
    say_how_judged(page.entry(setup.model), *["This map shows how many minutes it gives up for a lower cost."] * 2)
    if setup.search.by_minutes:
        st.caption("Each of these routes is the fastest in the model's beam, so the timetable shares the credit.")
    if setup.search.rounds is not None:
        st.caption(f"It ran {counted(setup.search.rounds, 'round')} of message passing, as set on Explore.")
    if disruptions and setup.config and not router.reads_disruptions:
        st.caption(blindness_words(setup.config.abilities.names_stations))


def live_maps(page: Page, request: Request) -> None:
    end, disruptions = page.city.exact.find(request.destination), request.disruptions
    colouring = url.choice("colour", list(COLOURINGS), "cost" if disruptions else "loss")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        names = station_names(page.topology)
        st.selectbox("To", names, **url.bound("to", request.destination, url.SELECTION))
        if not disruptions and (line := line_to_suspend(page.topology, end)) is not None:
            suggest_suspending(page, line)
        disruption_panel(page, disruptions)
        st.segmented_control(
            "Colour by",
            list(COLOURINGS),
            format_func=COLOURINGS.__getitem__,
            required=True,
            label_visibility="collapsed",
            **url.bound("colour", colouring),
        )
    disruption_chips(page, disruptions)
    if place := request.places[1]:
        others = [page.topology.name(station) for station in page.city.exact.reader.end(place) if station != end]
        words = f"These maps go to one station, and {place} is several. This is {request.destination}"
        st.info(markdown_text(f"{words}; you can also choose {' or '.join(others)}."), icon=":material/info:")
    try:
        Journey(-1, end, disruptions=disruptions).check(page.topology)
    except JourneyError as error:
        st.info(markdown_text(str(error)), icon=":material/info:")
        return
    if colouring == "cost":
        disruption_cost(page, end, disruptions)
    else:
        for setup, column in zip(read_setups(page, request.beam).values(), st.columns(2, gap="medium")):
            with column, explained():
                model_loss(page, setup, end, disruptions)
    st.html(bands_html(page.screen.ink, failures=colouring == "loss"))
    map_key(page)


def stored_tests(page: Page) -> None:
    st.header("The six tests", anchor=False)
    offer_evaluations(page)
    picker, measure = st.columns([2, 2], vertical_alignment="bottom")
    with picker:
        chosen = page.models_picker(page.finished, [*map(page.model_on, url.SIDES), NAVIGATOR, "transformer"])
    metric = url.choice("within", list(STRESS_METRICS), "top1_within_1min")
    measure.segmented_control(
        "Measure", list(STRESS_METRICS), format_func=heading, required=True, wrap=True, **url.bound("within", metric)
    )
    manifests = {name: manifest for name in chosen if (manifest := page.models[name].manifest)}
    table = stress_table({name: m.evaluation for name, m in manifests.items() if m.evaluation}, metric)
    if table.empty:
        st.info("These models have no stored figure for that measure, or every disruption cuts its journey off.")
        return
    chart(stress_chart(table, metric), "stress", heading(metric))
    for name in chosen:
        page.show_timetable_notice(page.models[name])
        say_how_charted(page.models[name])
    blind = [model_label(name) for name, manifest in manifests.items() if not manifest.config.sees_disruptions]
    st.caption(
        f"Each test disrupts the fastest route of up to {table['pairs'].max():,} test journeys, or adds a random "
        "waypoint, and compares the model's route with the fastest that is still open. Retries do not count. "
        "Intervals are 95%."
        + (
            " These models are not given the disruptions as an input, and see only the mask: "
            f"{markdown_text(', '.join(blind))}."
            if blind
            else ""
        )
    )
    with st.expander("As a table"):
        named = table.assign(model=table["model"].map(model_label), test=table["test"].map(TEST_NAMES))
        show_table(named, "stress", shares=[metric, "low", "high", "retried"], digits=1)
    link = url.shared_parameters() | {"kind": ["closed"]}
    st.page_link(PAGES["Failures"], label="See each test's misses", icon=":material/arrow_forward:", query_params=link)


def wider_beams(page: Page) -> None:
    tested = {
        name: (manifest, list(manifest.evaluation.stress))
        for name in page.finished
        if (manifest := page.models[name].manifest) and manifest.evaluation and manifest.evaluation.stress
    }
    if not (names := list(tested)):
        return
    st.header("What a wider beam adds", anchor=False)
    sides = [name for name in map(page.model_on, url.SIDES) if name in tested]
    manifest, tests = tested[name := url.choice("widened", names, (sides or names)[-1])]
    test = url.choice("test", list(TEST_NAMES), "three")
    table = stored_widths(manifest, test := test if test in tests else tests[0])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model_list("Model", names, page.model_words, **url.bound("widened", name, among=names))
        st.selectbox("Test", tests, format_func=TEST_NAMES.__getitem__, **url.bound("test", test))
        hint = (
            "This model stores only width 1 and its usual width. Switch this on to search the same journeys at the "
            "other widths."
        )
        asked = len(table) <= 2 and st.toggle(
            "Measure every width", help=hint, **url.bound("widths", url.flag("widths"))
        )
    if asked:
        with explained(page.models[name], page.topology), st.spinner("Searching at each width…", show_time=True):
            table = cache.widths(page.router(name), test)
    if table.empty:
        st.info("This model stores no such figures. Switch on “Measure every width”.")
        return
    st.html(f'<p class="verdict">{html_text(width_words(table))}</p>')
    chart(width_chart(table, name), "accuracy-by-width", f"{model_label(name)}: {TEST_NAMES[test].lower()}")
    st.caption(
        f"This is measured on {counted(table['pairs'].max(), 'test journey')}. The gap is the gain from ranking the "
        "beam by the timetable. To rank a beam that way, switch on “Fastest first” in a side's settings, or pass "
        "`--by-minutes`."
    )
    say_how_judged(
        page.models[name], *["Both rankings are compared with the fastest route, which it does not aim for."] * 2
    )
    csv_button(table, "by-width")


with open_page("Stress test", INTRODUCTION) as page:
    with st.container(key="link-notices"):
        request = read_request(page)
    st.session_state["followed"] = None
    live_maps(page, request)
    click = map_clicks.take_click()
    if "station" not in click:
        map_clicks.offer_click(page, request, click)
    elif click["station"] != (end := page.city.exact.find(request.destination)):
        open_journey(page, click["station"], end)
    else:
        st.toast(
            markdown_text(f"{request.destination} is the destination. Click another station for its journey here.")
        )
    stored_tests(page)
    wider_beams(page)
