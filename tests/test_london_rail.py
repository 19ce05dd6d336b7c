"""`london-rail`, as a Londoner would check it."""

import pytest

from tests.test_pages import plain, visit
from tubeulator.network.schema import DEFAULT_CHANGE_MINUTES


@pytest.fixture
def rail(shipped):
    return shipped("exact", "london-rail")


def lines(route):
    return [leg["line"] for leg in route.legs]


def minutes_on(rail, line, start, end):
    ends = [rail.topology.stations[rail.find(name)].id for name in (start, end)]
    for service in rail.topology.network.services:
        if service.line == line and [stop for stop in service.stops if stop in ends] == ends:
            return sum(service.minutes[slice(*map(service.stops.index, ends))])


@pytest.mark.parametrize("ends", [("Stratford", "Richmond"), ("Richmond", "Stratford")])
def test_stratford_to_richmond_takes_about_an_hour(rail, ends):
    assert 58 <= minutes_on(rail, "mildmay", *ends) <= 64 and 56 <= rail.routes(*ends)[0].minutes <= 64


def test_the_lioness_keeps_pace_with_the_bakerloo_on_the_same_rails(rail):
    lioness, bakerloo = (
        minutes_on(rail, line, "Queen's Park", "Harrow & Wealdstone") for line in ("lioness", "bakerloo")
    )
    assert lioness == pytest.approx(bakerloo, abs=1)


def test_the_elizabeth_line_serves_moorgate(rail):
    assert lines(rail.routes("Angel", "Abbey Wood")[0]) == ["Northern", "Walk", "Elizabeth"]
    assert lines(rail.routes("Abbey Wood", "Angel")[0]) == ["Elizabeth", "Walk", "Northern"]


@pytest.mark.parametrize(
    ("stations", "least", "most"),
    [
        (["North Greenwich", "Canary Wharf", "Custom House"], 9, 12),
        (["Edgware Road (Bakerloo)", "Paddington", "Acton Main Line"], 5, 9),
        (["Bayswater", "Paddington", "Acton Main Line"], 7, 12),
        (["Bethnal Green", "Liverpool Street", "Farringdon"], 6, 10),
    ],
)
def test_changes_with_the_elizabeth_line_are_long_both_ways(rail, stations, least, most):
    for way in (stations, stations[::-1]):
        route = rail.score(way)
        assert "Elizabeth" in lines(route) and least <= route.legs[1]["change_minutes"] <= most


def test_only_our_own_figures_are_marked_as_estimates(rail):
    changes = rail.topology.network.changes
    assert {change.estimated for change in changes} == {True, False}
    assert all(change.estimated == ("elizabeth" in (change.from_line, change.to_line)) for change in changes)
    assert all(c.minutes > DEFAULT_CHANGE_MINUTES for c in changes if c.estimated and not c.after_walk)


@pytest.mark.parametrize(
    "ends",
    [
        ("Lancaster Gate", "Paddington"),
        ("Archway", "Upper Holloway"),
        ("Hanger Lane", "Park Royal"),
        ("Ickenham", "West Ruislip"),
        ("Leytonstone", "Leytonstone High Road"),
        ("Finchley Road", "Finchley Road & Frognal"),
        ("Kentish Town", "Kentish Town West"),
        ("New Cross", "New Cross Gate"),
        ("Aldgate", "Tower Gateway"),
    ],
)
def test_out_of_station_interchanges_can_be_walked_both_ways(rail, ends):
    for way in (ends, ends[::-1]):
        route = rail.score(way)
        assert lines(route) == ["Walk"] and 5 <= route.minutes <= 20


def test_training_says_what_its_models_had_seen_before_their_curves(shipped):
    said = plain(visit("pages/training.py", network="london-rail").info)
    for model in ("gru", "hybrid"):
        router = shipped(model, "london-rail")
        assert f"had seen {router.manifest.init.routes:,} routes" in said
        assert router.reads_disruptions and not router.notice
