"""Covariance files: a square whose corner names its kind, or a row for each pair."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unsmear.common.errors import InputError
from unsmear.common.io import FilePath
from unsmear.common.io.table import Table, read_table
from unsmear.common.names import name_key
from unsmear.neutron.covariance import KINDS, Covariance
from unsmear.neutron.limits import require_within_limit

GivenCovariance: TypeAlias = FilePath | Covariance | ArrayLike
_KIND_OF = {name_key(kind): kind for kind in KINDS}
_PAIRS = (("e_low_mev", "other_e_low_mev"), ("detector", "other_detector"))


def read_covariance(given: GivenCovariance, decimal: str | None = None) -> Covariance:
    """The covariance of readings or of a prior. A bare array is an absolute covariance."""
    if isinstance(given, Covariance):
        return given
    if not isinstance(given, str | PathLike):
        return Covariance(np.asarray(given))
    table = _table(Path(given), decimal)
    if name_key(table.header[0]) in _KIND_OF and not _pair_in(table):
        return _square(table)
    first, *others = _by_pairs(table, "measurement").values()
    if others:
        raise InputError(f"{given} holds the covariances of several measurements. Keep one.")
    return first


def read_response_covariance(
    given: FilePath | Mapping[str, GivenCovariance], decimal: str | None = None
) -> dict[str, Covariance]:
    """For some detectors, the covariance of their response's groups."""
    if isinstance(given, Mapping):
        return {name: read_covariance(each, decimal) for name, each in given.items()}
    table = _table(Path(given), decimal)
    if table.find("detector") is None or table.find("e_low_mev") is None:
        raise InputError(f"{given}: head the columns detector,e_low_mev,other_e_low_mev,relative covariance.")
    return _by_pairs(table, "detector")


def _table(path: Path, decimal: str | None) -> Table:
    return read_table(path, lambda cell: name_key(cell) in _KIND_OF, decimal=decimal)


def _square(table: Table) -> Covariance:
    labels, across = ([text.replace(",", ".") for text in part] for part in (table.text(0), table.header[1:]))
    if list(map(_comparable, labels)) != list(map(_comparable, across)):
        raise InputError(
            f"{table.path}: its rows and columns differ. Give them the same labels, in one order."
        )
    kind = _KIND_OF[name_key(table.header[0])]
    return Covariance(table.numbers(range(1, len(table.header))), kind, labels, table.path)


def _comparable(label: str) -> str | float:
    try:
        return float(label)
    except ValueError:
        return name_key(label)


def _pair_in(table: Table) -> tuple[str, ...]:
    return next((pair for pair in _PAIRS if set(pair) <= set(map(name_key, table.header))), ())


def _names(table: Table, columns: list[int]) -> NDArray[np.str_]:
    """Shaped (rows, columns), with each name spelled as it first is."""
    spelled: dict[str, str] = {}
    return np.array(
        [[spelled.setdefault(name_key(name), name) for name in table.text(at)] for at in columns]
    ).T


def _by_pairs(table: Table, owner: str) -> dict[str, Covariance]:
    """One matrix for each name in the column `owner`. A pair that is left out is uncorrelated."""
    keys = [name_key(heading) for heading in table.header]
    pair = _pair_in(table)
    rest = [key for key in keys if key not in (*pair, owner)]
    if not pair or len(rest) != 1 or rest[0] not in _KIND_OF:
        raise InputError(
            f"{table.path} is no covariance table. Give a square whose first cell says one of: "
            f"{', '.join(KINDS)}; or two columns, detector,other_detector or e_low_mev,other_e_low_mev, "
            "and a third so headed."
        )
    columns = [keys.index(key) for key in pair]
    ends = table.numbers(columns) if pair == _PAIRS[0] else _names(table, columns)
    values = table.numbers([keys.index(rest[0])])[:, 0]
    owners = _names(table, [keys.index(owner)])[:, 0] if owner in keys else np.full(len(values), "")
    found = {}
    for name in dict.fromkeys(owners.tolist()):
        labels, places = np.unique(ends[owners == name], return_inverse=True)
        require_within_limit("groups", len(labels))
        places = places.reshape(-1, 2)
        if len(np.unique(places, axis=0)) < len(places):
            raise InputError(f"{table.path}: a pair appears twice. Remove one.")
        matrix = np.full((len(labels), len(labels)), np.nan)
        matrix[*places.T] = values[owners == name]
        for at in np.flatnonzero(np.isnan(matrix.diagonal()))[:1]:
            raise InputError(
                f"{table.path} has no row that pairs '{labels[at]}' with itself. Add its variance."
            )
        matrix = np.nan_to_num(np.where(np.isnan(matrix), matrix.T, matrix))
        found[name] = Covariance(matrix, _KIND_OF[rest[0]], labels.tolist(), table.path)
    return found
