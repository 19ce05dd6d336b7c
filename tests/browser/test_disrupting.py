"""Clicks on the map, and sequences in which a panel once wrote stale values over the link."""

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM, choose, settled
from tests.browser.driving import (
    VICTORIA_BLUE,
    arrives_at,
    click_on_map,
    hover,
    location,
    open_link,
    parameters,
    pixels_of,
    place_on_map,
    select_row,
    until,
)
from tests.conftest import needs

pytestmark = needs(CHROMIUM, "Chromium")

JOURNEY = {"from": "Euston", "to": "Victoria", "left": "exact", "right": "exact"}


def toggle_panel(page, is_open):
    page.get_by_role("button", name="Disruptions and waypoints").click()
    expect(page.get_by_role("combobox", name="Shut a station")).to_have_count(int(is_open))
    settled(page)


def select_second_row(page):
    select_row(page, 2, lambda: "left_route" in parameters(page))


def test_a_station_avoided_from_the_map_stays_avoided(page, address):
    open_link(page, address, JOURNEY)
    toggle_panel(page, True)
    toggle_panel(page, False)
    click_on_map(page, place_on_map(page, "Oxford Circus"), "Oxford Circus")
    page.get_by_role("dialog").get_by_role("button", name="Avoid").click()
    until(page, lambda: "avoid" in parameters(page))
    select_second_row(page)
    assert parameters(page)["avoid"] == "Oxford Circus"


def test_a_section_can_be_suspended_and_a_click_keeps_the_zoom(page, address):
    open_link(page, address, JOURNEY)
    station, section = (
        place_on_map(page, "Oxford Circus"),
        place_on_map(page, "Green Park – Oxford Circus", layer="middles"),
    )
    click_on_map(page, section, " – ")
    page.get_by_role("button", name="Suspend Victoria here").click()
    page.get_by_role("button", name="Victoria suspended").click()
    layers = "(map) => map.parentNode.viewer.scene.layers.map((layer) => layer.name)"
    until(
        page,
        lambda: (
            "suspend_between" not in parameters(page) and "suspended" not in page.locator(".map").first.evaluate(layers)
        ),
    )

    def height_of_route():
        return np.ptp(pixels_of(page, 0, VICTORIA_BLUE)[:, 0])

    hover(page, station, "Oxford Circus")
    framed = height_of_route()
    page.locator(".map").first.focus()
    page.mouse.wheel(0, 200)  # zooms out about the station, which stays under the mouse
    until(page, lambda: height_of_route() < 0.8 * framed)
    for _ in range(2):
        click_on_map(page, station, "Oxford Circus")
        expect(page.get_by_role("dialog").get_by_role("button", name="Shut")).to_be_visible()
        settled(page)
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
    assert height_of_route() < 0.8 * framed


@pytest.mark.parametrize("removal", ["back", "network"])
def test_what_was_removed_does_not_return(page, address, removal):
    open_link(page, address, JOURNEY | {"network": "london-rail"})
    toggle_panel(page, True)
    choose(page, "Avoid a station", "Abbey Wood")
    until(page, lambda: "avoid" in parameters(page))
    toggle_panel(page, False)
    page.go_back() if removal == "back" else choose(page, "Network", "London Underground")
    expect(page.get_by_role("button", name="Avoiding")).to_have_count(0)
    settled(page)
    select_second_row(page)
    assert "avoid" not in parameters(page) and parameters(page)["from"] == "Euston"


def test_typing_finds_one_section_or_one_station(page, address):
    open_link(page, address, JOURNEY)
    toggle_panel(page, True)
    for label, typed, chip in [
        ("Close a section", "Euston Warren", "Euston – Warren Street closed"),
        ("Shut a station", "Bank", "Bank shut"),
    ]:
        page.get_by_role("combobox", name=label).click()
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name=chip)).to_be_attached()
        settled(page)
    query = location(page).query
    assert query.count("shut=") == 1 and query.count("close=") == 2


@pytest.mark.parametrize("layout", ["diagram", "magnified"])
def test_the_middle_of_a_section_opens_it_and_offers_its_routes(page, address, layout):
    open_link(page, address, JOURNEY | {"layout": layout})
    click_on_map(page, place_on_map(page, "Euston – Warren Street", layer="middles"), "Euston – Warren Street")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Euston – Warren Street")
    dialog.get_by_role("button", name="#1").click()
    until(page, lambda: parameters(page).get("left_route") == "1")


def test_a_station_on_the_stress_map_opens_its_journey(page, address):
    open_link(page, address, {"to": "Green Park", "suspend": "Victoria"}, "stress")
    click_on_map(page, place_on_map(page, "Finsbury Park", layer="minutes"), "Finsbury Park")
    arrives_at(page, "Explore")
    assert parameters(page).items() >= {"from": "Finsbury Park", "to": "Green Park", "suspend": "Victoria"}.items()
