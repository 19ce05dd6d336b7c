"""python -m benchmarks [speed] [scaling] [browser] [memory]"""

import importlib
import sys

PARTS = ("speed", "scaling", "browser", "memory")

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no benchmark called {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
for part in sys.argv[1:] or PARTS:
    print(f"\n## {part}\n")
    for row in importlib.import_module(f"benchmarks.{part}").rows():
        print("| " + " | ".join(row) + " |", flush=True)
