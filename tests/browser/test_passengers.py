import pandas as pd
from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM, settled
from tests.browser.driving import arrives_at, click_on_map, open_link, parameters, place_on_map, until
from tests.conftest import needs

pytestmark = needs(CHROMIUM, "Chromium")


def test_a_click_on_a_stretch_opens_a_journey_that_uses_it(page, address):
    open_link(page, address, {"suspend": "Victoria"}, "passengers")
    stretch = place_on_map(page, "Mile End – Stratford", layer="middles")
    click_on_map(page, stretch, "Mile End – Stratford")
    expect(page.get_by_role("dialog").get_by_role("button", name="Close this section")).to_be_visible()
    page.get_by_role("dialog").get_by_role("button", name="go this way").first.click()
    arrives_at(page, "Explore")
    assert parameters(page).items() >= {"left": "passengers", "suspend": "Victoria"}.items()
    assert "Stratford" in (parameters(page)["from"], parameters(page)["to"])


def test_an_uploaded_demand_is_carried_and_its_loads_download(page, address, tmp_path):
    open_link(page, address, {}, "passengers")
    for content, shown in (
        ("nonsense", "mine.csv has no header"),
        ("Origin;Destination;Trips\nBrixton;Stockwell;1 200\nAtlantis;Bank;30\n", "Atlantis (30 journeys)"),
    ):
        (tmp_path / "mine.csv").write_text(content)
        page.get_by_role("button", name="Upload demand").click()
        page.locator("input[type=file]").set_input_files(tmp_path / "mine.csv")
        until(page, page.get_by_text(shown).count)
    expect(page.get_by_text("There are 1,200 journeys")).to_be_visible()
    settled(page)
    page.reload()
    expect(page.get_by_text("There are 1,200 journeys")).to_be_visible()
    settled(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="This table").click()
    assert pd.read_csv(download.value.path()).query("passengers > 1")["to_name"].tolist() == ["Stockwell"]
