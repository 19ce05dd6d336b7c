"""The process that draws a diagram in the background: a network comes in, and its diagram goes out, both as JSON."""

import sys

from tubeulator.layout.store import drawn_or_refused
from tubeulator.network.schema import Network
from tubeulator.network.topology import Topology

if __name__ == "__main__":
    network = Network.model_validate_json(sys.stdin.buffer.read())
    sys.stdout.buffer.write(drawn_or_refused(Topology(network)).model_dump_json().encode())
