"""The manual's links lead somewhere, and its reference is what the product gives."""

import re
import runpy

import pytest

from scripts.guides import blocks
from tests.conftest import ROOT
from tests.gtfs.feeds import FeedBuilder

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(file):
    exec("".join(block.code for block in blocks(ROOT / "docs" / file) if block.language == "python"), made := {})
    return made


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = [link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8"))]
    targets = [(page.parent / path if path else page, anchor) for path, _, anchor in links]
    assert [
        (path, anchor)
        for path, anchor in targets
        if not path.exists() or anchor not in {"", *(anchors(path) if anchor else ())}
    ] == []


def test_every_setting_is_listed_as_the_code_describes_it():
    assert runpy.run_path(str(ROOT / "scripts/settings_table.py"))["page"]() == (ROOT / "docs/settings.md").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("file", ["api.md", "commands.md"])
def test_the_reference_is_what_the_code_says(file):
    """If it is not, run scripts/reference.py."""
    page = runpy.run_path(str(ROOT / "scripts/reference.py"))["PAGES"][file]()
    assert page == (ROOT / "docs" / file).read_text("utf-8")


def test_the_example_of_importing_runs(tmp_path, monkeypatch):
    feed = FeedBuilder(tmp_path)
    feed.route("Tram", route_type=0)
    feed.trip("Tram", "A B C")
    feed.trip("Metro", "C D")
    monkeypatch.chdir(feed.zip().parent)
    assert [line.name for line in run_examples("gtfs-rules.md")["network"].lines] == ["Tram"]


def test_the_example_of_flows_runs():
    busiest = run_examples("passengers.md")["busiest"]
    assert len(busiest) == 5 and "Victoria" not in set(busiest["line"])
