"""What a change in service costs, and whom."""

import math
import random
from itertools import permutations

import numpy as np
import pytest

import tubeulator as tb
from tests.networks import town
from tests.passengers.cities import grid_city, random_journeys
from tests.passengers.enumerating import ways
from tests.passengers.test_router import table_of
from tubeulator.passengers.perception import Preferences

JUBILEE = [("Jubilee", "Waterloo", "Stratford")]


@pytest.mark.parametrize("disrupted", [{"suspended": ["Line 1"]}, {"shut": ["b1"]}, {"delayed": {"Line 0": 2}}])
def test_extra_minutes_are_the_change_in_the_logsum_of_the_listed_routes(disrupted):
    network, minds = grid_city(3), Preferences()

    def logsum(pair, **how):
        weight = sum(weight for weight, *_ in ways(network, *pair, minds, **how))
        return -math.log(weight) / minds.sensitivity if weight else math.nan

    flows = tb.Router.load("passengers", network).flows(table_of(random_journeys(network)), **disrupted)
    extra = flows.pairs.set_index(["from", "to"])["extra_minutes"].to_dict()
    assert extra == pytest.approx(
        {pair: logsum(pair, **disrupted) - logsum(pair) for pair in extra}, abs=0.01, nan_ok=True
    )
    assert flows.impact()["extra_minutes"] == pytest.approx(flows.pairs.eval("journeys * extra_minutes").sum())


@pytest.mark.parametrize(
    "disrupted",
    [
        {"suspended": ["Circle"]},
        {"shut": ["Edgware Road (Circle)"]},
        {"shut": ["Acton Town"]},
        {"delayed": {"Circle": 2}},
    ],
    ids=str,
)
def test_taking_service_away_helps_nobody(shipped, disrupted):
    flows = shipped("passengers").flows(**disrupted)
    assert flows.pairs["extra_minutes"].min() >= 0 and flows.impact()["quickened"] == 0
    assert flows.impact()["extra_minutes"] > 0 and "generalised minutes" in flows.summary()


def test_a_gain_is_of_journeys_that_arrive_and_the_rest_is_cut_off(shipped):
    people = shipped("passengers")
    flows = people.flows(suspended=JUBILEE)
    hops = flows.hops
    np.testing.assert_allclose(hops["passengers"], hops.eval("usual + gain - cut_off"), atol=1e-6)
    northern = hops.query("line == 'Northern'").sum(numeric_only=True)
    assert northern["gain"] > 100_000 and northern["passengers"] < northern["usual"]
    lost = people.flows(flows.pairs[flows.pairs["minutes"].isna()][["from", "to", "journeys"]])
    np.testing.assert_allclose(hops["cut_off"], lost.hops["passengers"], atol=1e-6)
    stranded = {people.topology.name(station) for station in flows.comparison.stranded()}
    assert stranded == {"Southwark", "Bermondsey", "Canada Water", "Canary Wharf", "North Greenwich", "Canning Town"}


@pytest.mark.parametrize("shut", [6, 9])
def test_no_journey_is_quicker_than_possible_however_many_junctions_are_shut(london, shipped, shut):
    topology = london.topology
    junctions = [station.id for i, station in enumerate(topology.stations) if len(topology.lines_at[i]) > 2]
    closed = random.Random(shut).sample(junctions, shut)
    fastest = london.matrix(shut=closed)
    pairs = shipped("passengers").flows(shut=closed).pairs.query("`from` in @fastest and to in @fastest")
    least = fastest.stack().reindex(list(zip(pairs["from"], pairs["to"]))).to_numpy()
    assert np.array_equal(np.isnan(least), pairs["minutes"].isna()) and not (pairs["minutes"] < least - 1e-3).any()
    for pair in random.Random(0).sample(list(permutations(fastest.index.difference(closed), 2)), 25):
        routes = london.routes(*pair, shut=closed)
        assert fastest.loc[pair] == pytest.approx(routes[0].minutes if routes else math.nan, nan_ok=True)


def test_a_model_s_failures_are_not_the_network_s(town_run):
    lost = tb.Router.load(town_run, town()).without("visited", "look-ahead")
    journeys = table_of(random_journeys(town()))
    flows, exact = (
        each.flows(journeys, beam=1, suspended=["Blue"]) for each in (lost, tb.Router.load("exact", town()))
    )
    assert flows.impact()["cut_off"] == exact.impact()["cut_off"] > 0
    assert flows.impact()["unrouted"] == flows.pairs.query("unrouted")["journeys"].sum() > 0
    assert "finds no route" in flows.summary()


def test_flows_of_two_models_or_two_demands_do_not_compare():
    people, exact = (tb.Router.load(model, town()) for model in ("passengers", "exact"))
    with pytest.raises(tb.JourneyError, match="two different models"):
        people.flows().against(exact.flows())
    with pytest.raises(tb.JourneyError, match="different demands: from Stop A to Stop B"):
        people.flows(table_of({("A", "B"): 1})).against(people.flows(table_of({("A", "B"): 2})))
