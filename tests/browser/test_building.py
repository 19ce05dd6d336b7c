"""Drawing a line with the pointer and the keyboard, taking it away, and teaching it."""

import json

from playwright.sync_api import expect

import tubeulator as tb
from benchmarks.serving import CHROMIUM, choose, server, settled
from tests.browser.driving import arrives_at, click_on_map, open_link, parameters, place_on_map, until
from tests.conftest import TINY, needs
from tests.networks import town
from tubeulator.network.drafts import Draft
from tubeulator.network.files import save_user_network

pytestmark = needs(CHROMIUM, "Chromium")


def stops(page):
    link = parameters(page).get("proposal")
    return Draft.from_link(link).edits[-1].stops if link else ()


def test_a_ring_with_a_new_station_is_drawn_saved_and_opened_again(page, address):
    open_link(page, address, {}, "build")
    victoria, bank = place_on_map(page, "Victoria"), place_on_map(page, "Bank")
    ground = bank[0] + 60, victoria[1] + 45
    for count, (place, tip) in enumerate(
        [(victoria, "Victoria"), (bank, "Bank"), (ground, None), (victoria, "Victoria")], 1
    ):
        click_on_map(page, place, tip) if tip else page.mouse.click(*place)
        until(page, lambda count=count: len(stops(page)) == count)
    assert stops(page) == ("Victoria", "Bank", "New station", "Victoria")
    assert max(abs(a - b) for a, b in zip(place_on_map(page, "New station"), ground)) < 30
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    content = download.value.path().read_text()
    assert len(json.loads(content)["edits"]) == 2
    page.get_by_role("button", name="Start again").click()
    until(page, lambda: not stops(page))
    page.locator(".st-key-build-open button").first.click()
    page.locator("input[type=file]").set_input_files(
        {"name": "p.json", "mimeType": "text/json", "buffer": content.encode()}
    )
    until(page, lambda: len(stops(page)) == 4)
    page.reload()
    settled(page)
    page.get_by_role("button", name="Undo").click()
    until(page, lambda: len(stops(page)) == 3)
    page.locator(".map").press("ArrowRight")
    page.locator(".map").press("Enter")
    until(page, lambda: len(stops(page)) == 4)
    page.get_by_role("grid").locator("tbody tr").first.click()
    expect(page.locator(".verdict")).to_contain_text("Exact router")
    assert len(stops(page)) == 4


def test_an_extension_is_taught_and_shown_beside_the_untaught_model(page, home):
    network = save_user_network(town()).stem
    tb.train("gru", network, **TINY, epochs=1, epoch_routes=300, reads_disruptions=False)
    page.set_viewport_size({"width": 390, "height": 800})
    with server(home) as (address, _):
        open_link(page, address, {"network": network, "show": "models"}, "build")
        page.get_by_role("button", name="Other changes").click()
        choose(page, "Change a line", "Red")
        page.get_by_role("button", name="Extend it").first.click()
        until(page, page.get_by_text("Red, extended").count)
        for count, (label, stop) in enumerate([("First stop", "Stop F"), ("Next stop", "Stop G")], 1):
            choose(page, label, stop)
            until(page, lambda count=count: len(stops(page)) == count)
        page.get_by_role("button", name="Teach it").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("link", name="side by side").click()
        arrives_at(page, "Explore")
        expect(page.locator(".verdict")).to_contain_text("gru-quick (not fine-tuned)")
        assert parameters(page)["right"] == "gru-quick-taught"
        page.goto("about:blank")
