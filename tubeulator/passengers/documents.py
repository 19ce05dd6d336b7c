"""A record as a versioned JSON file."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from tubeulator.errors import TubeulatorError
from tubeulator.files.storage import Migration, first_problem, format_header, read_document
from tubeulator.network.schema import Record

AnyRecord = TypeVar("AnyRecord", bound=Record)

_DEEP_LINE_BREAK = re.compile(r"\n {4,}|\n {3}(?=[\]}])")


def record_content(record: Record, kind: str, version: int) -> bytes:
    """What lies deep in the record stays on one line, so that a file has a line for each term."""
    text = json.dumps(format_header(kind, version) | record.model_dump(mode="json"), indent=1, ensure_ascii=False)
    return _DEEP_LINE_BREAK.sub("", text).encode() + b"\n"


def load_record(
    shape: type[AnyRecord],
    path: Path,
    kind: str,
    newest: int,
    error: type[TubeulatorError],
    migrations: Mapping[int, Migration] | None = None,
) -> AnyRecord:
    try:
        return shape.model_validate(read_document(path, kind, newest, error, migrations))
    except ValidationError as cause:
        raise error(f"{path} is damaged: {first_problem(cause)}.") from cause
