"""`route-many` and `compare`."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from tests.test_cli import run
from tubeulator import JourneyError
from tubeulator.cli.pair_files import check_output, read_pair_file
from tubeulator.evaluation.comparing import paired_interval

CLEAN = 'from,to,note\nKing’s Cross St Pancras,Bank,"a, b"\nNowhere,Oval,=1+1\nBrixton,Epping,NA\n'
FORMS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").replace("a\t", "a,").encode("utf-16"),
    "semicolons": ("sep=;\n" + CLEAN.replace(",", ";").replace("a;", "a,")).encode(),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "title and gaps": ("My journeys,,\n\n" + CLEAN.replace("\n", ",,\n,,\n")).encode(),
    "typed header": CLEAN.replace("from,to", " From station , TO").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_pairs_as_a_spreadsheet_saves_them(tmp_path, form):
    (tmp_path / "pairs.csv").write_bytes(FORMS[form])
    assert read_pair_file(tmp_path / "pairs.csv").to_dict("list") == {
        "from": ["King’s Cross St Pancras", "Nowhere", "Brixton"],
        "to": ["Bank", "Oval", "Epping"],
        "note": ["a, b", "=1+1", "NA"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header"),
        (b"Bank,Oval", "no header"),
        (b"PK\x03\x04", "workbook"),
        (b'from,to\n"A,B\nC,D\n', "quotation"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "pairs.csv").write_bytes(content)
    with pytest.raises(JourneyError, match=message):
        read_pair_file(tmp_path / "pairs.csv")


def test_route_many_writes_a_row_for_each_and_replaces_only_its_own_files(tmp_path, london, town_file):
    pairs, out = tmp_path / "pairs.csv", tmp_path / "out.csv"
    pairs.write_text(CLEAN, "utf-8")
    done = run("route-many", pairs, "--out", out, "--model", "exact", "--delay", "Central", 2)
    assert done.returncode == 0 and "Routed 2 of 3" in done.stderr and not done.stdout
    table = pd.read_csv(io.BytesIO(out.read_bytes()))
    assert table["minutes"][2] == london.routes("Brixton", "Epping", delayed={"Central": 2})[0].minutes
    assert table["stations"][0] == "King's Cross St. Pancras > Angel > Old Street > Moorgate > Bank"
    assert "no station called 'Nowhere'" in table["error"][1] and table["note"][1] == "'=1+1"
    check_output(out, pairs)
    for precious in (pairs, town_file, tmp_path):
        with pytest.raises(JourneyError, match="another --out"):
            check_output(precious, pairs)


def test_compare_gives_the_difference_of_the_stored_figures(shipped):
    comparison = json.loads(run("compare", "hybrid", "gru-published", "--json").stdout)
    first, second = (shipped(model).manifest.evaluation for model in comparison["models"])
    greedy = comparison["metrics"]["greedy"]
    assert greedy["difference"] == pytest.approx(first.greedy - second.greedy) and comparison["pairs"] == first.pairs
    assert 0 < greedy["low"] < greedy["difference"] < greedy["high"]
    assert "on 1,000 shared test pairs" in run("compare", "hybrid", "hybrid@4000").stdout


def test_the_paired_interval_covers_the_truth():
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        hard = random.random(500)
        first, second = hard < 0.9, (hard < 0.8) | (random.random(500) < 0.3)  # 90% and 86%
        low, high = paired_interval(first.astype(float) - second)
        covered += low <= 0.04 <= high
    assert 0.92 <= covered / 400 <= 0.98
