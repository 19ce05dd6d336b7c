"""Nothing that a user needs is hidden or cut off: the focus, a table's cells, and a list's entries."""

from playwright.sync_api import expect

from benchmarks.serving import CHROMIUM
from tests.browser.driving import open_link, parameters, until
from tests.conftest import needs

pytestmark = needs(CHROMIUM, "Chromium")

RING = """(element) => {
  const { outlineStyle, outlineWidth } = getComputedStyle(element);
  return outlineStyle === "none" ? 0 : parseFloat(outlineWidth);
}"""
IS_WHOLE = "(box) => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight"


def test_the_focus_stays_in_sight_when_its_button_is_disabled_or_gone(page, address):
    open_link(page, address, {"from": "Notting Hill Gate", "to": "London Bridge", "step": 4, "shut": "Oval"}, "steps")
    page.get_by_role("link", name="Explore").press("Tab")
    assert page.locator("a:focus").evaluate(RING) >= 2

    page.get_by_role("button", name="Next", exact=True).press("Tab")
    fork = page.get_by_role("button", name="Next fork")
    page.keyboard.press("Enter")
    expect(fork).to_be_disabled()
    holder = page.locator(":focus").filter(has=fork)
    assert holder.evaluate(RING) >= 2 and holder.locator("button").count() == 1
    page.keyboard.press("Tab")
    expect(page.get_by_role("slider", name="Step")).to_be_focused()

    page.get_by_role("button", name="Oval shut").press("Enter")
    until(page, lambda: "shut" not in parameters(page))
    expect(page.locator(".stMainBlockContainer :focus")).to_be_visible()


def test_on_a_phone_tables_and_lists_are_whole_and_a_model_is_found_by_its_name(page, address):
    page.set_viewport_size({"width": 390, "height": 900})
    open_link(
        page, address, {"from": "Euston", "to": "Victoria", "close": ["Euston", "Warren Street"], "step": 1}, "steps"
    )
    table = page.locator(".rows").first
    expect(table.get_by_text("Masked because: closed")).to_be_visible()
    assert table.evaluate(IS_WHOLE)

    picker, options = page.get_by_role("combobox", name="Left model"), page.get_by_role("option")
    picker.click()
    expect(options).to_contain_text(["GRU", "Hybrid", "Navigator", "Passengers", "Transformer"])
    headings = options.evaluate_all("(all) => all.map((each) => getComputedStyle(each, '::before').content)")
    assert headings[:4] == ["none"] * 4 and "Learned from a reward" in headings[4] and headings[5] == "none"
    assert "Station by station" in headings[7] and "Transformer" in options.nth(7).inner_text()
    picker.fill("gru-passengers")
    expect(options).to_have_count(1)
    picker.fill("change")
    options.first.click()
    expect(table).to_contain_text("southbound to")  # far longer than the names that were there
    assert table.evaluate(IS_WHOLE) and all(cell.evaluate(IS_WHOLE) for cell in table.locator("td:first-child").all())

    page.get_by_role("button", name="Disruptions and waypoints").click()
    page.get_by_role("combobox", name="Close a section").fill("Hammersmith (District")
    expect(options.first).to_contain_text("Hammersmith")
    assert all(each.evaluate(IS_WHOLE) for each in options.locator("div").all())


def test_the_player_shows_its_focus_and_says_only_what_has_happened(page, shipped, tmp_path):
    def waiting(seen):
        steps = enumerate(seen.frames, 1)
        return [(step, row) for step, frame in steps for row in frame["candidates"] if row.get("out_at", 0) > step]

    ends = ("Victoria", "Bank", "Brixton", "Stratford", "Waterloo", "Earl's Court", "Oval")
    seen = next(filter(waiting, (shipped("gru").explain("Camden Town", end, beam=5) for end in ends)))
    seen.save(tmp_path / "search.html")
    page.goto((tmp_path / "search.html").as_uri())
    page.keyboard.press("Tab")
    assert page.locator(".player").evaluate(RING) >= 2

    step, loser = waiting(seen)[0]
    page.get_by_role("slider").fill(str(step))
    places = page.locator(".arrived li i").all_inner_texts()
    assert places == [f"#{place}" for place in range(1, len(places) + 1)]
    expect(page.locator(".arrived")).not_to_contain_text("outranked")
    page.get_by_role("slider").fill(str(loser["out_at"]))
    expect(page.locator(".arrived")).to_contain_text("outranked")

    def picture_after_wheel():
        page.mouse.wheel(0, -300)
        return page.locator("canvas").evaluate(
            "(map) => new Promise((done) => requestAnimationFrame(() => done(map.toDataURL())))"
        )

    page.locator("canvas").hover()
    picture = page.locator("canvas").evaluate("(map) => map.toDataURL()")
    assert picture_after_wheel() == picture
    page.locator("canvas").click()
    assert any(picture_after_wheel() != picture for _ in range(20))
