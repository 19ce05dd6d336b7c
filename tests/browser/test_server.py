"""What outlives a tab or a server, and what a read-only one refuses."""

import json
import shutil

import psutil
import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from benchmarks.serving import CHROMIUM, server, session, settled
from tests.browser.driving import open_link, parameters, until
from tests.conftest import ROOT, needs
from tubeulator.jobs import Job
from tubeulator.ui import uploads

pytestmark = needs(CHROMIUM, "Chromium")


def upload(page, archive):
    page.locator("input[type=file]").set_input_files(archive)
    expect(page.get_by_text("town.zip").first).to_be_visible()
    page.get_by_role("button", name="Import").click()
    until(page, lambda: "network" in parameters(page))
    return parameters(page)["network"]


def test_uploads_and_their_runs_outlive_two_tabs_and_a_killed_server(page, home, tmp_path):
    archives = []
    for name in ("first", "second"):
        feed = shutil.copytree(ROOT / "tests/fixtures/v1/feed", tmp_path / name / "feed")
        (feed / "agency.txt").write_text(f"agency_name\n{name.title()} town\n")
        archives.append(shutil.make_archive(tmp_path / name / "town", "zip", feed))
    with server(home) as (address, _):
        tabs = page, page.context.new_page()
        for tab in tabs:
            open_link(tab, address, {}, "city")
        first, second = map(upload, tabs, archives)
        tabs[1].close()
        page.get_by_role("button", name="Train", exact=True).click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        (job,) = (job for job in Job.every() if job.request["task"] == "train")
        worker = psutil.Process(job.request["pid"])
        worker.suspend()  # or it could finish first
        page.goto("about:blank")
    try:
        with server(home) as (address, _):
            open_link(page, address, {"network": first}, "city")
            expect(page.get_by_role("progressbar")).to_be_visible()
            assert not page.get_by_text("stopped").count()
            page.get_by_role("button", name="Remove").click()
            page.get_by_role("button", name="Remove it").click()
            expect(page.get_by_text("272 stations, 11 lines")).to_be_visible()
            settled(page)
            page.get_by_role("combobox", name="Network").click()
            expect(page.get_by_role("option").last).to_have_text("Second town")
        assert not job.is_running and not uploads.upload_path(first).exists() and uploads.upload_path(second).exists()
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
    finally:
        job.stop()


def status_of_an_upload(page, address):
    """On Streamlit's own route, which needs no uploader on the page."""
    sessions = []
    page.once("websocket", lambda socket: socket.on("framereceived", lambda frame: sessions.append(frame)))
    open_link(page, address, {}, "city")
    messages = map(ForwardMsg.FromString, sessions)
    known = next(each.new_session.initialize.session_id for each in messages if each.HasField("new_session"))
    token = next(cookie["value"] for cookie in page.context.cookies() if "xsrf" in cookie["name"])
    file = {"name": "feed.zip", "mimeType": "application/zip", "buffer": b"0" * 1000}
    return page.request.put(
        f"{address}/_stcore/upload_file/{known}/file", multipart={"file": file}, headers={"X-Xsrftoken": token}
    ).status


@pytest.fixture(scope="module")
def cold_server(tmp_path_factory):
    """A read-only one's address, and what it drew for its very first visitor."""
    with server(tmp_path_factory.mktemp("home"), flags=["--read-only"]) as (address, _):
        with session(address) as explore:
            first = explore({"from": "Bank", "to": "Oval"})
            second = explore({"from": "Bank", "to": "Angel"})
        yield address, first, second


def test_a_cold_server_draws_the_pickers_and_both_maps_before_the_beams(cold_server):
    def maps(elements):
        scenes = (
            json.loads(each.bidi_component.bytes) for each in elements if each.bidi_component.component_name == "map"
        )
        return ["selected" in {layer["name"] for layer in scene["layers"]} for scene in scenes]

    _, first, second = cold_server
    assert maps(first) == [False, False, True, True] and maps(second) == [True, True]
    last_picker = max(i for i, each in enumerate(first) if each.HasField("selectbox"))
    assert not maps(first[:last_picker])


def test_a_read_only_server_takes_no_upload_on_streamlit_s_own_route(page, cold_server):
    assert status_of_an_upload(page, cold_server[0]) == 413


def test_a_forwarded_visitor_is_read_only_while_the_owner_is_not(page, address):
    assert status_of_an_upload(page, address) == 204
    visitor = page.context.new_page()
    visitor.set_extra_http_headers({"X-Forwarded-For": "192.0.2.7"})
    assert status_of_an_upload(visitor, address) == 400
    expect(visitor.get_by_text("This server is read-only")).to_be_visible()
    assert not visitor.get_by_role("button", name="Train", exact=True).count()
    page.locator("input[type=file]").set_input_files({"name": "a.zip", "mimeType": "application/zip", "buffer": b"0"})
    expect(page.get_by_role("button", name="Import")).to_be_visible()
