"""An empty list of routes says why it is empty."""

import json
import warnings

import pytest

import tubeulator as tb
from tests.networks import town

UNTRAINED_AND_UNMASKED = {"beam": 1, "mask": False}


@pytest.mark.parametrize("model", ["exact", "navigator", "passengers"])
@pytest.mark.parametrize(
    ("ends", "asked", "reason"),
    [
        ("AZ", {}, "cut off"),
        ("AE", {"closed": [("A", "B")]}, "cut off"),
        ("AZ", {"prefix": ["A", "B"]}, "cut off"),
        ("AE", {"prefix": ["A", "B", "C", "F"]}, "dead end"),
    ],
)
def test_no_model_is_blamed_for_a_route_that_does_not_exist(model, ends, asked, reason):
    router = tb.Router.load(model, town())
    with warnings.catch_warnings(action="error", category=tb.SearchWarning):
        routes = router.routes(*ends, **asked)
    assert routes == [] and isinstance(routes, list) and json.dumps(routes) == "[]"
    assert routes.reason == router.explain(*ends, **asked).routes.reason == reason
    assert "Stop A" in routes.message


def test_a_model_that_misses_a_route_says_so(shipped):
    router, ends = shipped("gru@0"), ("Angel", "Brixton")
    with pytest.warns(tb.SearchWarning, match="Angel to Brixton, but there is one"):
        routes = router.routes(*ends, **UNTRAINED_AND_UNMASKED)
    assert routes == [] and routes.reason == "model failed"
    assert "model failed" in repr(router.explain(*ends, **UNTRAINED_AND_UNMASKED))
    assert router.route_many([ends], **UNTRAINED_AND_UNMASKED)["error"].tolist() == [routes.message]


def test_routes_that_were_found_have_no_reason(london):
    assert (routes := london.routes("Angel", "Brixton")) and routes.reason is None
