import pytest

from .feeds import FeedBuilder


@pytest.fixture
def feed(tmp_path):
    return FeedBuilder(tmp_path)


@pytest.fixture
def town(feed):
    """A feed that uses every file that the importer reads."""
    feed.stop("hub", "Gare de l'Est", north=0, location_type=1)
    feed.stop("h1", "Quai 1", north=0, parent_station="hub")
    feed.stop("h2", "Quai 2", north=10, parent_station="hub")
    feed.stop("A", "Châtelet", north=-2000)
    feed.stop("B", "Bibliothèque, François", north=2000)
    feed.stop("C", "Opéra", north=2200)
    feed.route("red", route_color="CC0000")
    feed.route("green", route_color="009933")
    feed.trip("red", "A h1 B", [480, "", 486])
    feed.trip("red", "B h1 A", [490, 492.5, 495])
    template = feed.trip("green", "C h2 D", no_pickup=["D"])
    feed.add("frequencies", trip_id=template, start_time="06:00:00", end_time="09:00:00", headway_secs=600)
    feed.add("calendar_dates", service_id="week", date="20240102", exception_type=2)
    feed.transfer("h1", "h2", seconds=90)
    return feed
