"""TOML files that change some fields of a frozen dataclass."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from unsmear.core.errors import InputError
from unsmear.formats.table import name_key, read_text

Settings = TypeVar("Settings")
_KINDS = {
    int: "a whole number",
    float: "a number without quotes",
    str: "text in quotes",
    bool: "true or false",
}


def read_settings(path: Path, defaults: Settings) -> Settings:
    """`defaults` with the file's values. A [section] changes the nested dataclass of that name."""
    text = read_text(path)
    try:
        return _changed(defaults, tomllib.loads(text), "")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. Write lines like name = 50.5") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _changed(defaults: Any, changes: dict[str, Any], section: str) -> Any:
    known = [field.name for field in dataclasses.fields(defaults)]
    values = {}
    for written, value in changes.items():
        name = name_key(written)
        if name not in known:
            raise InputError(f"there is no setting '{section}{written}'. Choose from: {', '.join(known)}.")
        default = getattr(defaults, name)
        if dataclasses.is_dataclass(default) and isinstance(value, dict):
            values[name] = _changed(default, value, f"{name}.")
        elif type(value) is type(default) or (type(value) is int and type(default) is float):
            values[name] = type(default)(value)
        else:
            wanted = _KINDS.get(type(default), f"a section [{name}]")
            raise InputError(f"{section}{written} is {value!r}; give {wanted}.")
    return dataclasses.replace(defaults, **values)
