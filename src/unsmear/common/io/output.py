"""Writing results whole or not at all, and never over an input."""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from unsmear.common.errors import InputError
from unsmear.common.io.digests import file_digest
from unsmear.common.io.root import split_object
from unsmear.common.version import __version__

RUN_FILE = "run.json"
LEDGER_FILE = ".unsmear-written"  # the digests of the single files that unsmear wrote into a folder
_MODEL_START = b'{"__metadata__":{"unsmear":'
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def files_among(*inputs: object) -> tuple[Path, ...]:
    """The files that some inputs name; other inputs, such as arrays, are passed over."""
    paths = (split_object(Path(given))[0] for given in inputs if isinstance(given, str | os.PathLike))
    return tuple(dict.fromkeys(path for path in paths if path.is_file()))


@contextmanager
def result_file(path: Path, *, overwrite: bool = False, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds. Enter it before any long work.

    `overwrite` replaces only what unsmear wrote, and nobody has changed since.
    """
    _refuse_inputs([path], list(inputs))
    _check_result_file(path, overwrite)
    with _scratch_folder(path.parent.resolve(), path) as scratch:
        yield scratch / path.name
        _check_result_file(path, overwrite)  # it may have been made meanwhile
        path.parent.mkdir(parents=True, exist_ok=True)
        if not _is_model(scratch / path.name):
            _note_in_ledger(path.parent, file_digest(scratch / path.name))
        (scratch / path.name).replace(path)


def _check_result_file(path: Path, overwrite: bool) -> None:
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file():
        raise InputError(f"{path} is not a plain file. Give --out a file name.")
    if not (_is_model(path) or _is_in_ledger(path)):
        raise InputError(
            f"{path} exists, and unsmear did not write it or it has been changed since, so it is never "
            "replaced. Choose another --out, or delete it yourself."
        )
    if not overwrite:
        raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")


def _is_model(path: Path) -> bool:
    """A model names its maker, so it needs no ledger."""
    with path.open("rb") as file:
        return file.read(8 + len(_MODEL_START))[8:] == _MODEL_START


def _is_in_ledger(path: Path) -> bool:
    ledger = path.parent / LEDGER_FILE
    return ledger.is_file() and file_digest(path).encode() in ledger.read_bytes()


def _note_in_ledger(folder: Path, digest: str) -> None:
    """Appending keeps the entries of runs that finish together."""
    ledger = folder / LEDGER_FILE
    # Where it is a link or another user's, the only loss is that this file cannot be replaced.
    if not ledger.is_symlink():
        with suppress(PermissionError), ledger.open("a") as file:
            file.write(f"{digest}\n")


def optional_file(
    path: str | os.PathLike[str] | None, overwrite: bool, inputs: Iterable[Path]
) -> AbstractContextManager[Path | None]:
    """A `result_file`, where one is wanted."""
    return nullcontext() if path is None else result_file(Path(path), overwrite=overwrite, inputs=inputs)


@contextmanager
def result_folder(
    path: Path, run: Mapping[str, Any], *, overwrite: bool = False, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a scratch folder whose files go to `path` if the block succeeds. Enter it before any long work.

    It adds run.json: `run` as it is when the block ends, the version, the digests of `inputs`, and the
    list of files. That list is all that a later `overwrite` may replace.
    """
    inputs = list(inputs)
    check_result_folder(path, overwrite=overwrite)
    with _scratch_folder(path if path.is_dir() else path.resolve().parent, path) as scratch:
        yield scratch
        (scratch / LEDGER_FILE).unlink(missing_ok=True)
        names = [*sorted(file.name for file in scratch.iterdir()), RUN_FILE]
        digests = {str(file): file_digest(file) for file in inputs}
        record = {"program": "unsmear", "version": __version__, "inputs": digests, **run, "files": names}
        (scratch / RUN_FILE).write_text(json.dumps(record, indent=2, default=str) + "\n", encoding="utf-8")
        check_result_folder(path, overwrite=overwrite)  # another run may have finished meanwhile
        if path.exists():
            _move_into(path, scratch, names, inputs)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.rename(path)


def check_result_folder(path: Path, *, overwrite: bool) -> None:
    """Refuse a destination that holds a result already, or is no folder."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give --out a folder name.")
    if _own_files(path) and not overwrite:
        raise InputError(f"{path} holds a result already. Choose another --out, or add --overwrite.")


def _move_into(folder: Path, scratch: Path, names: list[str], inputs: list[Path]) -> None:
    earlier = _own_files(folder)
    _refuse_inputs([folder / name for name in {*names, *earlier}], inputs)
    for name in names:
        if (folder / name).is_dir() or (name not in earlier and os.path.lexists(folder / name)):
            raise InputError(f"{folder / name} exists, and unsmear did not write it. Choose another --out.")
    for name in earlier.difference(names):
        (folder / name).unlink(missing_ok=True)
    for name in names:
        (scratch / name).replace(folder / name)


def _own_files(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        record = json.loads((folder / RUN_FILE).read_text(encoding="utf-8"))
        if record["program"] == "unsmear":
            return {Path(name).name for name in record["files"]}
    return set()


def _refuse_inputs(outputs: list[Path], inputs: list[Path]) -> None:
    for output in outputs:
        if output.exists() and any(file.exists() and output.samefile(file) for file in inputs):
            raise InputError(f"{output} is an input of this run. Choose another --out.")


@contextmanager
def _scratch_folder(near: Path, destination: Path) -> Iterator[Path]:
    # Missing parents are made only on success, so start in the nearest one that exists.
    parent = next(folder for folder in (near, *near.parents) if folder.exists())
    scratch = parent / f".unsmear-{secrets.token_hex(6)}"
    try:
        scratch.mkdir()
    except OSError as error:
        raise InputError(f"cannot write {destination}: {error.strerror}. Choose another --out.") from error
    try:
        yield scratch
    except Exception as error:
        # Polars and safetensors pass on only the text of the system's error.
        causes = [cause for cause in map(os.strerror, _NO_ROOM) if cause in str(error)]
        if causes and not isinstance(error, InputError):
            raise InputError(
                f"cannot write {destination}: {causes[0]}. Free some space, or choose another --out."
            ) from error
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
