"""python -m benchmarks [speed] [scaling] [commands] [flows] [teaching] [reward] [ppo] [browser] [memory]"""

import importlib
import sys

PARTS = (
    "scaling",
    "speed",
    "commands",
    "flows",
    "teaching",
    "reward",
    "ppo",
    "browser",
    "memory",
)  # scaling first: its processes inherit this one's peak memory

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no benchmark called {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
for part in sorted(sys.argv[1:] or PARTS, key=PARTS.index):
    print(f"\n## {part}\n")
    for row in importlib.import_module(f"benchmarks.{part}").rows():
        print(f"| {' | '.join(row)} |" if row else "", flush=True)
