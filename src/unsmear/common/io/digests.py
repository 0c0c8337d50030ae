"""The SHA-256 of files, by which a result names its inputs."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from threading import Thread

_BLOCK_BYTES = 8_000_000  # after each block a thread waits for the interpreter's lock
_aside: ContextVar[tuple[Thread, dict[Path, str]] | None] = ContextVar("aside", default=None)


def file_digest(path: Path) -> str:
    if aside := _aside.get():
        thread, found = aside
        thread.join()
        if path in found:
            return found[path]
    return _digest(path)


@contextmanager
def digests_aside(inputs: Iterable[Path]) -> Iterator[None]:
    """Work out the digests of large inputs on another core, while the block loads its libraries."""
    found: dict[Path, str] = {}

    def work() -> None:
        for path in inputs:
            with suppress(OSError):  # the file's reader names the cause
                if path.is_file():
                    found[path] = _digest(path)

    thread = Thread(target=work, daemon=True)  # a refusal does not wait for it
    thread.start()
    token = _aside.set((thread, found))
    try:
        yield
    finally:
        _aside.reset(token)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
