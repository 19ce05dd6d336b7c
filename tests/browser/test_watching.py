"""Playback, the mask switch, the examples and snapshots."""

from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM, new_page, settled
from tests.browser.driving import arrives_at, open_link, parameters, until
from tests.conftest import needs
from tubeulator.ui.examples import EXAMPLES

pytestmark = needs(CHROMIUM, "Chromium")

JOURNEY = {"from": "Stanmore", "to": "Morden"}
# The Training page's three-second timer, going off at the worst moment: just after the browser has sent a click.
TICK_AFTER_EVERY_CLICK = """
const [start, stop, timers] = [setInterval, clearInterval, new Map()];
window.setInterval = (tick, ms) => {
  const id = start(tick, ms);
  if (ms === 3000) timers.set(id, tick);
  return id;
};
window.clearInterval = (id) => (timers.delete(id), stop(id));
addEventListener("mouseup", () => start(() => timers.forEach((tick) => tick()), 50), true);
"""


def test_playback_runs_in_the_browser_and_follows_the_trace(page, address, shipped):
    sent = []
    page.once("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    open_link(page, address, JOURNEY | {"left_beam": 2, "right_beam": 200})
    page.get_by_role("button", name="Play the search").click()
    counter, left = page.locator(".player output"), page.locator(".player .side").first
    until(page, lambda: "Step 2 of" in counter.inner_text())  # a step can pass between two of `expect`'s looks
    before = len(sent)
    page.get_by_role("button", name="Pause").click()

    candidates = shipped("gru").explain(*JOURNEY.values(), beam=2).candidates()
    step = int(candidates[~candidates["kept"]]["step"].min())
    page.get_by_role("slider", name="Search step").fill(str(step - 1))
    picture = left.locator("canvas").screenshot()
    page.get_by_role("button", name="Next step").click()
    expect(counter).to_contain_text(f"Step {step} of")
    ranked = candidates[candidates["step"] == step]
    expect(left.locator(".candidates li span")).to_have_text(ranked["option"].tolist())
    assert [row.get_attribute("class") for row in left.locator(".candidates li").all()][:4] == [
        "kept",
        "kept",
        "cut",
        "lost",
    ]
    until(page, lambda: left.locator("canvas").screenshot() != picture)

    right = page.locator(".player .side").last
    page.get_by_role("slider", name="Search step").fill("20")
    expect(right).to_contain_text("200 kept")

    page.get_by_role("slider", name="Search step").press("End")
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    expect(left.locator(".arrived li").first).to_contain_text("Jubilee › Victoria › Northern")
    arrivals = shipped("hybrid").routes(*JOURNEY.values(), beam=200)  # the rest of the beam dies in dead ends
    assert len(arrivals) > 150
    expect(right.locator(".arrived li:not(.lost)")).to_have_count(len(arrivals))
    assert len(sent) == before


def test_the_mask_switch_lets_a_model_jump(page, address):
    open_link(page, address, JOURNEY)
    page.get_by_role("button", name="Width 20").first.click()
    page.get_by_text("Adjacency mask").click()
    expect(page.locator(".verdict")).to_contain_text("jump")
    settled(page)
    page.go_back()
    expect(page.locator(".verdict")).to_contain_text("agree")
    expect(page.get_by_label("Adjacency mask", exact=True)).to_be_checked()


def test_every_example_opens_with_its_sentence(page, address):
    page.set_viewport_size({"width": 1280, "height": 720})
    open_link(page, address, {})
    row = page.get_by_text("Try", exact=True).bounding_box()
    assert len({page.get_by_text(title, exact=True).bounding_box()["y"] for title in EXAMPLES}) == 1  # on one line
    for title, example in EXAMPLES.items():
        page.get_by_text(title, exact=True).click()
        expect(page.locator(".example")).to_have_text(example.sentence)
        settled(page)
        assert parameters(page) == {key: values[0] for key, values in example.parameters.items()}
        assert page.get_by_test_id("stAlertContentError").count() == 0
        assert page.get_by_text("Try", exact=True).bounding_box() == row
        box = page.locator(".map").first.bounding_box()
        assert box["y"] + box["height"] <= 720, title
    page.get_by_text("A closure", exact=True).click()  # the tallest
    expect(page.locator(".example")).to_contain_text("is closed")
    settled(page)
    page.get_by_role("button", name="Play the search").click()
    box = page.locator(".player canvas").first.bounding_box()
    assert box["y"] + box["height"] <= 720


def test_clicking_a_snapshot_opens_its_beam(own_page, address):
    page = own_page
    page.add_init_script(TICK_AFTER_EVERY_CLICK)
    open_link(page, address, {"models": "hybrid"}, "training")
    saved_legend = page.locator(".legend2").first  # only for the image, since a second row would show on the page
    expect(saved_legend).to_contain_text("Hybrid")
    expect(saved_legend).to_be_hidden()
    diamond = page.get_by_test_id("stPlotlyChart").first.locator(".scatterlayer .trace").nth(2).locator(".point").nth(3)
    diamond.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("Click to see its beam")
    diamond.click(force=True)
    arrives_at(page, "Explore")
    assert parameters(page)["left"].startswith("hybrid@") and parameters(page)["right"] == "hybrid"
    expect(page.locator(".verdict")).to_contain_text("Hybrid")
    page.go_back()
    arrives_at(page, "Training")
    expect(page.get_by_test_id("stPlotlyChart").first).to_be_visible()
    assert parameters(page) == {"models": "hybrid"}


def test_every_map_is_on_the_first_screen(page, address):
    page.set_viewport_size({"width": 1280, "height": 720})
    views = [("steps", {"view": view}) for view in ("Options", "Attention", "What if")]
    for path, link in [("", {}), *views, ("stress", {}), ("failures", {}), ("city", {})]:
        open_link(page, address, link, path)
        box = page.locator(".map").first.bounding_box()
        assert box["y"] + box["height"] <= 720, (path, link)


def test_an_exported_player_plays_from_disk_by_the_keyboard(browser, shipped, tmp_path):
    def stops_early(seen):
        return not seen.candidates().query(f"step == {len(seen.frames)}")["kept"].any()

    ends = ("Victoria", "Bank", "Holborn", "Waterloo", "Paddington", "Green Park")
    left = next(filter(stops_early, (shipped("gru").explain("Camden Town", end, beam=3) for end in ends)))
    right = shipped("hybrid").explain("Camden Town", left.routes[0].stations[-1].id, beam=3)
    left.save(tmp_path / "search.html", right)
    page, asked, errors = new_page(browser), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "search.html").as_uri())
    counter = page.locator("output")
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(counter).to_contain_text("Step 2 of")
    picture = page.locator("canvas").first.screenshot()
    page.keyboard.press("+")
    assert page.locator("canvas").first.screenshot() != picture
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()

    page.get_by_role("slider").fill(str(len(left.frames)))
    expect(page.locator(".side").first).to_contain_text("No hypothesis can beat the 3 routes that have arrived")
    for width, height in ((1280, 720), (960, 540), (640, 400)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [width, height]
    assert asked == [page.url] and not errors
    page.context.close()


def test_on_a_phone_each_table_is_under_its_own_map(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    open_link(page, address, JOURNEY)
    maps, tables = page.locator(".map"), page.get_by_role("grid")

    def in_order():
        boxes = [each.nth(side).bounding_box() for side in (0, 1) for each in (maps, tables)]
        return all(boxes) and boxes == sorted(boxes, key=lambda box: box["y"])

    until(page, in_order)


def test_in_a_frame_the_menu_and_examples_give_way_to_the_maps(page, address):
    open_link(page, address, JOURNEY | {"embed": "true"})
    assert page.locator(".map").first.bounding_box()["y"] < 200
    assert not page.get_by_text("Try", exact=True).count() and not page.locator(".brand").count()
    page.get_by_role("button", name="Swap").click()
    until(page, lambda: parameters(page)["from"] == "Morden")
    assert parameters(page)["embed"] == "true" and not page.locator(".brand").count()


def test_on_a_phone_a_verdict_has_the_whole_width(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    open_link(page, address, {"experiment": "mask"}, "experiments")
    cell = page.get_by_test_id("stTable").locator("td", has_text="explodes the loss")
    expect(cell).to_contain_text("Reproduced")
    expect(cell).to_contain_text("over 50 nats")
    assert cell.bounding_box()["width"] > 300


def test_the_export_menu_is_whole_at_the_foot_of_the_window(page, address):
    open_link(page, address, JOURNEY)
    page.get_by_role("button", name="Export").first.click()
    expect(page.get_by_role("button", name="GeoJSON")).to_be_in_viewport(ratio=0.9)
    expect(page.get_by_role("button", name="as one HTML file")).to_be_in_viewport(ratio=0.9)
