"""Numbers as people type them, and which of point and comma is their decimal mark."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from unsmear.common.arrays import Floats
from unsmear.common.errors import InputError

_GAPS = "'’ \u00a0\u2009\u202f"  # between thousands, whatever the decimal mark
_EXPONENT = r"(?:[eEdD][+\-−]?\d{1,3})"
_EITHER_WAY = re.compile(r"^[+\-−]?[1-9]\d{0,2}[.,]\d{3}$", re.MULTILINE)
# Its mark is a decimal one, also where a spreadsheet changed that of the other cells.
_SCIENTIFIC = rf"[+\-−]?\d[.,]\d+{_EXPONENT}"
_WITH_MARK = {
    mark: re.compile(
        rf"[+\-−]?(?:\d+[{mark}]?\d*|[{mark}]\d+){_EXPONENT}?|{_SCIENTIFIC}"
        rf"|(?P<grouped>[+\-−]?[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+(?:[{mark}]\d*)?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: str.maketrans("", "", f"0123456789+-eE\n{mark}") for mark in ".,"}
_TO_PYTHON = str.maketrans("−,dD", "-.ee", _GAPS)
_LONGEST = 100  # characters
_VOTES = 10_000  # cells that are asked for their mark
_ENOUGH_TELLING = 200  # where they disagree the file is refused, so more would only choose the cell to blame


class StoredNumber(str):
    """A workbook's number, as Python writes it. No decimal mark has to be found for it."""

    __slots__ = ()


def is_number(cell: str) -> bool:
    return len(cell) <= _LONGEST and bool(_WITH_MARK["."].fullmatch(cell) or _WITH_MARK[","].fullmatch(cell))


def parse_numbers(cells: Iterable[str], decimal: str) -> Floats:
    """NaN for every cell that is not a number with this decimal mark."""
    cells = list(cells)
    text = "\n".join(cells)
    if not text.translate(_PLAIN[decimal]):  # nearly every file, at five times the speed
        plain = text.replace(",", ".").split("\n") if decimal == "," else cells
        with suppress(ValueError):
            return np.array([float(cell or "nan") for cell in plain]).reshape(len(cells))
    parsed = {cell: _parse(cell, decimal) for cell in set(cells)}
    return np.array([parsed[cell] for cell in cells], dtype=float)


def _parse(cell: str, decimal: str) -> float:
    match = _WITH_MARK[decimal].fullmatch(cell) if len(cell) <= _LONGEST else None
    if match is None:
        return math.nan
    digits = cell.replace("," if decimal == "." else ".", "") if match["grouped"] else cell
    return float(digits.translate(_TO_PYTHON))


def find_decimal_mark(cells: Iterable[str], separator: str, path: Path, whole: Iterable[str] = ()) -> str:
    """'.' or ',', where the file settles it. `whole` are those of the cells that are raw counts."""
    marked = [cell for cell in cells if "." in cell or "," in cell]
    if not marked:
        return "."
    telling, scientific = _telling_marks(marked)
    doubtful = [] if telling else _EITHER_WAY.findall("\n".join(marked))
    counts = [cell for cell in whole if "." in cell or "," in cell]
    # Counts with three decimals each are thousands, unless they are whole either way.
    grouped = (
        [cell for cell in counts if not cell.endswith("000")] if all(map(_EITHER_WAY.match, counts)) else []
    )
    if telling:
        mark = "," if 2 * telling.count(",") > len(telling) else "."
        doubtful = [cell for cell in grouped if mark in cell]
    elif grouped:
        mark = "," if "." in grouped[0] else "."
        doubtful = [cell for cell in grouped if mark in cell or mark == separator]
    else:
        # Between commas a point is a decimal one.
        mark = scientific[0] if scientific else "."
        settled = bool(scientific) or separator == ","
        doubtful = [cell for cell in doubtful if not (settled and mark in cell)]
    if doubtful:
        raise InputError(
            f"{path}: '{doubtful[0]}' may have a decimal mark or a thousands separator. "
            "Say which is the decimal mark, with --decimal point or --decimal comma."
        )
    return mark


def _telling_marks(cells: list[str]) -> tuple[list[str], list[str]]:
    """The marks of cells that can be read in one way only, and apart from them of those like 1.5e-3."""
    telling, scientific = [], []
    for cell in cells:
        fitting = [mark for mark in ".," if len(cell) <= _LONGEST and _WITH_MARK[mark].fullmatch(cell)]
        if len(fitting) == 1:
            telling.append(fitting[0])
        elif fitting and not _EITHER_WAY.match(cell):
            scientific.append("," if "," in cell else ".")
        if len(telling) >= _ENOUGH_TELLING or len(telling) + len(scientific) >= _VOTES:
            break
    return telling, scientific
