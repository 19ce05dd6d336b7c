"""Switching off a model's parts, and probing its states."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tubeulator as tb
from tubeulator.routing.split import Splits
from tubeulator.training.evaluation.measure import greedy_hits

ENDS = ("Stanmore", "Morden")


def probabilities(router):
    return [route.probability for route in router.routes(*ENDS, 3)]


def test_even_attention_is_even_and_one_head_leaves_the_others(shipped):
    hybrid = shipped("hybrid")
    heads = [f"head {i}" for i in range(1, 9)]
    assert hybrid.parts == ["attention", *heads, "memory", "arrival bonus", "look-ahead", "visited"]
    assert hybrid.without("attention").explain("Bank", "Oval").attention(1) == pytest.approx(1 / 272, rel=1e-2)
    whole, cut = (router.explain(*ENDS).attention(1)[0] for router in (hybrid, hybrid.without("head 3")))
    assert cut[2] == pytest.approx(1 / 272, rel=1e-2) and np.array_equal(np.delete(cut, 2, 0), np.delete(whole, 2, 0))


def test_with_no_memory_the_way_to_a_station_makes_no_difference(shipped):
    ways = (["Warren Street", "Oxford Circus"], ["Euston", "Warren Street", "Oxford Circus"])
    for router, same in ((shipped("gru").without("memory"), True), (shipped("gru"), False)):
        first, second = (router.options(way, "Victoria")["probability"].to_numpy() for way in ways)
        assert np.allclose(first, second, rtol=1e-4, atol=0) == same


def test_the_bonus_and_the_look_ahead_act_beside_the_destination(shipped):
    gru, way = shipped("gru"), ["Oval", "Stockwell"]
    assert gru.options(way, "Brixton")["name"].tolist() == ["Brixton"]
    with_bonus = gru.without("look-ahead").options(way, "Brixton")
    bare = gru.without("look-ahead", "arrival bonus").options(way, "Brixton")
    assert len(bare) == len(with_bonus) == 3 and bare["probability"][1] > 2 * with_bonus["probability"][1]


def test_the_original_is_unchanged_and_threads_share_both(shipped):
    hybrid = shipped("hybrid")
    before = probabilities(hybrid)
    routers = [hybrid, *map(hybrid.without, ("attention", "memory", "head 1"))]
    alone = list(map(probabilities, routers))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(probabilities, routers * 3)) == alone * 3
    assert alone[0] == before and before not in alone[1:] and "memory" not in routers[2].parts


def test_attention_matters_and_compare_measures_it(shipped):
    hybrid = shipped("hybrid")
    pairs = Splits(hybrid.automaton).first("validation", 100)
    assert (
        greedy_hits(hybrid.without("attention").policy, pairs).mean() < 0.9 < greedy_hits(hybrid.policy, pairs).mean()
    )
    sides, reports = (hybrid, hybrid.without("memory")), []
    table = tb.compare(*sides, split="validation", limit=20, beam=2, progress=lambda *report: reports.append(report))
    shares = [share for share, _ in reports]
    assert shares == sorted(shares) and 0.9 < shares[-1] < 1 and reports[-1][1].startswith("hybrid without memory: ")
    assert table.loc["greedy", "difference"] > 0.1 and table.attrs["models"] == ["hybrid", "hybrid without memory"]


def test_a_part_that_is_not_there_is_refused(shipped, london):
    for router, message in ((shipped("gru"), "Choose among memory"), (london, "It has none")):
        with pytest.raises(tb.JourneyError, match=message):
            router.without("attention")


def test_a_probe_stands_beside_its_controls(shipped, london):
    table = shipped("gru").probe(300).set_index("target")
    stops = table.loc["stops to go"]
    assert stops["model"] > max(stops["untrained"], stops["station_alone"]) + 0.1
    assert table.loc["current line", "station_alone"] > 0.7 and london.probe().empty


def test_without_visited_the_mask_is_adjacency_alone(shipped):
    posts = shipped("hybrid").without("visited", "look-ahead")
    assert set(posts.options(["Oval", "Stockwell"], "Morden")["name"]) == {
        "Oval",
        "Vauxhall",
        "Brixton",
        "Clapham North",
    }
    assert tb.evaluate(posts, split="validation", limit=60, beam=1, stress_pairs=1)["greedy"] < 0.6
