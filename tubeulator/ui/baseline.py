"""The disruptions that Passengers compares with, in place of the usual day."""

import streamlit as st

from tubeulator.routing.disruptions import Disruptions, disruption_words
from tubeulator.text.markup import markdown_text
from tubeulator.ui import links, url
from tubeulator.ui.page import Page

KEEP = "Further disruptions are then measured against these, and not against the usual day."


def read_baseline(page: Page) -> Disruptions:
    parameters = {key: st.query_params.get_all(own) for key, own in zip(url.DISRUPTIONS, url.BASELINE)}
    return links.read_disruptions(
        page.city.exact.reader, parameters, lambda key, why: url.reject(f"baseline_{key}", why)
    )


def baseline_buttons(page: Page, disruptions: Disruptions, baseline: Disruptions) -> None:
    if disruptions and disruptions != baseline:
        kept = dict(zip(url.BASELINE, links.disruption_parameters(page.topology, disruptions).values()))
        st.button("Keep as baseline", icon=":material/keep:", help=KEEP, on_click=url.write, args=(kept,))
    if baseline:
        words = "; ".join(disruption_words(page.topology, each) for each in baseline)
        label = f"{markdown_text(f'Baseline: {words}')} :material/close:"
        st.button(label, "baseline", icon=":material/keep:", on_click=url.write, args=({}, url.BASELINE), wrap=True)
