"""Stores shipped models' accuracy at each width of the beam: `python scripts/measure_widths.py [MODEL]...`.

The Stress test page then has their whole charts at once. Run it again after training one of them anew.
"""

import json
import sys

import torch

import tubeulator as tb
from tubeulator.training.evaluation.metrics import STRESS_TESTS
from tubeulator.training.evaluation.stress_tables import WIDTHS_FILE, widths_key


def main(models: list[str]) -> None:
    torch.set_num_threads(1)
    stored = json.loads(WIDTHS_FILE.read_text()) if WIDTHS_FILE.exists() else {}
    for router in map(tb.Router.load, models or ["hybrid", "gru"]):
        assert router.manifest
        for test in STRESS_TESTS:
            rows = tb.by_width(router, stress=test)[["width", "by_probability", "by_minutes"]]
            stored[widths_key(router.manifest, test)] = list(rows.itertuples(index=False, name=None))
            lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(own)}" for key, own in stored.items())
            WIDTHS_FILE.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main(sys.argv[1:])
