"""Reading and writing the files of networks, and of proposals."""

import contextlib
import hashlib
import json
import os
import re
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tubeulator.errors import NetworkError, TubeulatorError
from tubeulator.files.storage import (
    check_output,
    check_writable,
    first_problem,
    format_header,
    read_document,
    write_atomically,
)
from tubeulator.network.building import edited
from tubeulator.network.proposed import Edits, Proposed
from tubeulator.network.schema import Network, Record, Text
from tubeulator.paths import DATA, user_folder

FORMAT_VERSION = 5
PROPOSAL_VERSION = 2  # which added a line's speed, an extension's trains and side, capacities, and new stations' walks
LARGEST_EDITS = 2**20  # bytes. An editor that sorts the keys puts them before the format
LONDON = ("london", "london-rail")
BUNDLED = (*LONDON, "toy")
SCHEMES = ("crossrail-2", "bakerloo-lewisham", "metropolitan-watford", "dlr-thamesmead")


def user_networks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((user_folder() / "networks").glob("*.json"))}


def scheme_path(name: str) -> Path:
    return DATA / "proposals" / f"{name}.json"


def bundled_path(name: str) -> Path:
    return DATA / f"{name}.json"


def is_bundled(network: Network) -> bool:
    """A user's own network may be called "toy" too."""
    return network.name in LONDON or released_network(network.fingerprint()) == bundled_path(network.name)


def network_path(name_or_file: str | Path) -> Path:
    """A bundled network's name, a file, the name of a network in the user folder, or a scheme's.

    Only London's names are reserved. The toy and the schemes give way to a user's network of the same name.
    """
    name = str(name_or_file)
    if name in LONDON:
        return bundled_path(name)
    saved = {each: bundled_path(each) for each in BUNDLED}
    saved |= {scheme: scheme_path(scheme) for scheme in SCHEMES} | user_networks()
    try:
        if Path(name).expanduser().is_file():
            return Path(name).expanduser()
    except (OSError, RuntimeError):  # not even a possible path
        pass
    if name in saved:
        return saved[name]
    raise NetworkError(
        f"There is no network called {name!r}, and no such file. "
        f"Choose one of {', '.join(saved)}, or make a file with `tubeulator import-gtfs`."
    )


def released_network(fingerprint: str) -> Path | None:
    """The file of a bundled network, from this release or an earlier one."""
    return _released_networks().get(fingerprint)


def earlier_fingerprints(fingerprint: str) -> list[str]:
    """Those that a bundled network had in earlier releases, under which users' runs and results may lie."""
    current = released_network(fingerprint)
    return [old for old, path in _released_networks().items() if current and path.parent.name == current.stem]


@cache
def _released_networks() -> dict[str, Path]:
    earlier = {path.stem: path for path in sorted((DATA / "earlier").glob("*/*.json"))}
    return earlier | {load_network(path).fingerprint(): path for path in map(bundled_path, BUNDLED)}


class ProposalFile(Record):
    title: Text = "A proposal"
    parent: Text | Network  # its name, or its file from this one's folder
    parent_fingerprint: str | None = None
    edits: Edits = ()

    def on(self, parent: Network, source: str = "", numbered: bool = True) -> Proposed:
        """One that was made on an earlier release of a bundled network moves to this one, and says so."""
        is_retimed = self.parent_fingerprint not in (None, parent.fingerprint())
        if is_retimed and self.parent_fingerprint not in earlier_fingerprints(parent.fingerprint()):
            raise NetworkError(
                f"Its base network, {parent.title}, has changed since it was made. To try its edits on that network "
                "as it is now, remove parent_fingerprint from its file."
            )
        network = Proposed(**Proposed.fields_of(parent, self.title, source), is_retimed=is_retimed)
        for number, edit in enumerate(self.edits, 1):
            try:
                network = edited(network, edit)
            except TubeulatorError as error:
                raise NetworkError(f"Edit {number}: {error}" if numbered else str(error)) from error
        return network


def load_network(name_or_file: str | Path, as_parent: bool = False) -> Network:
    """A proposal's file gives the network that it proposes."""
    path = network_path(name_or_file)
    if path in map(bundled_path, BUNDLED):
        return _bundled_network(path)
    return _load_proposal(path) if _is_proposal(path) and not as_parent else _read_network(path)


def _read_network(path: Path) -> Network:
    document = read_document(path, "network", FORMAT_VERSION, NetworkError)
    try:
        return Network.model_validate(document)
    except ValidationError as error:
        raise NetworkError(f"{path} is not a valid network: {first_problem(error)}.") from error


_bundled_network = cache(_read_network)  # these files never change


def read_proposal(path: Path, content: bytes | None = None) -> ProposalFile:
    try:
        return ProposalFile.model_validate(
            read_document(path, "proposal", PROPOSAL_VERSION, NetworkError, content=content)
        )
    except ValidationError as error:
        raise NetworkError(f"{path} is not a valid proposal: {first_problem(error)}.") from error


def as_taught(path: Path) -> Network:
    """A checkpoint's copy of a proposal, with the hops that its weights have rows for."""
    stored = read_proposal(path)
    parent = stored.parent
    if not isinstance(parent, Network):
        parent = load_network(released_network(stored.parent_fingerprint or "") or parent)
    network = stored.on(parent)
    has_walks = json.loads(path.read_bytes())["format_version"] > 1
    return network if has_walks else network.model_copy(update={"walks": parent.walks})


def _is_proposal(path: Path) -> bool:
    """Without its zero bytes, the mark is the same in UTF-16."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return b'"tubeulator-proposal"' in file.read(LARGEST_EDITS).replace(b"\0", b"")
    return False


def _load_proposal(path: Path) -> Proposed:
    stored = read_proposal(path)
    try:
        if isinstance(stored.parent, Network):
            return stored.on(stored.parent)
        beside = (path.parent / stored.parent).resolve()
        source = str(beside) if stored.parent not in LONDON and beside.is_file() else stored.parent
        return stored.on(load_network(source, as_parent=True), source)
    except NetworkError as error:
        raise NetworkError(f"The proposal {path} cannot be opened. {error}") from error


def network_text(network: Network) -> str:
    if isinstance(network, Proposed):
        return proposal_text(network)
    return _text(
        format_header("network", network.format_version) | network.model_dump(mode="json", exclude_defaults=True)
    )


def proposal_text(network: Proposed, folder: Path | None = None) -> str:
    """In a `folder`, it names its parent. With none, or if the parent has no file, it holds a copy of all but ours."""
    fingerprint, source = network.parent.fingerprint(), network.source
    parent: object = network.parent.model_dump(mode="json", exclude_defaults=True)
    if is_bundled(network.parent) and network.parent == load_network(network.parent.name):
        parent = network.parent.name
    elif folder and source:
        parent = source
        with contextlib.suppress(ValueError):  # on another drive
            parent = Path(os.path.relpath(source, folder)).as_posix() if os.path.isabs(source) else source
        parent = f"./{parent}" if parent in LONDON else parent
    edits = [edit.model_dump(mode="json", exclude_none=True) for edit in network.edits]
    fields = {"title": network.title, "edits": edits, "parent_fingerprint": fingerprint, "parent": parent}
    return _text(format_header("proposal", PROPOSAL_VERSION) | fields)


def _text(fields: dict[str, Any]) -> str:
    """JSON with one record per line, which reads and diffs well."""
    parts = []
    for key, value in fields.items():
        if isinstance(value, list):
            rows = ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in value)
            parts.append(f' "{key}": [\n{rows}\n ]')
        else:
            parts.append(f' "{key}": {json.dumps(value, ensure_ascii=False)}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def content_digest(network: Network) -> str:
    """Unlike its fingerprint, this covers everything: names, colours and trains per hour too."""
    return hashlib.sha256(network.model_dump_json().encode()).hexdigest()


def save_network(network: Network, path: Path) -> None:
    write_atomically(path, network_text(network).encode())


def save_user_network(network: Network) -> Path:
    """Into the user folder, where the app finds it. Never over a different network."""
    stem = re.sub(r"[^\w-]+", "-", network.name).strip("-")[:60] or "network"
    for copy in count(1):
        path = user_folder() / "networks" / f"{stem if copy == 1 else f'{stem}-{copy}'}.json"
        is_same = path.exists() and path.read_bytes() == network_text(network).encode()
        if path.stem not in LONDON and (is_same or not (path.exists() or path.stem in BUNDLED)):
            break
    save_network(network, path)
    return path


def check_network_output(out: Path | None) -> None:
    if out is None:
        check_writable(user_folder() / "networks")
    else:
        check_output(out, b"tubeulator-network", "a network")


def save_imported(network: Network, out: Path | None) -> Path:
    """Into `out`, which must be new, empty or a network, or else into the user folder."""
    if out is None:
        return save_user_network(network)
    check_network_output(out)
    save_network(network, out)
    return out
