"""What a page says is true when it says it, and has no names from the code."""

import copy
import json
import re

import pandas as pd
import pytest

from tests.networks import town
from tests.test_pages import html, plain, tables, visit
from tubeulator.errors import NetworkError
from tubeulator.files.storage import format_header
from tubeulator.network.files import load_network, network_text, read_proposal

EDITS = [
    {"kind": "station", "name": "Quay", "lat": 51.5, "lon": 0.0},
    {"kind": "line", "name": "L", "stops": ["A", "Quay"], "minutes": [2], "trains_per_hour": 6, "colour": "#112233"},
    {"kind": "extend", "line": "Red", "stops": ["E", "Quay"], "minutes": 3},
    {"kind": "stop", "line": "Red", "station": "Quay", "between": ["A", "B"]},
]
NONSENSE = [None, -1e9, float("nan"), "", "x" * 300, [], [[]], {}, {"odd": 1}]
CODE = re.compile(
    r"\w_\w|[a-z]\[|[a-z]\.\w|constrained|function|Input|Field|String|instance|tuple|dict|\b(each|all)[,:]"
)


def proposal(**changes):
    return format_header("proposal", 1) | {"title": "T", "parent": "london", "edits": copy.deepcopy(EDITS)} | changes


def refusal(tmp_path, document):
    with pytest.raises(NetworkError) as refused:
        read_proposal(tmp_path / "p.json", json.dumps(document).encode())
    return str(refused.value).partition("valid proposal: ")[2]


def spoilt(value):
    """Every copy of it in which one part is nonsense, or is left out. Of a long list, only the first parts."""
    yield from NONSENSE
    for key in value if isinstance(value, dict) else range(min(len(value), 4)) if isinstance(value, list) else ():
        for part in spoilt(value[key]):
            (changed := copy.copy(value))[key] = part
            yield changed
        del (changed := copy.copy(value))[key]
        yield changed


def embedded():
    return {key: value for key, value in json.loads(network_text(town())).items() if not key.startswith("format")}


def test_no_fault_in_a_file_is_told_in_the_codes_words(tmp_path):
    messages = set()
    for key, whole in (("edits", EDITS), ("parent", embedded())):
        for part in spoilt(whole):
            try:
                read_proposal(tmp_path / "p.json", json.dumps(proposal(**{key: part})).encode())
            except NetworkError as error:
                messages.add(re.sub("“.*”|'.*'", "", str(error).partition("valid proposal: ")[2]))
    assert len(messages) > 200 and not [message for message in messages if CODE.search(message)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trains_per_hour": 0}, "edit 2, line, trains an hour: it must be at least 0.1."),
        ({"minutes": [2, "soon"]}, "edit 2, line, minutes, item 2: it must be a number."),
        ({"stops": ["A", 7]}, "edit 2, line, stop 2: it must be text."),
        ({"colour": "red"}, "edit 2, line, colour: it must be # and six hexadecimal digits, such as #0098D4."),
        ({"trians": 3}, "edit 2, line: “trians” does not belong there."),
        ({"kind": "stop"}, "edit 2, stop: “line” is missing."),
    ],
)
def test_a_fault_is_found_by_counting_from_one(tmp_path, change, message):
    assert refusal(tmp_path, proposal(edits=[EDITS[0], EDITS[1] | change])) == message


def test_a_fault_in_a_parent_is_the_one_that_its_own_file_would_have(tmp_path):
    for key, part in (("stations", {"lat": 91}), ("services", {"line": "none"})):
        (parent := embedded())[key][1] |= part
        (tmp_path / "n.json").write_text(json.dumps(json.loads(network_text(town())) | parent))
        with pytest.raises(NetworkError) as alone:
            load_network(tmp_path / "n.json")
        assert refusal(tmp_path, proposal(parent=parent)).endswith(str(alone.value).partition("valid network: ")[2])


def test_the_slow_route_warning_says_that_the_model_was_not_told():
    link = {"from": "Stanmore", "to": "Stratford", "delay": ["Jubilee", "5"], "left": "hybrid", "left_told": "0"}
    assert plain(visit(**link).warning).startswith("Hybrid (sees only the mask): The first route is")


def test_failures_says_where_no_route_was_found(shipped):
    app = visit("pages/failures.py", left="gru-published", right="transformer-published")
    listed = tables(app)[0].set_index(["from", "to"])
    for model, column in (("gru-published", "minutes_lost"), ("transformer-published", "other_model_lost")):
        router = shipped(model)
        stored = pd.read_csv(router.folder / router.manifest.files["pairs"])
        ends = stored.loc[stored["greedy_lost"].isna(), ["origin", "destination"]].map(router.topology.name)
        routeless = {*ends.itertuples(index=False, name=None)} & {*listed.index}
        assert routeless and {*listed.index[listed[column] == "No route"]} == routeless
    assert f"finds no route for {(listed['minutes_lost'] == 'No route').sum():,} of them" in html(app)
    assert listed.notna().all(axis=None)


@pytest.mark.parametrize("options", [{}, {"strategy": "diverse"}, {"length_penalty": 1}])
def test_an_arrival_is_outranked_only_once_the_beam_is_full_of_better_ones(shipped, options):
    waited = 0
    for end in ("Victoria", "Bank", "Brixton", "Stratford", "Hammersmith (H&C)", "Waterloo", "Earl's Court", "Oval"):
        frames = shipped("gru").explain("Camden Town", end, beam=5, **options).frames
        arrived = [
            (step, row) for step, frame in enumerate(frames, 1) for row in frame["candidates"] if row.get("arrived")
        ]
        for step, row in ((step, row) for step, row in arrived if row["fate"] == "outranked"):
            better = [at for at, other in arrived if other["rank"] or (not options and other["p"] > row["p"])]
            assert row["out_at"] == max(step, better[4])
            waited += row["out_at"] > step
    assert waited
