"""Telling apart things that share a name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence


def unique_names(
    names: Mapping[str, str], qualifiers: Sequence[Callable[[str], str]], reserved: Collection[str] = ()
) -> dict[str, str]:
    """Names by id. Namesakes get, in brackets, the first qualifier that is theirs alone, or else their id."""
    namesakes = defaultdict(list)
    for key, name in sorted(names.items()):
        namesakes[name].append(key)
    unique = {keys[0]: name for name, keys in namesakes.items() if len(keys) == 1 and name not in reserved}
    taken = {*names.values(), *reserved}
    for name, keys in namesakes.items():
        for qualifier in qualifiers:
            texts = {key: qualifier(key) for key in keys if key not in unique}
            uses = Counter(texts.values())
            for key, text in texts.items():
                if text not in ("", name) and uses[text] == 1 and f"{name} ({text})" not in taken:
                    unique[key] = f"{name} ({text})"
                    taken.add(unique[key])
        for key in keys:
            if key not in unique:
                label = f"{name} ({key})"
                while label in taken:
                    label += f" ({key})"
                unique[key] = label
                taken.add(label)
    return unique
