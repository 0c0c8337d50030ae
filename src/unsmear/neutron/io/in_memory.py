"""Readings from Python: mappings, data frames and arrays."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from unsmear.common.arrays import Floats
from unsmear.common.errors import InputError
from unsmear.common.names import name_key, require_distinct
from unsmear.neutron.io.readings.loading import read_readings
from unsmear.neutron.readings import Readings
from unsmear.neutron.response import Response

PerReading: TypeAlias = Mapping[str, ArrayLike] | ArrayLike


def as_readings(given: Any, response: Response, sigma: PerReading | None) -> tuple[Readings, bool]:
    """The readings, and whether they are a single measurement without an axis of its own."""
    if isinstance(given, str | PathLike):
        given = read_readings(given, response)
    if isinstance(given, Readings):
        readings, single = given, False
    else:
        columns = _by_name(given)
        if "detector" in map(name_key, columns) or (hasattr(given, "keys") and not columns):
            raise InputError("give the readings as a column or an entry for each detector, under its name.")
        named = columns.pop(_name_column(columns), None)
        names = () if named is None else tuple(map(str, np.atleast_1d(named)))
        values = _numbers("readings", list(columns.values())).T if columns else _numbers("readings", given)
        detectors = tuple(columns) or response.detectors
        if values.ndim not in (1, 2) or values.shape[-1] != len(detectors):
            raise InputError(
                f"the readings are shaped {values.shape}, but the response has {len(detectors)} detectors. "
                "Give one value for each (NaN if not measured), or a mapping by name."
            )
        single, values = values.ndim == 1, np.atleast_2d(values)
        names = names or tuple(map(str, range(1, len(values) + 1)))
        require_distinct(names, "measurement")
        readings = Readings(names, detectors, values, np.zeros(values.shape))
    if sigma is not None:
        stated = np.broadcast_to(per_reading("sigma", sigma, readings), readings.values.shape)
        readings = replace(readings, sigma=np.hypot(readings.sigma, stated) * np.where(stated < 0, -1, 1))
    return readings, single


def _by_name(given: Any) -> dict[str, Any]:
    """The columns of a mapping, a data frame, a series or a structured array; none for a plain array."""
    if hasattr(given, "keys"):
        names = given.keys()
    elif hasattr(given, "column_names"):  # Arrow
        names = given.column_names
    else:
        names = getattr(given, "columns", None) or getattr(getattr(given, "dtype", None), "names", None) or ()
    columns = {str(name): given[name] for name in names}
    if len(columns) < len(names):
        raise InputError("two columns have the same name. Remove or rename one.")
    return columns


def _name_column(columns: dict[str, Any]) -> str:
    return next((name for name in columns if name_key(name) == "measurement"), "measurement")


def _numbers(what: str, given: Any) -> Floats:
    try:
        return np.array(_unmasked(given), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"`{what}` must be numbers (0.03 for 3%), equally many for each detector: {error}."
        ) from error


def per_reading(what: str, given: Any, readings: Readings) -> Floats:
    """One number, or an array shaped like the readings that is zero where nothing was measured."""
    if columns := _by_name(given):
        for name in (name for name in readings.detectors if name not in columns):
            raise InputError(f"the {what} has no entry for '{name}'. Give one for each reading.")
        given = _numbers(what, [columns[name] for name in readings.detectors]).T
    values = _numbers(what, given)
    if values.ndim == 0:
        return values
    if values.shape not in (readings.values.shape, readings.values.shape[1:]):
        raise InputError(f"the {what} is shaped {values.shape}. Give one number, or one for each reading.")
    return np.where(np.isnan(readings.values), 0, values)


def _unmasked(given: Any) -> Any:
    """A masked reading was not measured."""
    if isinstance(given, list | tuple):
        return [_unmasked(part) for part in given]
    return given.astype(float).filled(np.nan) if hasattr(given, "filled") else given
