"""What pydantic refuses, in words that need no knowledge of the code."""

import re
from collections.abc import Sequence

from pydantic import ValidationError
from pydantic_core import ErrorDetails

# A place that may hold one of several types also names the one that was tried.
_BRANCH = re.compile(r"constrained-.*|[a-z-]*\[.*\]|str|int|float|bool|each|all")
_NAMES = {"lat": "latitude", "lon": "longitude", "trains_per_hour": "trains an hour"}
_COUNTED = ("edits", "stations", "lines", "services", "stops", "changes", "walks", "notes", "arms", "seeds")
_FAULTS = {
    "less_than_equal": "it must be at most {le:,.10g}",
    "greater_than_equal": "it must be at least {ge:,.10g}",
    "less_than": "it must be under {lt:,.10g}",
    "greater_than": "it must be over {gt:,.10g}",
    "too_long": "there may be at most {max_length:,}",
    "too_short": "there must be at least {min_length:,}",
    "string_too_long": "it may have at most {max_length:,} characters",
    "string_too_short": "it cannot be empty",
    "string_pattern_mismatch": "it has characters that are not allowed there",
    "finite_number": "it must be a finite number",
    "literal_error": "it must be {expected}",
    "union_tag_invalid": "its kind must be one of {expected_tags}",
    "union_tag_not_found": "it must say what kind it is",
    "value_error": "{error}",
}
# For any other fault, by the first word of its type.
_KINDS = {
    "string": "text",
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    **dict.fromkeys(("tuple", "list", "set", "arguments", "named"), "a list"),
    **dict.fromkeys(("model", "dict", "dataclass"), "a set of named values, in braces"),
}


def first_fault(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    """The keys and positions that lead to it, and what is wrong there."""
    fault = _most_telling(error.errors(include_input=False, include_url=False))
    place, kind = tuple(part for part in fault["loc"] if not _is_branch(part)), fault["type"]
    # A key is spelt out where it is the thing to be typed, or taken away.
    if kind.startswith("missing") and place:
        return place[:-1], f"“{place[-1]}” is missing" if isinstance(place[-1], str) else "it has too few values"
    if kind == "extra_forbidden":
        return place[:-1], f"“{str(fault['loc'][-1])[:60]}” does not belong there"
    if kind == "string_pattern_mismatch" and place[-1:] == ("colour",):
        return place, "it must be # and six hexadecimal digits, such as #0098D4"
    if kind in _FAULTS:
        return place, _FAULTS[kind].format(**fault.get("ctx", {}))
    wanted = _KINDS.get(kind.partition("_")[0])
    return place, f"it must be {wanted}" if wanted else fault["msg"].replace("Input should", "it must")


def place_words(place: Sequence[int | str]) -> str:
    """As in "service 4, stop 2", counting from 1."""
    words: list[str] = []
    for part in place:
        if isinstance(part, str):
            words.append(_NAMES.get(part, part.replace("_", " ")))
        elif words and words[-1] in _COUNTED:
            words[-1] = f"{words[-1].removesuffix('s')} {part + 1}"
        else:
            words.append(f"item {part + 1}")
    return ", ".join(words)


def _is_branch(part: int | str) -> bool:
    return isinstance(part, str) and bool(_BRANCH.fullmatch(part))


def _most_telling(faults: list[ErrorDetails]) -> ErrorDetails:
    """The first, unless its place may hold several types. Then the one that went furthest is the one that was meant."""
    place = faults[0]["loc"]
    fork = next((i for i, part in enumerate(place) if _is_branch(part)), None)
    if fork is None:
        return faults[0]
    firsts = {each["loc"][fork : fork + 1]: each for each in reversed(faults) if each["loc"][:fork] == place[:fork]}
    return max(firsts.values(), key=lambda each: (len(each["loc"]), each["type"] == "value_error", each is faults[0]))
