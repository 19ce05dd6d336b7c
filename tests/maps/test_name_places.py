"""Where names are drawn, measured afresh from the rows of a finished scene."""

import math

import numpy as np
import pytest
import shapely

from tubeulator import Router
from tubeulator.drawing.layout.lettering import box_of, map_names, text_size
from tubeulator.drawing.layout.plan import as_array
from tubeulator.drawing.maps.beams import draw_report
from tubeulator.drawing.maps.canvas import Canvas
from tubeulator.drawing.maps.scene import NAME_SIZE
from tubeulator.drawing.palette import Screen
from tubeulator.library.diagrams import layout_for
from tubeulator.network.files import BUNDLED
from tubeulator.network.geometry import pairs_within

SHARED = ("bart_2023", "hyderabad_2026", "mexico_city_2018", "nyc_subway_2018", "path_2025")
SLACK = 2  # pixels


def boxes_of_names(canvas, frame):
    (layer,) = (layer for layer in canvas.scene(frame) if layer.kind == "names")
    for row in (row for row in layer.rows if row["least"] <= frame.em):
        half = np.array(text_size(row["text"])) * NAME_SIZE / 2
        middle = frame.of_places([row["at"]])[0] + row["offset"] + half * row["side"] * (1, -1)
        yield row["text"], middle, half


def strays(canvas, frame):
    """How many names are shown, and those that lie nearer to another station than to their own."""
    names = np.array(["".join(name.split()) for name in map_names(canvas.topology)])
    spots = canvas.layout.spots  # an interchange has one in each lane
    names, stations = names[[spot.station for spot in spots]], frame.of_points(as_array([spot.at for spot in spots]))
    shown, astray = list(boxes_of_names(canvas, frame)), []
    for text, middle, half in shown:
        distances = np.hypot(*np.maximum(np.abs(stations - middle) - half, 0).T)
        if distances[names == "".join(text.split())].min() > distances.min() + SLACK:
            astray.append(text)
    return len(shown), astray


def check_room(layout):
    """Names seldom lie on track, even in Manhattan, and the parts of one station are drawn near each other."""
    track = shapely.MultiLineString([stroke.points for stroke in layout.strokes])
    boxes = [shapely.box(*np.add(box_of(name.text, name.side), np.tile(name.at, 2))) for name in layout.names]
    assert shapely.intersects(boxes, track).mean() < 0.025
    for a, b in {*layout.railway.walks} & {*pairs_within(layout.topology.stations, 100)}:
        assert math.dist(layout.points[a], layout.points[b]) < 20


@pytest.mark.parametrize("city", [*BUNDLED, *SHARED])
def test_a_name_lies_nearest_its_own_station_with_and_without_a_ribbon(city, request):
    network = city if city in BUNDLED else request.getfixturevalue("shared_city")(city)
    people = Router.load("passengers", network)
    topology, random = people.topology, np.random.default_rng(0)
    check_room(layout := layout_for(topology))
    (whole := Canvas(topology, Screen(), None, range(topology.size), layout=layout)).add_network()
    shown, astray = strays(whole, whole.frame)
    assert not astray and shown > 0.9 * topology.size
    for _, middle, half in boxes_of_names(whole, whole.frame):
        assert (half <= middle).all() and (middle + half <= whole.size).all()

    piece = sorted(topology.pieces()[0])
    for ends in (random.choice(piece, 2, replace=False) for _ in range(6)):
        seen = people.explain(*(topology.stations[end].id for end in ends))
        canvas = Canvas(topology, Screen(), (680, 380), seen.outcomes[0].stations, layout=layout)
        draw_report(canvas, seen)
        for frame in (canvas.frame, canvas.figure().frame):
            assert not strays(canvas, frame)[1], ends
