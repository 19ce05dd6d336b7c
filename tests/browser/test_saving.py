from pathlib import Path

from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM
from tests.browser.driving import open_link
from tests.conftest import needs
from tests.maps.test_export import words_in

pytestmark = needs(CHROMIUM, "Chromium")


def test_a_map_is_saved_with_the_title_and_the_scale_that_were_typed(page, address):
    open_link(page, address, {"suspend": "Victoria"}, "passengers")
    page.get_by_role("button", name="Export").click()
    page.get_by_role("textbox", name="Title").fill("Without the Victoria")
    scale, pdf = page.get_by_role("textbox", name="Width scale"), page.get_by_role("button", name="PDF")
    scale.fill("5")
    expect(page.get_by_text("would hide the map")).to_be_visible()
    expect(pdf).to_have_count(0)
    scale.fill("1,000,000")
    with page.expect_download() as printed:
        pdf.click()
    with page.expect_download() as drawn:
        page.get_by_test_id("stPopoverBody").get_by_role("button", name="SVG").click()
    words = words_in(drawn.value.path())
    assert words[0] == "Without the Victoria" and "+1.00 million" in words
    assert Path(printed.value.path()).read_bytes().startswith(b"%PDF")
