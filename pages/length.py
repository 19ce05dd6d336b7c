"""Journey length: accuracy on the test split, and under each disruption."""

from functools import partial

import streamlit as st

from tubeulator.drawing.charts import accuracy as charts
from tubeulator.routing.own_cost import Cost
from tubeulator.text.markup import html_text
from tubeulator.training.evaluation import tables as accuracy
from tubeulator.training.evaluation.failures import by_own_cost
from tubeulator.training.evaluation.metrics import METRICS, TEST_NAMES
from tubeulator.training.evaluation.stress_tables import stress_by_length
from tubeulator.ui import cache, url
from tubeulator.ui.evaluating import offer_evaluations
from tubeulator.ui.own_costs import say_how_charted, taught_cost
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.widgets import chart, csv_button, show_table

INTRODUCTION = (
    "One wrong turn spoils a route, so long journeys should be harder. These are test journeys, whose pairs of "
    "stations were held out of training. A route counts as right when it is one of the exact router's three best. "
    "Intervals are 95%."
)
CHANGE_WITH_LENGTH = ("gru-published", "hybrid-published", "gru@12288")


def opening_models(page: Page) -> list[str]:
    """Ours are nearly always right at every length, so by themselves they would show little."""
    sides = [page.model_on(side) for side in url.SIDES]
    if any(side in st.query_params for side in url.SIDES):
        return sides
    return [*sides, *(name for name in CHANGE_WITH_LENGTH if page.entry(name))]


with open_page("Journey length", INTRODUCTION) as page:
    offer_evaluations(page)
    picker, measure = st.columns([2, 2], vertical_alignment="bottom")
    with picker:
        chosen = page.models_picker(page.with_snapshots(page.finished), opening_models(page))
    by_cost = {name for name in chosen if isinstance(taught_cost(page.entry(name)), Cost)}
    metric = url.choice("metric", list(charts.METRIC_NAMES), "top1_within_1min" if by_cost else "greedy")
    measure.segmented_control(
        "Measure",
        list(charts.METRIC_NAMES),
        format_func=charts.METRIC_NAMES.__getitem__,
        required=True,
        wrap=True,
        **url.bound("metric", metric),
    )

    pairs, evaluations, cases = {}, {}, {}
    for name in chosen:
        with explained(entry := page.entry(name), page.topology):
            assert entry and entry.manifest and entry.manifest.evaluation
            pairs[name], evaluations[name] = cache.test_pairs(entry, page.topology), entry.manifest.evaluation
            if "stress" in entry.manifest.files:
                cases[name] = cache.test_pairs(entry, page.topology, "stress")
            if name in by_cost:
                for tables in (each for each in (pairs, cases) if name in each):
                    tables[name] = by_own_cost(tables[name])
                share = float(pairs[name]["top1_within_1min"].mean())
                evaluations[name] = evaluations[name].model_copy(update={"top1_within_1min": share})
            page.show_timetable_notice(entry)
            say_how_charted(entry)
    if not pairs:
        st.stop()

    accuracy_chart = partial(charts.accuracy_chart, narrow=page.screen.narrow)
    by_length = accuracy.accuracy_table(pairs, evaluations, metric, "length")
    st.html(f'<p class="verdict">{html_text(accuracy.length_words(by_length, metric))}</p>')
    chart(accuracy_chart(by_length, metric, "length", compounding=True), "length", "Accuracy by number of stations")
    st.caption(
        "The dashed curve is $p^T$: the accuracy to expect from $T$ independent steps, each right with the model's "
        "measured teacher-forced accuracy $p$. Lengths with few journeys are pooled, and the band is the 95% interval."
    )
    csv_button(by_length, "by-stations")
    for column, (group, title) in zip(
        st.columns(2, gap="medium"), {"bucket": "By length bucket", "changes": "By number of changes"}.items()
    ):
        with column:
            st.subheader(title, anchor=False)
            table = accuracy.accuracy_table(pairs, evaluations, metric, group)
            chart(accuracy_chart(table, metric, group), group, title)
            csv_button(table, f"by-{group}")

    st.subheader("The whole test split", anchor=False)
    summary = accuracy.summary_table(evaluations)
    show_table(summary, "summary", shares=[*METRICS, *summary.columns[3 + len(METRICS) :]])
    st.caption(
        "Step and head accuracies are teacher-forced: the model is fed the right route so far. For every other "
        "figure, it follows its own choices."
    )

    stressed, reported = st.columns(2, gap="medium")
    with stressed:
        st.subheader("Under disruption, by length", anchor=False)
        test = url.choice("test", list(TEST_NAMES), "closed")
        st.pills(
            "Test",
            list(TEST_NAMES),
            format_func=TEST_NAMES.__getitem__,
            required=True,
            wrap=True,
            label_visibility="collapsed",
            **url.bound("test", test),
        )
        disrupted = stress_by_length(cases, test, "top1_within_1min")
        if disrupted.empty:
            st.info(
                "These models have no stored cases of this test. Snapshots store none, and a network with no detours "
                "has none."
            )
        else:
            chart(accuracy_chart(disrupted, "top1_within_1min", "bucket"), "disrupted", TEST_NAMES[test])
            st.caption("How often the beam's first route is within a minute of the fastest route that is still open.")
            csv_button(disrupted, "disrupted-by-length")
    with reported:
        st.subheader("As reported in the posts", anchor=False)
        show_table(accuracy.REPORTED, "reported", shares=["greedy", "any_in_beam"], digits=1)
        st.caption(
            "These are Louis Maddox's figures, on his own London data, reference routes and split. They were not "
            "measured here, and are not directly comparable. The full hybrid's 86.0% is derived, from its greedy "
            "figure and the gap that he gives. He reports the GRU falling from over 90% on short journeys to 30% on "
            "the longest."
        )
