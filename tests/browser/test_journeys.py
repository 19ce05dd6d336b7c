import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM, PATIENCE_MS, choose, new_page, server, session, settled
from tests.browser.driving import VICTORIA_BLUE, arrives_at, open_link, parameters, pixels_of, select_row
from tests.conftest import needs
from tests.networks import town
from tests.test_pages import BY_BOND_STREET
from tubeulator.ui.menu import RESULTS

pytestmark = needs(CHROMIUM, "Chromium")


def test_picking_stations_draws_both_routes_and_the_journey_follows(page, address):
    open_link(page, address, {})
    choose(page, "From", "Brixton")
    expect(page.locator(".legs").first).to_contain_text("Victoria line northbound to Oxford Circus")
    choose(page, "To", "Finsbury Park")
    for side in (0, 1):
        expect(page.locator(".legs").nth(side)).to_contain_text("Victoria line northbound to Finsbury Park, 11 stops")
        assert len(pixels_of(page, side, VICTORIA_BLUE)) > 500
    for label in ["Step by step", "Passengers", "Your city", "Results", *list(RESULTS)[1:]]:
        page.get_by_role("link", name=label, exact=True).click()
        arrives_at(page, "Training" if label == "Results" else label)
        assert page.get_by_test_id("stException").count() == 0
        assert parameters(page) == {"from": "Brixton", "to": "Finsbury Park"}


def test_clicking_anywhere_in_a_row_shows_its_legs(page, address):
    open_link(page, address, BY_BOND_STREET | {"left": "exact", "right": "exact"})
    select_row(page, 2, lambda: "left_route" in parameters(page))
    expect(page.locator(".legs").first).to_contain_text("Northern line southbound to London Bridge")
    assert parameters(page)["left_route"] == "2"


def test_a_failure_opens_in_the_explorer_and_back_returns_to_its_list(page, tmp_path):
    with server(tmp_path) as (fresh, _):  # a deep link is the first thing that this server sees
        open_link(page, fresh, {"left": "gru", "kind": "shut"}, "failures")
        heading = page.locator(".verdict").inner_text()
        select_row(page, 1, lambda: "from" in parameters(page))
        expect(page.locator(".legs")).to_have_count(2)
        assert {"from", "to", "left", "shut"} <= parameters(page).keys()
        page.go_back()
        arrives_at(page, "Failures")
        expect(page.locator(".verdict")).to_have_text(heading)


@pytest.mark.parametrize(
    ("path", "link"), [("failures", {"kind": "three"}), ("stress", {"suspend": "Central"}), ("", {})]
)
def test_sorting_a_table_opens_and_selects_nothing(page, address, path, link):
    link |= {} if path else {"left_route": "2"}
    open_link(page, address, link, path)
    for _ in range(3):
        page.get_by_role("columnheader").nth(2).get_by_role("button").click()
        page.wait_for_timeout(200)
        settled(page)
    assert parameters(page) == link


def test_ten_users_at_once_get_their_own_routes(address, shipped):
    names = [station.name for station in shipped("hybrid").topology.stations]
    journeys, all_connected = [(names[7 * i], names[-1 - 11 * i]) for i in range(10)], Barrier(10, timeout=120)

    def tables_for(journey):
        with session(address) as explore:
            all_connected.wait()
            drawn = [each.bidi_component for each in explore(dict(zip(("from", "to"), journey)))]
        return [pd.DataFrame(json.loads(each.json)["rows"]) for each in drawn if each.component_name == "table"]

    with ThreadPoolExecutor(10) as users:
        seen = list(users.map(tables_for, journeys))
    for journey, tables in zip(journeys, seen):
        for model, table in zip(("gru", "hybrid"), tables, strict=True):
            alone = shipped(model).routes(*journey)
            assert table["minutes"].tolist() == [route.minutes for route in alone]
            assert table["probability"].tolist() == pytest.approx([route.probability for route in alone])


def test_a_beam_downloads_as_it_is_shown(page, address, shipped):
    def downloaded(label):
        with page.expect_download() as download:
            page.get_by_role("button", name=label).filter(has_not_text="Geo").click()
        return download.value.path()

    open_link(page, address, {"from": "Stanmore", "to": "Morden", "order": "minutes"})
    routes = shipped("hybrid").routes("Stanmore", "Morden")
    page.get_by_role("button", name="Export").nth(1).click()
    saved = json.loads(downloaded("JSON").read_text())
    assert [route["stations"] for route in saved] == [route.to_dict()["stations"] for route in routes]
    assert [route["probability"] for route in saved] == pytest.approx([route.probability for route in routes])
    table = pd.read_csv(downloaded("CSV"))
    assert table["minutes"].tolist() == sorted(route.minutes for route in routes)
    assert table["probability"].tolist() == pytest.approx([routes[rank - 1].probability for rank in table["rank"]])


def test_uploading_a_feed_routing_on_it_and_training(page, browser, address, tmp_path):
    network, feed = town({"A": "<b>Bold</b> :red[x] *y* :smile:"}), tmp_path / "feed"
    served = [station for station in network.stations if station.id != "Z"]
    calls = [(trip, i, stop) for trip, service in enumerate(network.services) for i, stop in enumerate(service.stops)]
    tables = {
        "agency": ["agency_name", "Town transit"],
        "stops": ["stop_id,stop_name,stop_lat,stop_lon", *(f"{s.id},{s.name},{s.lat},{s.lon}" for s in served)],
        "routes": ["route_id,route_short_name,route_type", *(f"{line.id},{line.name},1" for line in network.lines)],
        "trips": ["route_id,service_id,trip_id", *(f"{s.line},day,{trip}" for trip, s in enumerate(network.services))],
        "calendar_dates": ["service_id,date,exception_type", "day,20240305,1"],
        "stop_times": [
            "trip_id,stop_sequence,stop_id,arrival_time,departure_time",
            *(f"{trip},{i},{stop},08:{2 * i:02}:00,08:{2 * i:02}:00" for trip, i, stop in calls),
        ],
    }
    feed.mkdir()
    for name, rows in tables.items():
        (feed / f"{name}.txt").write_text("\n".join(rows))

    page.goto(f"{address}/city")
    settled(page)
    page.locator("input[type=file]").set_input_files(shutil.make_archive(feed, "zip", feed))
    expect(page.get_by_text("feed.zip")).to_be_visible()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("11 stations, 3 lines").first).to_be_visible()
    settled(page)  # until then, London's Train buttons are still there
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("progressbar")).to_be_visible()

    page.goto(f"{address}/experiments")  # a new session, and no link to the upload
    choose(page, "Network", "Town transit")
    page.get_by_role("link", name="Your city").click()

    other = new_page(browser)
    other.goto(f"{address}/experiments")
    settled(other)
    other.get_by_role("combobox", name="Network").click()
    expect(other.get_by_role("option")).to_have_text(
        ["London Underground", "London rail, no National Rail", "Toy Town"]
    )
    other.context.close()

    # It trains at low priority, so it gets little of a busy machine.
    expect(page.get_by_text("gru-quick is ready")).to_be_visible(timeout=3 * PATIENCE_MS)
    upload = {"network": parameters(page)["network"], "from": "A"}
    page.goto(f"{address}/?{urlencode(upload | {'to': 'E'})}")
    expect(page.locator(".verdict")).to_contain_text("gru-quick and Exact router agree")
    page.goto(f"{address}/?{urlencode(upload | {'to': 'A'})}")
    alert = page.get_by_test_id("stAlert")
    alert.wait_for()
    assert f"already at {served[0].name}." in alert.inner_text().replace("\u2060", "")

    page.get_by_role("link", name="Results").click()
    page.get_by_role("link", name="Journey length").click()
    page.get_by_role("button", name="Test it now").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    page.get_by_role("link", name="Your city").click()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Remove it").click()
    expect(page.get_by_text("272 stations, 11 lines")).to_be_visible()
