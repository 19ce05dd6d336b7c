"""Experiments: the posts' claims, measured again."""

import pandas as pd
import streamlit as st

from tubeulator.analysis.experiments import arms_table
from tubeulator.evaluation.metrics import METRICS
from tubeulator.experiments.declared import EXPERIMENTS, Experiment
from tubeulator.experiments.results import ExperimentResult, load_result, result_path
from tubeulator.experiments.verdicts import NOT_REPRODUCED, REPRODUCED, judge_claim
from tubeulator.markup import markdown_text
from tubeulator.plots.charts import experiments as charts
from tubeulator.plots.palette import model_colour
from tubeulator.ui import url
from tubeulator.ui.page import Page, chart, csv_button, explained, open_page, show_table

INTRODUCTION = (
    "The experiments in the posts, run again on our data with the same small budget for every arm. Each arm is one "
    "short run with one seed, so a verdict is evidence, not proof. Intervals are 95%, over the journeys measured."
)
BADGES = {REPRODUCED: "green", "Better": "green", NOT_REPRODUCED: "red", "Worse": "red"}


def show(page: Page, experiment: Experiment, result: ExperimentResult) -> None:
    rows = [(claim.text, *judge_claim(claim, result)) for claim in experiment.claims]
    verdicts = pd.DataFrame(rows, columns=["Claim", "Verdict", "Our measurement"])
    badges = verdicts["Verdict"].map(lambda word: f":{BADGES.get(word, 'gray')}-badge[{word}]")
    st.table(verdicts.map(markdown_text).assign(Verdict=badges), border="horizontal", hide_index=True)
    csv_button(verdicts, "verdicts")

    table, colour = arms_table(result), model_colour(experiment.decoder)
    if "pairs" in table:
        measured = table.dropna(subset="pairs")
        metrics = list(dict.fromkeys(["greedy", "any_in_beam", *(claim.metric for claim in experiment.claims)]))
        figures = {
            "Greedy against beam": charts.metrics_chart(measured, metrics, colour),
            "Entropy at forks": charts.entropy_chart(measured, colour),
            "Anywhere in the beam, by width": charts.width_chart(result, colour),
        }
        for column, (title, figure) in zip(st.columns([4, 3, 4], gap="medium"), figures.items()):
            with column:
                st.subheader(title, anchor=False)
                chart(figure, title)
    show_table(table, "arms", shares=list(METRICS), digits=1)
    budget = ", ".join(f"{key}={value}" for key, value in experiment.budget.items())
    elsewhere = " These results are not for the network chosen above." * (
        result.network.fingerprint != page.topology.fingerprint
    )
    st.caption(
        markdown_text(
            f"Measured on validation journeys of {result.network.title}.{elsewhere} Every arm is the "
            f"{experiment.decoder} decoder, on the {experiment.profile} profile with {budget}. To rerun it: tubeulator "
            f"experiment {experiment.name}"
        )
    )


with open_page("Experiments", INTRODUCTION) as page:
    name = url.choice("experiment", list(EXPERIMENTS), next(iter(EXPERIMENTS)))
    st.pills(
        "Question",
        list(EXPERIMENTS),
        format_func=lambda key: key.replace("-", " ").capitalize(),
        required=True,
        label_visibility="collapsed",
        **url.bound("experiment", name),
    )
    experiment = EXPERIMENTS[name]
    st.header(experiment.question, anchor=False)
    st.markdown(f"**The posts:** {markdown_text(experiment.reported)}")
    with explained():
        if path := result_path(name, page.topology.fingerprint):
            show(page, experiment, load_result(path))
        else:
            st.info(f"There is no stored result. To make one, run `tubeulator experiment {name}`.")
