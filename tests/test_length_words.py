"""What Journey length says of its chart."""

import pandas as pd
import pytest

from tests.test_pages import html, visit
from tubeulator.training.evaluation.tables import length_words


def words(shares, pairs):
    stations = [f"{2 * i + 2}–{2 * i + 3}" for i in range(len(shares))]
    return length_words(pd.DataFrame({"model": "gru", "stations": stations, "pairs": pairs, "top1": shares}), "top1")


@pytest.mark.parametrize(
    ("shares", "pairs", "said"),
    [
        ([0.9, 0.7, 0.3], 1000, "falls from 90% on journeys of 2–3 stations to 30% on those of 6–7."),
        ([0.9, 0.92, 0.94], 1000, "rises from 90.0% on journeys of 2–3 stations to 94.0% on those of 6–7."),
        ([0.9, 0.92, 0.94], 50, "no clear difference"),
        ([1, 1, 1], 1000, "no clear difference"),
        ([0.5], 1000, "no clear difference"),
        ([0.9, 0.9, 0.9, 0.5], [3100, 3000, 3000, 20], "to 50% on those of 8–9."),
    ],
)
def test_a_change_is_reported_either_way_if_it_is_clear(shares, pairs, said):
    assert said in words(shares, pairs)


def test_the_published_recipes_are_said_to_do_better_on_long_journeys(shipped):
    page = html(visit("pages/length.py"))
    for model, label in (("gru", "GRU"), ("hybrid", "Hybrid")):
        by_length = shipped(f"{model}-published").manifest.evaluation.by_length
        assert by_length["21-30"].greedy > by_length["6-10"].greedy and f"{label}, published recipe rises" in page
    assert "the opposite of what the posts found" in page
