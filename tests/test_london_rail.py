"""`london-rail`, as a Londoner would check it."""

import pytest

from tubeulator.network.schema import DEFAULT_CHANGE_MINUTES


@pytest.fixture
def rail(shipped):
    return shipped("exact", "london-rail")


def lines(route):
    return [leg["line"] for leg in route.legs]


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
