"""The manual's links lead somewhere, and its worked example is what the product gives."""

import re

import pytest

from tests.conftest import ROOT
from tubeulator.text.wording import percent

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_walkthroughs_figures(shipped):
    text, seen = (
        (ROOT / "docs" / "walkthrough.md").read_text("utf-8"),
        shipped("hybrid").explain("Camden Town", "Victoria", 3),
    )
    for option in seen.options().query("step == 1").itertuples():
        assert f"| {option.option} | {option.logit:.1f} | {percent(option.probability)} |" in text
    for candidate in seen.candidates().query("step == 2").itertuples():
        assert f"{candidate.option} | {percent(candidate.probability)} | {'yes' if candidate.kept else 'no'} |" in text
    assert all(f"{percent(route.probability)}, and takes {route.minutes}" in text for route in seen.routes[:2])
