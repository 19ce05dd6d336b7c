"""Disruptions in words: what is written is read back as the same disruptions."""

import numpy as np
import pandas as pd
import pytest

from tests.networks import automaton_of, random_network, town
from tests.test_disruptions import random_journeys
from tubeulator import JourneyError
from tubeulator.routing.disruption_text import disruptions_text
from tubeulator.routing.disruptions import delay
from tubeulator.routing.requests import RequestReader

AWKWARD = {"A": "Elm – Oak", "B": "Elm", "C": "Avoiding Farm", "D": "Mill; shut", "E": "Gate closed", "H": "None"}


@pytest.mark.parametrize("network", [town(AWKWARD, red="Red suspended, 2"), *map(random_network, range(3))])
def test_what_is_written_is_read_back(network):
    topology = automaton_of(network).topology
    reader = RequestReader(topology)
    for disruptions in [(), (delay(0, 1.23456789),), *(j.disruptions for j in random_journeys(topology, 0, 60))]:
        assert reader.in_words(disruptions_text(topology, disruptions)) == disruptions


def test_words_mean_what_the_keywords_do(london):
    typed = "victoria line suspended;Jubilee suspended, Stanmore - Neasden; Bank shut; Central delayed x2; avoid Angel"
    named = {"suspended": ["Victoria", ("Jubilee", "Stanmore", "Neasden")], "shut": "Bank", "delayed": {"Central": 2}}
    assert london.journey("Oval", "Epping", disruptions=typed) == london.journey(
        "Oval", "Epping", avoid="Angel", **named
    )


def test_a_table_gives_each_row_its_own_and_names_a_bad_one(london):
    reader, table = london.reader, pd.DataFrame({"disruptions": ["Bank shut", np.nan, "none", ""]})
    assert reader.by_row(table) == [reader.disruptions(shut="Bank"), (), (), ()]
    assert reader.by_row(table.rename(columns={"disruptions": "other"})) == [()] * 4
    for cell, cause in (("snow", "“snow” is not a disruption"), ("Bnak shut", "no station called"), (3, "in words")):
        with pytest.raises(JourneyError, match=f"Row 1 .*{cause}"):
            reader.by_row(pd.DataFrame({"disruptions": ["", cell]}))
