"""What the pages of stored results say of a model that was taught a cost."""

import streamlit as st

from tubeulator.models.checkpoints.catalogue import Entry
from tubeulator.models.checkpoints.lessons import caveat_words
from tubeulator.models.labels import model_label
from tubeulator.routing.own_cost import Cost, OwnCost
from tubeulator.text.markup import markdown_text


def taught_cost(entry: Entry | None) -> OwnCost | None:
    return entry.manifest.config.cost if entry and entry.manifest else None


def say_how_judged(entry: Entry | None, by_cost: str, by_function: str) -> None:
    """Each is the sentence for that kind of cost. Nothing is said of a model whose figures need no caveat."""
    if entry and (caveat := caveat_words(entry.manifest)):
        judged = "" if not (cost := taught_cost(entry)) else by_cost if isinstance(cost, Cost) else by_function
        st.caption(markdown_text(f"{model_label(entry.name)}: {caveat} {judged}".strip()))


def say_how_charted(entry: Entry | None) -> None:
    with_fastest = "with the fastest route, which it does not aim for."
    say_how_judged(
        entry,
        f"“First within a minute” compares it with the cheapest route. Every other measure compares it {with_fastest}",
        "Its cost is a function, for which the cheapest route cannot be found, so these measures compare it "
        f"{with_fastest}",
    )
