"""`make test-install`: the package, installed in a new environment that borrows this one's libraries."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from benchmarks.serving import CHROMIUM, chromium, new_page, server, settled
from tests.conftest import ROOT, needs
from tubeulator.ui.menu import PAGES

pytestmark = [pytest.mark.install, needs(CHROMIUM, "Chromium")]


def test_the_wheel_and_the_git_url_both_work(tmp_path, home, town_file):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    (next(environment.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    program = environment / "bin/tubeulator"
    install = [environment / "bin/python", "-m", "pip", "install", "--quiet", "--no-deps", "--ignore-installed"]
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    run(*install, next(tmp_path.glob("*.whl")))
    package = next(environment.glob("lib/*/site-packages/tubeulator"))

    def installed_files():
        return {path for path in package.rglob("*") if "__pycache__" not in path.parts}

    before = installed_files()
    for network in ("london", "london-rail"):
        routes = json.loads(run(program, "route", "Brixton", "Vauxhall", "--network", network, "--json"))
        assert [station["name"] for station in routes[0]["stations"]] == ["Brixton", "Stockwell", "Vauxhall"]
    run(program, "train", "--network", town_file, "--profile", "quick", "--set", "epochs=1", "--set", "epoch_routes=9")
    assert len(list(home.glob("runs/*/gru-quick/checkpoint.json"))) == 1

    with chromium() as browser, server(home, [str(program)], tmp_path) as (address, pid):
        listening = [c.laddr.ip for c in psutil.Process(pid).net_connections() if c.status == "LISTEN"]
        assert listening and set(listening) <= {"127.0.0.1", "::1"}
        page = new_page(browser)
        for script in PAGES.values():
            page.goto(f"{address}/{Path(script).stem.replace('app', '')}")
            settled(page)
            assert page.get_by_test_id("stException").count() == page.get_by_test_id("stAlert").count() == 0
            assert page.locator(".stApp").evaluate("app => getComputedStyle(app).color") == "rgb(27, 33, 48)"
    assert installed_files() == before

    shutil.rmtree(package)
    run(*install, f"git+{ROOT.resolve().as_uri()}")
    assert "Victoria line northbound to Vauxhall" in run(program, "route", "Brixton", "Vauxhall")
    assert (package / "assets/.streamlit/config.toml").is_file()
