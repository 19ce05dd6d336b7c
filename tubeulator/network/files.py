"""Reading and writing network files."""

import hashlib
import json
import re
from functools import cache
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from tubeulator.errors import NetworkError
from tubeulator.files.storage import (
    check_output,
    check_writable,
    first_problem,
    format_header,
    read_document,
    write_atomically,
)
from tubeulator.network.schema import Network
from tubeulator.paths import DATA, user_folder

FORMAT_VERSION = 4
BUNDLED = ("london", "london-rail")


def user_networks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((user_folder() / "networks").glob("*.json"))}


def network_path(name_or_file: str | Path) -> Path:
    """A bundled network's name, a file, or the name of a network in the user folder."""
    name = str(name_or_file)
    if name in BUNDLED:
        return DATA / f"{name}.json"
    saved = user_networks()
    try:
        if Path(name).expanduser().is_file():
            return Path(name).expanduser()
    except (OSError, RuntimeError):  # not even a possible path
        pass
    if name in saved:
        return saved[name]
    raise NetworkError(
        f"There is no network called {name!r}, and no such file. "
        f"Choose one of {', '.join([*BUNDLED, *saved])}, or make a file with `tubeulator import-gtfs`."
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
    return earlier | {load_network(name).fingerprint(): network_path(name) for name in BUNDLED}


def load_network(name_or_file: str | Path) -> Network:
    path = network_path(name_or_file)
    document = read_document(path, "network", FORMAT_VERSION, NetworkError)
    try:
        return Network.model_validate(document)
    except ValidationError as error:
        raise NetworkError(f"{path} is not a valid network: {first_problem(error)}.") from error


def network_text(network: Network) -> str:
    """JSON with one record per line, which reads and diffs well."""
    fields = format_header("network", network.format_version) | network.model_dump(mode="json", exclude_defaults=True)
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
        if path.stem not in BUNDLED and (not path.exists() or path.read_bytes() == network_text(network).encode()):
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
