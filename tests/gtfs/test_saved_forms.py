"""A feed as spreadsheets and Windows save it gives the same network as a clean one."""

import re
import unicodedata

import pytest

from tubeulator.errors import FeedError

from .feeds import names


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


FORMS = {
    "windows-1252": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "separate accents": lambda text: unicodedata.normalize("NFD", text),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "upper-case header": header(str.upper),
    "spaced header": header(lambda line: line.replace("_", " ").title()),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,\n  \n"),
    "title rows": lambda text: "Exported timetable\n\n" + text,
    "trailing commas": lambda text: text.replace("\n", ",,\n"),
    "repeated rows": lambda text: text + text.partition("\n")[2],
    "dashed dates": lambda text: re.sub(r"\b(2024)(\d\d)(\d\d)\b", r"\1-\2-\3", text),
    "twelve-hour times": lambda text: re.sub(r"\b0(\d:\d\d:\d\d)", r"\1 AM", text),
    "colour as a number": lambda text: text.replace("009933", "9933"),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_network(town, form):
    assert town.load({name: FORMS[form](text) for name, text in town.texts().items()}) == town.load()


@pytest.mark.parametrize("separator", [";", "\t"])
def test_other_separators_with_decimal_commas(town, separator):
    files = {name: f"sep={separator}\n" + text.replace(".", ",") for name, text in town.texts(separator).items()}
    assert town.load(files) == town.load()


def test_renamed_files(town):
    files = {name.title().replace(".Txt", ".csv"): text for name, text in town.texts().items()}
    assert town.load(files) == town.load()


def test_a_guessed_encoding_is_reported_and_can_be_overruled(feed):
    feed.stop("A", "Můstek")
    feed.route("R", "Žlutá")
    feed.trip("R", "A B")
    files = feed.texts()
    files["stops.txt"] = files["stops.txt"].encode("cp1250")
    assert names(feed.load(files))["A"] == "Můstek" and re.search("stops.txt as cp1250.*--encoding", feed.reported())
    assert names(feed.load(files, encoding="cp1252"))["A"] == "Mùstek"
    network = feed.load(files, encoding="cp1250")
    assert (names(network)["A"], network.lines[0].name) == ("Můstek", "Žlutá")
    with pytest.raises(FeedError, match=r"stops\.txt is damaged, or is not utf-8"):
        feed.load(files, encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("São Bento", "cp1252"),
        ("King’s Cross", "cp1252"),
        ("Арбатская, Киевская, Парк культуры", "cp1251"),
        ("Łódź Żabieniec, Księży Młyn", "cp1250"),
        ("Şişli, Kadıköy", "cp1254"),
        ("新宿三丁目", "cp932"),
    ],
)
def test_windows_encodings(feed, name, encoding):
    feed.stop("A", name)
    feed.trip("R", "A B")
    assert names(feed.load({file: text.encode(encoding) for file, text in feed.texts().items()}))["A"] == name


def test_greek_among_many_plain_names(feed):
    feed.stop("A", "Σύνταγμα")
    feed.stop("B", "Ομόνοια")
    feed.trip("R", "A B")
    files = {name: text.encode("cp1253") for name, text in feed.texts().items()}
    assert names(feed.load(files)) == {"A": "Σύνταγμα", "B": "Ομόνοια"} and "stops.txt as cp1253" in feed.reported()
    files["stops.txt"] += b"".join(b"X%d,Plain Street,51.5,0.1\n" % i for i in range(300))
    assert names(feed.load(files)) == {"A": "Σύνταγμα", "B": "Ομόνοια"}
    assert "If names look wrong, give the right --encoding" in feed.reported()
    assert names(feed.load(files, encoding="cp1253")) == {"A": "Σύνταγμα", "B": "Ομόνοια"}


@pytest.mark.parametrize(("name", "encoding"), [("Plain", "utf-8-sig"), ("Opéra", "utf-8"), ("新宿", "utf-8")])
def test_damaged_utf8_is_never_read_as_something_else(feed, name, encoding):
    feed.stop("A", "Bad byte")
    feed.stop("B", name)
    feed.trip("R", "A B")
    files = feed.texts()
    sound = files["stops.txt"].encode(encoding)
    with pytest.raises(FeedError, match=r"stops\.txt is damaged: it is UTF-8 .*row 2, column stop_name"):
        feed.load(files | {"stops.txt": sound.replace(b"Bad byte", b"Bad \xff")})
    in_a_title = ("Title ?\n" + files["stops.txt"]).encode(encoding).replace(b"?", b"\xff")
    assert names(feed.load(files | {"stops.txt": in_a_title}))["B"] == name
