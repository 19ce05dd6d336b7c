"""What the pointer, the wheel and the arrow keys find on each page's map."""

import pytest
from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM
from tests.browser.driving import open_link, place_on_map, until
from tests.conftest import needs

pytestmark = needs(CHROMIUM, "Chromium")

# For the centre of each station and each name in view: the station, the first line of the tooltip there, and the
# station that a click by mouse and by finger would send to the page.
SWEEP = """(map) => {
  map.scrollIntoView({ block: "center" });
  const viewer = map.parentNode.viewer;
  const { scene, painter, overlay, report } = viewer;
  const corner = overlay.getBoundingClientRect();
  const stations = scene.layers.find((each) => each.name === "stations").rows;
  const places = [
    ...stations.map((row) => [row.station, painter.view.place(row.at)]),
    ...painter.words.map(({ row, box }) => [row.station, [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2]]),
  ];
  viewer.highlight = () => {}; // painting a thousand times would be slow
  const found = places.flatMap(([station, [x, y]]) => {
    const at = { clientX: corner.x + x, clientY: corner.y + y, pointerId: 1 };
    if (!painter.holds([x, y]) || map.parentNode.elementFromPoint(at.clientX, at.clientY) !== overlay) return [];
    const sent = [];
    viewer.report = (click) => sent.push(click.station);
    const tip = viewer.picker.pick([x, y])?.row.tip.split("\\n")[0];
    for (const pointerType of ["mouse", "touch"]) {
      overlay.dispatchEvent(new PointerEvent("pointerdown", { ...at, pointerType }));
      overlay.dispatchEvent(new PointerEvent("pointerup", { ...at, pointerType }));
      viewer.pendingStops = [];
    }
    return [[station, tip, sent]];
  });
  viewer.report = report;
  delete viewer.highlight;
  return found;
}"""
IS_FRAMED_FOR_A_PHONE = "(map) => map.parentNode.viewer.scene.frame.width < 390"
SCALE = "(map) => map.parentNode.viewer.painter.view.scale"
WHOLE_MAPS, CLICKABLE = ("stress", "passengers", "city"), ("", "stress", "passengers", "build")


@pytest.mark.parametrize("path", [*CLICKABLE, "steps", "failures", "city"])
def test_every_stations_centre_and_name_is_that_station(page, address, london, path):
    widths = (390, 1440) if path in CLICKABLE else (390,)  # a phone's is the more crowded
    page.set_viewport_size({"width": widths[0], "height": 900})
    open_link(page, address, {"suspend": "Central"}, path)
    map_ = page.locator(".map[data-drawn]").first
    for width in widths:
        page.set_viewport_size({"width": width, "height": 900})
        until(page, lambda width=width: map_.evaluate(IS_FRAMED_FOR_A_PHONE) == (width == 390))
        map_.evaluate("(map) => map.parentNode.viewer.draw()")
        found = map_.evaluate(SWEEP)
        assert len({each[0] for each in found}) >= (london.topology.size if path in WHOLE_MAPS else 3)
        clicks = 2 * (path in CLICKABLE)
        assert found == [[station, london.topology.name(station), [station] * clicks] for station, *_ in found]


def test_the_wheel_scrolls_until_the_map_is_chosen_and_the_keys_and_buttons_work(page, address):
    page.set_viewport_size({"width": 1440, "height": 700})
    open_link(page, address, {"suspend": "Central"}, "stress")
    map_ = page.locator(".map[data-drawn]")
    opening, top = map_.evaluate(SCALE), map_.bounding_box()["y"]
    page.mouse.move(*place_on_map(page, "Oval"))
    page.mouse.wheel(0, 60)
    until(page, lambda: map_.bounding_box()["y"] < top)
    assert map_.evaluate(SCALE) == opening

    page.get_by_role("button", name="Zoom in").click()
    until(page, lambda: map_.evaluate(SCALE) > opening)
    page.mouse.move(*place_on_map(page, "Oval"))
    page.mouse.wheel(0, 400)
    until(page, lambda: map_.evaluate(SCALE) < opening)
    page.get_by_role("button", name="Reset the view").click()
    until(page, lambda: map_.evaluate(SCALE) == opening)

    map_.press("ArrowRight")
    tip = page.locator(".map .tip")
    expect(tip).to_contain_text("min")
    first = tip.inner_text()
    map_.press("ArrowRight")
    expect(tip).not_to_have_text(first)
    for station in ("Ravenscourt Park", "Rayners Lane"):
        map_.press("r")
        expect(tip).to_contain_text(station)
