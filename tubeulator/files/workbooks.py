"""Several tables as one Excel file, in which text stays text."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import pandas as pd

SIGNATURE = b"Tables by Tubeulator"  # the zip file's comment, which Excel drops when someone saves their own work
MOST_ROWS = 1_048_575  # under the headings
WIDEST = 45  # characters


def workbook_bytes(tables: Mapping[str, pd.DataFrame]) -> bytes:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if (text := ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))[:1] not in "=#":  # which begin formulas and errors
            return text
        (plain := WriteOnlyCell(sheet, text)).data_type = "s"
        return plain

    book, content = Workbook(write_only=True), io.BytesIO()
    for name, table in tables.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "A2"
        for number, column in enumerate(table, 1):
            longest = table[column].str.len().max() if pd.api.types.is_string_dtype(table[column]) else 10
            sheet.column_dimensions[get_column_letter(number)].width = min(WIDEST, max(len(column), longest) + 2)
        for row in [table.columns, *table.astype(object).where(table.notna(), None).to_numpy()]:
            sheet.append(list(map(cell, row)))
    book.save(content)
    with zipfile.ZipFile(content, "a") as archive:
        archive.comment = SIGNATURE
    return content.getvalue()
