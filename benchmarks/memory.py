"""A real server's memory over many page runs, asked for as a browser asks, but with nothing drawn."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.serving import server
from tubeulator import Router

WARM_UP, RUNS = 200, 1000  # the caches are full after the first


def rows() -> Iterator[tuple[str, ...]]:
    names, chance = [station.name for station in Router.load("exact").topology.stations], random.Random(0)
    yield "Runs of Explore, each a new journey", "Server's memory"
    yield "---", "---"
    with (
        tempfile.TemporaryDirectory() as home,
        server(Path(home)) as (address, pid),
        connect(f"{address.replace('http', 'ws')}/_stcore/stream", max_size=None, proxy=None) as socket,
    ):
        for run in range(1, WARM_UP + RUNS + 1):
            request = BackMsg()
            request.rerun_script.query_string = urlencode(dict(zip(("from", "to"), chance.sample(names, 2))))
            socket.send(request.SerializeToString())
            while not ForwardMsg.FromString(socket.recv(decode=False)).HasField("script_finished"):
                pass
            if (run - WARM_UP) % (RUNS // 2) == 0:
                yield f"{run:,}", f"{psutil.Process(pid).memory_info().rss / 1e6:.0f} MB"
