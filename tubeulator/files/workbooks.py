"""Several tables as one Excel file, in which text stays text.

The XML is written a column at a time. openpyxl builds an object for each cell, and is ten times slower.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from numbers import Real
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pandas as pd

SIGNATURE = b"Tables by Tubeulator"  # the zip file's comment, which Excel drops when someone saves their own work
MOST_ROWS = 1_048_575  # under the headings
WIDEST = 45  # characters
ROWS_AT_ONCE = 20_000
LONGEST_TEXT = 32_767

_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATED = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_STYLES = (
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2"><fill>'
    '<patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="1">'
    '<xf xfId="0"/></cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
)
_FROZEN = '<sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def workbook_bytes(tables: Mapping[str, pd.DataFrame]) -> bytes:
    texts: dict[str, int] = {}
    sheets = [f"worksheets/sheet{number}.xml" for number in range(1, len(tables) + 1)]
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, xml in _contents(list(tables), sheets).items():
            archive.writestr(name, _HEAD + xml)
        for sheet, table in zip(sheets, tables.values()):
            with archive.open(f"xl/{sheet}", "w") as file:
                for xml in _sheet(table, texts):
                    file.write(xml.encode())
        shared = "".join(f'<si><t xml:space="preserve">{_escaped(text)}</t></si>' for text in texts)
        archive.writestr("xl/sharedStrings.xml", f'{_HEAD}<sst xmlns="{_MAIN}">{shared}</sst>')
        archive.comment = SIGNATURE
    return content.getvalue()


def _contents(names: list[str], sheets: list[str]) -> dict[str, str]:
    """The files that say what the others are."""

    def relationships(parts: Mapping[str, str]) -> str:
        listed = "".join(
            f'<Relationship Id="rId{number}" Type="{_RELATED}/{kind}" Target="{part}"/>'
            for number, (part, kind) in enumerate(parts.items(), 1)
        )
        return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'

    parts = dict.fromkeys(sheets, "worksheet") | {"styles.xml": "styles", "sharedStrings.xml": "sharedStrings"}
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    types += '<Default Extension="xml" ContentType="application/xml"/>'
    for part, kind in ({"workbook.xml": "sheet.main"} | parts).items():
        types += f'<Override PartName="/xl/{part}" ContentType="{_TYPE}.{kind}+xml"/>'
    tabs = "".join(f'<sheet name={quoteattr(name)} sheetId="{n}" r:id="rId{n}"/>' for n, name in enumerate(names, 1))
    book = f"<bookViews><workbookView/></bookViews><sheets>{tabs}</sheets>"
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{types}</Types>',
        "_rels/.rels": relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATED}">{book}</workbook>',
        "xl/_rels/workbook.xml.rels": relationships(parts),
        "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}">{_STYLES}</styleSheet>',
    }


def _sheet(table: pd.DataFrame, texts: dict[str, int]) -> Iterator[str]:
    """Its text is numbered in `texts`, which all the sheets share."""
    letters = list(map(_letters, range(table.shape[1])))
    yield f'{_HEAD}<worksheet xmlns="{_MAIN}"><dimension ref="A1:{letters[-1]}{len(table) + 1}"/>'
    yield f"<sheetViews>{_FROZEN}</sheetView></sheetViews><cols>"
    for number, (heading, column) in enumerate(table.items(), 1):
        cells = [] if pd.api.types.is_numeric_dtype(column) else column.dropna().unique()
        width = min(WIDEST, max(len(str(each)) for each in [heading, *(cells if len(cells) else [" " * 10])]) + 2)
        yield f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>'
    row = "".join(f'<c r="{letter}{{0}}"{{{number}}}' for number, letter in enumerate(letters, 1))
    row_of = f'<row r="{{0}}">{row}</row>'.format
    yield "</cols><sheetData>" + row_of(1, *(_cell(heading, texts) for heading in table))
    for start in range(0, len(table), ROWS_AT_ONCE):
        columns = [_cells(column, texts) for _, column in table.iloc[start : start + ROWS_AT_ONCE].items()]
        yield "".join(map(row_of, range(start + 2, len(table) + 2), *columns))
    yield "</sheetData></worksheet>"


def _cells(column: pd.Series, texts: dict[str, int]) -> list[str]:
    if column.dtype == float:
        return [f"><v>{number!r}</v></c>" if math.isfinite(number) else "/>" for number in column.tolist()]
    codes, distinct = column.factorize()
    return np.array([*(_cell(value, texts) for value in distinct.tolist()), "/>"], object)[codes].tolist()


def _cell(value: object, texts: dict[str, int]) -> str:
    """What follows its address. Text is never read as a formula or an error."""
    if isinstance(value, bool | np.bool_):
        return f' t="b"><v>{int(value)}</v></c>'
    if isinstance(value, Real):
        return f"><v>{value}</v></c>" if math.isfinite(value) else "/>"
    return f' t="s"><v>{texts.setdefault(str(value), len(texts))}</v></c>' if value != "" else "/>"


def _escaped(text: str) -> str:
    return escape(_LIKE_AN_ESCAPE.sub("_x005F_", _NOT_IN_XML.sub("\ufffd", text[:LONGEST_TEXT])), {"\r": "&#13;"})


def _letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
