"""python -m benchmarks.animation records docs/search.gif: the player, a frame for each step."""

import io
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image

from benchmarks.serving import chromium, new_page, server, settled
from tubeulator.analysis.examples import EXAMPLES

LINK = EXAMPLES["They part at a closure"].parameters | {"beam": ["4"], "play": ["1"]}
STEP_MS, LAST_MS = 700, 3000


def record(out: Path) -> None:
    with tempfile.TemporaryDirectory() as home, chromium() as browser, server(Path(home)) as (address, _):
        page, frames = new_page(browser), []
        page.set_viewport_size({"width": 1440, "height": 1100})
        page.goto(f"{address}/?{urlencode(LINK, doseq=True)}")
        settled(page)
        slider = page.get_by_role("slider", name="Search step")
        for step in range(1, int(slider.get_attribute("max") or 0) + 1):
            slider.fill(str(step))
            slider.blur()
            page.wait_for_timeout(STEP_MS)
            frames.append(Image.open(io.BytesIO(page.locator(".player").screenshot())).convert("RGB"))
    durations = [STEP_MS] * (len(frames) - 1) + [LAST_MS]
    frames[0].save(out, save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    record(Path("docs/search.gif"))
