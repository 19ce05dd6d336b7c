"""The exercises: the solutions pass, and the stubs and the usual mistakes get a message that helps."""

import importlib
import json

import pytest

from tests.conftest import ROOT
from tests.test_notebook import shown_by

FOLDER = ROOT / "notebooks"
SOLUTIONS = (FOLDER / "solutions.py").read_text("utf-8")
CELLS = json.loads((FOLDER / "exercises.ipynb").read_text("utf-8"))["cells"]
CODE = ["".join(cell["source"]) for cell in CELLS if cell["cell_type"] == "code"]
STUBS = [source for source in CODE if "raise NotImplementedError" in source]
CHECKS = {
    "greedy": "check_greedy",
    "masked_softmax": "check_mask",
    "beam_search": "check_beam",
    "reinforce_loss": "check_loss",
    "reinforce_step": "check_step",
}


@pytest.fixture
def checks(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module("checks")


def defined_by(source):
    exec(source, names := {})
    return names


def test_the_notebook_runs_with_the_solutions(checks, capsys):
    names = defined_by(SOLUTIONS)
    shown = [shown_by(source, names) for source in CODE if source not in STUBS]
    assert capsys.readouterr().out.count("is right.") == len(CHECKS)
    assert "A E G H" in shown[-1].splitlines()[1]


@pytest.mark.parametrize(("name", "stub"), list(zip(CHECKS, STUBS, strict=True)), ids=list(CHECKS))
def test_a_stub_fails_its_check(checks, name, stub):
    assert stub.splitlines()[0] in SOLUTIONS
    with pytest.raises(checks.NotYet, match=f"Write {name}"):
        getattr(checks, CHECKS[name])(defined_by(stub)[name])


@pytest.mark.parametrize(
    ("name", "right", "wrong", "message"),
    [
        ("greedy", "iloc[0]", "iloc[-1]", "likeliest steps"),
        ("greedy", 'options["name"]', 'options["id"]', "not from `id`"),
        ("greedy", "if options.empty", "if False", "dead end"),
        ("greedy", "return None", "continue", "does not end"),
        ("greedy", "return route\n", "return route[1:]\n", "both ends"),
        ("masked_softmax", " if station not in route", "", "has visited"),
        ("masked_softmax", "not in route]", "not in route[-2:]]", "every station of the route"),
        ("masked_softmax", "neighbours[route[-1]]", "logits", "not next to"),
        ("masked_softmax", " / sum(weights.values())", "", "add up to"),
        ("masked_softmax", " - highest", "", "Large logits"),
        ("masked_softmax", ", default=0", "", "dead end"),
        ("beam_search", "probability * option", "probability + option", "Multiply"),
        ("beam_search", "extended[:width]", "extended", "beam of 1 is greedy"),
        ("beam_search", "extended.sort(key=lambda each: -each[1])", "pass", "Rank all"),
        ("beam_search", "while growing", "while growing and not arrived", "after the first arrival"),
        ("beam_search", "kept if each[0][-1] != destination", "kept", "already arrived"),
        ("beam_search", "sorted(arrived, key=lambda each: -each[1])", "arrived", "most probable route first"),
        ("reinforce_loss", "(cost - baseline)", "(baseline - cost)", "sign"),
        ("reinforce_loss", "(cost - baseline)", "cost", "Subtract a baseline"),
        ("reinforce_loss", "dim=1, keepdim=True", "", "its own mean"),
        ("reinforce_loss", ".nan_to_num(LOST)", "", "never arrived"),
        ("reinforce_loss", "* log_p", "* log_p.detach()", "no gradient"),
        ("reinforce_step", "optimiser.zero_grad()", "pass", "pile up"),
        ("reinforce_step", ".backward()", "", "No gradient"),
        ("reinforce_step", "optimiser.step()", "pass", "has not changed"),
    ],
)
def test_a_usual_mistake_is_named(checks, name, right, wrong, message):
    assert SOLUTIONS.count(right) == 1
    with pytest.raises(checks.NotYet, match=message):
        getattr(checks, CHECKS[name])(defined_by(SOLUTIONS.replace(right, wrong))[name])
