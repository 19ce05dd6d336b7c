"""Experiments: the posts' claims, measured again."""

import pandas as pd
import streamlit as st

from tubeulator.drawing.charts import experiments as charts
from tubeulator.drawing.charts.figures import GREY
from tubeulator.drawing.palette import model_colour
from tubeulator.errors import ConfigError
from tubeulator.network.files import earlier_fingerprints
from tubeulator.text.markup import markdown_text
from tubeulator.text.wording import counted
from tubeulator.training.evaluation.comparing import CHEAPEST
from tubeulator.training.evaluation.metrics import METRICS, TEST_NAMES
from tubeulator.training.experiments.declared import OURS, our_experiment
from tubeulator.training.experiments.design import Experiment, measure_name, measure_words
from tubeulator.training.experiments.results import ExperimentResult, load_result, own_experiments, result_path
from tubeulator.training.experiments.tables import (
    arms_table,
    changed_words,
    interval_words,
    losses_by_length,
    probes_table,
    seeds_table,
    verdicts_table,
)
from tubeulator.training.experiments.verdicts import CAUSES_COLLAPSE, NO, NOT_REPRODUCED, REPRODUCED, YES
from tubeulator.training.planning import DEFAULT_MODEL
from tubeulator.ui import hosting, url
from tubeulator.ui.page import Page, explained, open_page
from tubeulator.ui.widgets import chart, csv_button, show_table

INTRODUCTION = (
    "These experiments test the claims of Louis Maddox's “Model Trains” blog posts, and some questions of our own. "
    "Every arm (one variant of a model) has the same small training budget. The runs are short and the data is ours, "
    "so a verdict is evidence, not proof."
)
BADGES = {
    **dict.fromkeys((REPRODUCED, "Better"), "green"),
    **dict.fromkeys((NOT_REPRODUCED, "Worse", CAUSES_COLLAPSE), "red"),
    **dict.fromkeys((YES, NO, "Needed"), "blue"),  # an answer, which is neither good nor bad
}


def say_where_measured(page: Page, result: ExperimentResult) -> None:
    if result.network.fingerprint == page.topology.fingerprint:
        return
    if result.network.fingerprint in earlier_fingerprints(page.topology.fingerprint):
        words = "These results are from an earlier timetable of this network."
    else:
        words = f"These results are for {result.network.title}, not for {page.topology.network.title}."
    st.info(markdown_text(words))


def show_charts(experiment: Experiment, result: ExperimentResult, measured: pd.DataFrame) -> None:
    mixed, seeded = (
        any(arm.model or arm.checkpoint or arm.init or experiment.init for arm in experiment.arms.values()),
        any(len(arm.seeds) > 1 for arm in result.arms),
    )
    colour = GREY if mixed else model_colour(experiment.model or DEFAULT_MODEL)  # a colour always means one model
    claims = experiment.judged(result.by_cost)
    wanted = dict.fromkeys(["greedy", "any_in_beam", *(claim.measure for claim in claims if not claim.stress)])
    metrics = [metric for metric in wanted if metric in measured and measured[metric].notna().all()]
    seeds = seeds_table(result, metrics) if seeded else None
    figures = {
        "Accuracy": charts.metrics_chart(measured, metrics, colour, seeds),
        "Anywhere in the beam, by width": charts.width_chart(result, colour),
    }
    if "first_probability" in measured and any(claim.expect.startswith("collapses") for claim in experiment.claims):
        figures["The first route's probability"] = charts.first_route_chart(measured, colour)
        figures["Entropy at forks between good routes"] = charts.entropy_chart(measured, colour, "entropy_bits")
    if any(claim.expect == "explodes" for claim in experiment.claims):
        figures = {"Last training loss (dotted: exploded)": charts.loss_chart(measured, colour)} | figures
    if not (by_length := losses_by_length(experiment, result)).empty:
        figures = {
            "What each part is worth, by length": charts.length_chart(by_length),
            "Accuracy": figures["Accuracy"],
        }
    for test in experiment.stress_tests:
        own = dict.fromkeys([measure_name("top1_within_1min", test), *(c.measure for c in claims if c.stress == test)])
        if shown := [name for name in own if name in measured and measured[name].notna().all()]:
            counts = measured.assign(pairs=max(arm.cases.get(test, 0) for arm in result.arms))
            ticks = seeds_table(result, shown) if seeded else None
            figures[f"Stress test: {TEST_NAMES[test].lower()}"] = charts.metrics_chart(counts, shown, colour, ticks)
    columns = [column for _ in range(0, len(figures), 2) for column in st.columns(2, gap="large")]
    for column, (title, figure) in zip(columns, figures.items()):
        with column:
            st.subheader(title, anchor=False)
            chart(figure, title, title)


def show_verdicts(page: Page, verdicts: pd.DataFrame) -> None:
    badges = verdicts["Verdict"].map(lambda word: f":{BADGES.get(word, 'gray')}-badge[{word}]")
    shown = verdicts.map(markdown_text).assign(Verdict=badges)
    if page.screen.narrow:  # four columns would leave a word to a line
        rows = shown.itertuples(index=False)
        cells = [
            f"**{claim}** {verdict}  \n{seen}" + (f"  \n:gray[Judged by: {rule}]" if rule else "")
            for claim, verdict, seen, rule in rows
        ]
        shown = pd.DataFrame({shown.columns[0]: cells})
    st.table(shown, border="horizontal", hide_index=True)


def show(page: Page, experiment: Experiment, result: ExperimentResult) -> None:
    verdicts, table = verdicts_table(experiment, result), arms_table(result)
    show_verdicts(page, verdicts)
    if experiment.departures:
        st.markdown(f"**Where we depart from the posts:** {markdown_text(experiment.departures)}")
    if missing := [label for label in experiment.arms if label not in table["arm"].tolist()]:
        st.info(markdown_text(f"These arms have not been run as the experiment now stands: {'; '.join(missing)}."))
    if changed := changed_words(result):
        st.info(markdown_text(changed))
    if all(runs := sorted(len(arm.seeds) for arm in result.arms)):
        each = f"{runs[0]} to {runs[-1]} seeds" if runs[0] < runs[-1] else counted(runs[0], "seed")
        st.caption(f"Each arm has {each}. Intervals are 95%. {' '.join(interval_words(experiment, result))}")
    else:
        st.caption(
            "This result is from an earlier design, with one seed and unpaired intervals. Rerun it to replace it."
        )
    csv_button(verdicts, "verdicts")
    if "pairs" in table:
        show_charts(experiment, result, table.dropna(subset="pairs"))
    if result.probes:
        st.subheader("What a linear probe can read from the states", anchor=False)
        st.caption(
            "A figure shows learning only where it beats both controls: an untrained model, and the station alone."
        )
        show_table(probes_table(result), "probes")
    in_words = {name: measure_words(name) for name in table if ":" in name}
    shares = [*METRICS, "all_in_three", "first_probability", CHEAPEST, *in_words.values()]
    show_table(table.rename(columns=in_words), "arms", shares=shares, digits=1)
    trains = [arm for arm in experiment.arms.values() if not arm.checkpoint]
    profiles = " or ".join(dict.fromkeys(map(experiment.profile_of, trains)))
    starts = " or ".join(dict.fromkeys(filter(None, (arm.init or experiment.init for arm in trains))))
    budget = " ".join(f"{key}={value}" for key, value in experiment.settings.items()) if trains else ""
    how = f"by the {profiles} profile{f', starting from {starts}' if starts else ''}{', with:' if budget else '.'}"
    trained = f" Trained {how}" if trains else ""
    st.caption(markdown_text(f"Measured on validation journeys of {result.network.title}.{trained}"))
    if budget:
        st.code(budget, language=None, wrap_lines=True)
    if result.design is None and not hosting.read_only():
        st.caption(f"To rerun it: `tubeulator experiment {experiment.name}`")


with open_page("Experiments", INTRODUCTION) as page:
    names = [*OURS, *own_experiments(page.topology.fingerprint)]
    name = url.choice("experiment", names, OURS[0])
    st.pills(
        "Question",
        names,
        format_func=lambda key: key.replace("-", " ").capitalize() if key in OURS else markdown_text(f"Yours: {key}"),
        required=True,
        wrap=True,
        label_visibility="collapsed",
        **url.bound("experiment", name),
    )
    with explained():
        path = result_path(name, page.topology.fingerprint)
        assert path
        say_where_measured(page, result := load_result(path))
        if not (experiment := our_experiment(name) if name in OURS else result.design):
            raise ConfigError(f"{path} does not say which experiment produced it. Run that experiment again.")
        st.header(markdown_text(experiment.question or experiment.name), anchor=False)
        for lead, text in (("The posts", experiment.reported), ("The runs", experiment.method)):
            if text:
                st.markdown(f"**{lead}:** {markdown_text(text)}")
        show(page, experiment, result)
