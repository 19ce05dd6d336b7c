"""Other ways in which people type a name: without its special letters, or with its words cut short."""

import re
import unicodedata

_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj", "ð": "th", "ə": "a"})
# The first of each group stands for them all. "St" is both a street and a saint.
_SAME_WORDS = (
    "x cross",
    "rd road",
    "st street saint",
    "sq square",
    "ct court crt",
    "pk park",
    "ln lane",
    "av avenue ave",
    "blvd boulevard bd",
    "pl place",
    "cres crescent",
    "gdn garden",
    "gdns gardens",
    "grn green",
    "br bridge bdg",
    "bdwy broadway bway",
    "pkwy parkway",
    "jn junction jct jcn junc",
    "mkt market",
    "ctr centre center",
    "hts heights",
    "gt great",
    "mt mount",
    "n north nth",
    "s south sth",
    "e east",
    "w west",
    "t terminal terminals",
    "intl international",
    "hbf hauptbahnhof",
)
_SHORT_FORMS = {word: group.split()[0] for group in _SAME_WORDS for word in group.split()}
ABBREVIATIONS = frozenset(_SHORT_FORMS.values())


def with_digraphs(text: str) -> str:
    """In lower case, with ü as ue and å as aa, as their own languages write them on such a keyboard."""
    return unicodedata.normalize("NFC", text).casefold().translate(_DIGRAPHS)


def abbreviated(word: str) -> list[str]:
    """A word in lower case, as all its long and short forms are. A number is a word of its own, as in T5."""
    return [_SHORT_FORMS.get(part) or re.sub("strasse$", "str", part) for part in re.findall(r"\d+|\D+", word)]
