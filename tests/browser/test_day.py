"""Play the day, in a browser."""

import numpy as np
from playwright.sync_api import expect

import tubeulator as tb
from benchmarks.serving import CHROMIUM, new_page
from tests.browser.driving import open_link
from tests.conftest import needs
from tests.passengers.test_crowding import three_ways
from tests.passengers.test_day import DAILY
from tubeulator.drawing.maps.crowds import crowding_colours
from tubeulator.drawing.palette import Screen, rgba

pytestmark = needs(CHROMIUM, "Chromium")

COUNT_PIXELS = """(canvas, colour) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((_, i) => i % 4 === 0 && colour.every((value, j) => data[i + j] === value)).length;
}"""


def test_a_saved_day_plays_from_disk_by_the_keyboard_and_charts_any_stretch(browser, tmp_path):
    flows = tb.Router.load("passengers", three_ways()).flows(DAILY, hours="all")
    flows.save(tmp_path / "day.html", layout="geography")
    page, asked, errors = new_page(browser), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "day.html").as_uri())
    standing = rgba(crowding_colours(Screen())["standing"])
    page.keyboard.press("Home")
    assert page.locator("canvas").evaluate(COUNT_PIXELS, standing) == 0
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page.locator("output")).to_have_text("08:00–09:00")
    assert page.locator("canvas").evaluate(COUNT_PIXELS, standing) > 100
    fullest = flows.hourly.query("hours == '08:00-09:00'").nlargest(1, "fullness").iloc[0]
    expect(page.locator(".leading button").first).to_have_text(
        f"{fullest.from_name} → {fullest.to_name}{fullest.fullness:.0%}"
    )

    page.get_by_role("combobox").select_option(label="Blue: Stop A – Stop E")
    chart = page.locator("figure", has_text="Stop A → Stop E")
    heights = "marks => marks.map((mark) => parseFloat(mark.style.getPropertyValue('--at')))"
    bars, (seats, capacity) = (chart.locator(marks).evaluate_all(heights) for marks in (".plot i", ".level"))
    hourly = flows.hourly.query("`from` == 'A' and to == 'E'").iloc[[*range(5, 24), 0]]
    assert np.allclose(np.divide(bars, capacity), hourly.fullness, atol=1e-3)
    assert np.isclose(seats / capacity, hourly.seats.iloc[0] / hourly.capacity.iloc[0])
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.body.scrollWidth") == 390
    assert asked == [page.url] and not errors
    page.context.close()


def test_the_page_plays_the_day_with_no_round_trip(page, address):
    sent = []
    page.once("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    open_link(page, address, {"play": 1, "day": "saturday"}, "passengers")
    expect(page.locator(".clock")).to_contain_text("on a Saturday")
    before = len(sent)
    page.get_by_role("slider", name="Hour of the day").fill("18")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    expect(page.locator(".player output")).to_have_text("00:00–01:00")
    assert len(sent) == before
