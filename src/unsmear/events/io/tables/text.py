"""Text tables and workbooks. Small ones are read whole; long ones in blocks, laid out as their start is."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.common.errors import InputError
from unsmear.common.io.header import is_remark
from unsmear.common.io.numbers import is_number, parse_numbers
from unsmear.common.io.table import NOT_MEASURED, Table, read_table
from unsmear.common.io.text import SAMPLE_ROWS, WHITE_SPACE, read_text, split_rows
from unsmear.common.io.workbook import is_workbook
from unsmear.common.names import name_key
from unsmear.common.parallel import read_ahead
from unsmear.common.units import split_heading
from unsmear.events.io.tables.format import Chunks, OpenTable, TableFormat

_HEAD_BYTES = 32_000
_WHOLE_BYTES = 200_000  # up to this size a file is read whole, in any encoding
_SPLIT_BYTES = 4_000_000  # Python splits so much in the time that Polars takes to import
_BLOCK_BYTES = 4_000_000
_MAX_LINE_BYTES = 1_000_000
_GEANT4_START = "#class tools::"
_GEANT4_COLUMN = re.compile(r"^#column \S+ (\S+)", re.MULTILINE)
_ONE_LINE_END = re.compile(rb"[^\r\n\x1a]\r?\n\Z")
_NULLS = sorted({spelled for word in NOT_MEASURED for spelled in (word, word.upper())})


def _open(path: Path, names: Sequence[str], decimal: str | None) -> OpenTable:
    wanted = {name_key(name) for name in names}

    def is_heading(cell: str) -> bool:
        return bool(wanted & {name_key(cell), name_key(split_heading(cell).name)})

    whole = is_workbook(path) or (not _is_packed(path) and path.stat().st_size <= _WHOLE_BYTES)
    whole = whole or (_is_packed(path) and _unpacks_small(path))
    layout = read_table(path, is_heading, decimal=decimal, head_bytes=None if whole else _HEAD_BYTES)
    if layout.title.startswith(_GEANT4_START):
        layout, whole = _geant4_layout(layout), False

    def is_text(column: int) -> bool:
        cells = [cell for cell in layout.text(column) if cell.casefold() not in NOT_MEASURED]
        return bool(cells) and not any(map(is_number, cells))

    read = (lambda *columns: iter([_columns(layout, *columns)])) if whole else partial(_read_blocks, layout)
    return OpenTable(layout, read, is_text)


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _unpacks_small(path: Path) -> bool:
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        return len(file.read(_WHOLE_BYTES + 1)) <= _WHOLE_BYTES
    return True  # reading it whole names the damage


def _geant4_layout(table: Table) -> Table:
    """Geant4's own CSV names its columns in comment lines."""
    head = read_text(table.path, head_bytes=_HEAD_BYTES)
    declared = tuple(_GEANT4_COLUMN.findall(head))
    rows = [row for row in split_rows(head, table.separator, table.path) if not row[1][0].startswith("#")]
    if not declared or not rows:
        raise InputError(f"{table.path} is one of Geant4's files, but has no ntuple. Give the ntuple's file.")
    layout = replace(table, header=declared, decimal=".", positions=tuple(range(len(declared))))
    return _with_rows(layout, rows)


def _columns(table: Table, numeric: Sequence[int], text: Sequence[int]) -> list[Any]:
    return [*table.numbers(numeric, allow_empty=True).T, *map(table.text, text)]


def _read_blocks(layout: Table, numeric: Sequence[int], text: Sequence[int]) -> Iterator[Sequence[Any]]:
    with suppress(InputError):  # what the start leaves open, a whole block may settle
        layout = _settled(layout, numeric)

    def plain(numbered: tuple[int, bytes]) -> tuple[str | None, list[Any] | None]:
        known = layout
        return known.decimal, _parse_plain(numbered[1], known, numeric, text)

    for (line, block), (decimal, columns) in read_ahead(plain, _blocks(layout)):
        if decimal != layout.decimal:  # a block before it has settled the mark meanwhile
            columns = _parse_plain(block, layout, numeric, text)
        if columns is None:
            found = split_rows(
                block.decode(errors="replace").replace("\r", ""), layout.separator, layout.path
            )
            rows = [(line - 1 + number, cells) for number, cells in found if not is_remark(cells)]
            layout = _settled(_with_rows(layout, rows), numeric)
            columns = _columns(layout, numeric, text)
        yield columns


def _blocks(layout: Table) -> Iterator[tuple[int, bytes]]:
    """Whole lines from the first row of data on, with the number of each block's first line."""
    path, line = layout.path, layout.lines[0]
    try:
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            start = b"".join(file.readline(_MAX_LINE_BYTES) for _ in range(line - 1))
            while block := file.read(_BLOCK_BYTES) + (end := file.readline(_MAX_LINE_BYTES)) or start:
                if b"\0" in start or b"\0" in block:
                    raise InputError(f"{path} is UTF-16 or damaged. Save a table of this size as UTF-8.")
                if len(end) == _MAX_LINE_BYTES or re.search(rb"\r[^\r\n]", start + block[:_HEAD_BYTES]):
                    raise InputError(f"{path} has lines without an end, or with CR alone. Save it with LF.")
                lines = block.removeprefix(b"\xef\xbb\xbf")
                yield line, lines if _ONE_LINE_END.search(lines[-3:]) else lines.rstrip(b"\r\n\x1a") + b"\n"
                line, start = line + int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))), b""
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it afresh.") from error


def _settled(table: Table, numeric: Sequence[int]) -> Table:
    """With a decimal mark, once one has been seen: whole numbers say nothing of the rows to come."""
    marked = any("." in row[at] or "," in row[at] for row in table.rows for at in numeric)
    return table.with_decimal_mark(numeric) if marked else table


def _with_rows(layout: Table, rows: list[tuple[int, list[str]]]) -> Table:
    width = layout.positions[-1] + 1
    for line, cells in rows:
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"{layout.path}, line {line}: {len(cells)} cells, where the table has {width}. Look for a "
                "missing cell, a note, or a decimal comma in a comma-separated file."
            )
    kept = [[cells[at] for at in layout.positions] for _, cells in rows]
    return replace(layout, rows=kept, lines=[line for line, _ in rows])


def _parse_plain(
    block: bytes, layout: Table, numeric: Sequence[int], text: Sequence[int]
) -> list[Any] | None:
    """Thirty times as fast as row by row, if all rows are equally long and all numbers plain. Else None."""
    separator, width = layout.separator.encode(), layout.positions[-1] + 1
    if layout.separator == WHITE_SPACE:
        block = b"\n".join([b" ".join(line.split()) for line in block.split(b"\n")])
    # A short row must not shift or be filled up, so compare the rows with all but these bytes taken out.
    doubtful = {".": b",", ",": b".", None: b"" if separator == b"," else b".,"}[layout.decimal]
    others = bytes(set(range(256)) - set(separator + doubtful + b'\n"#'))
    skeleton = block.translate(None, others).replace(b'""', b"")
    cells = skeleton.index(b"\n") + 1
    if cells < width or skeleton != (separator * (cells - 1) + b"\n") * (len(skeleton) // cells):
        return None
    numbers, words = ([layout.positions[at] for at in some] for some in (numeric, text))
    split = (
        _split_by_polars
        if layout.path.stat().st_size * (1 + 2 * _is_packed(layout.path)) > _SPLIT_BYTES
        else _split
    )
    columns = split(block, layout, cells, numbers, [*words, *range(width, cells)])
    if columns is None or any(np.isinf(values).any() for values in columns[: len(numbers)]):
        return None
    wanted = len(numbers) + len(words)
    return None if any(map(any, columns[wanted:])) else columns[:wanted]


def _split(block: bytes, layout: Table, width: int, numbers: list[int], words: list[int]) -> list[Any] | None:
    lines = block.decode(errors="replace").replace("\r", "").replace('"', "")
    cells = lines[:-1].replace("\n", layout.separator).split(layout.separator)
    values = [parse_numbers(cells[at::width], layout.decimal or ".") for at in numbers]
    for at, parsed in zip(numbers, values, strict=True):
        if not NOT_MEASURED.issuperset(
            map(str.lower, set(compress(cells[at::width], np.isnan(parsed).tolist())))
        ):
            return None
    return [*values, *(cells[at::width] for at in words)]


def _split_by_polars(
    block: bytes, layout: Table, width: int, numbers: list[int], words: list[int]
) -> list[Any] | None:
    import polars as pl

    schema = {str(at): pl.Float64 if at in numbers else pl.String for at in range(width)}
    # Each word to look out for slows the parser, so at first those alone that the file starts with.
    usual = sorted(set(chain.from_iterable(layout.rows[:SAMPLE_ROWS])).intersection(_NULLS) - {""})
    for nulls in (usual, _NULLS):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                layout.separator.join(schema).encode() + b"\n" + block,
                columns=[str(at) for at in (*numbers, *words)],
                schema=schema,
                separator=layout.separator,
                decimal_comma=layout.decimal == ",",
                null_values=nulls or None,
                encoding="utf8-lossy",
            )
            return [*(frame[str(at)].to_numpy() for at in numbers), *(frame[str(at)] for at in words)]
    return None


def _write(path: Path, chunks: Chunks) -> None:
    import polars as pl

    if is_workbook(path):
        raise InputError(f"{path.name}: events are written as .csv, .csv.gz, .parquet or .root. Name one.")
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) if _is_packed(path) else path.open("wb") as file:
        for number, chunk in enumerate(chunks):
            file.write(pl.DataFrame(chunk, nan_to_null=True).write_csv(include_header=number == 0).encode())


FORMAT = TableFormat(_open, _write)
