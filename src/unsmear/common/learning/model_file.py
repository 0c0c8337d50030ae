"""Model files: safetensors arrays and a JSON description, with a digest. They hold no pickle."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from unsmear.common.errors import InputError
from unsmear.common.io import FilePath
from unsmear.common.io.output import result_file
from unsmear.common.learning.layers import Weights
from unsmear.common.version import __version__

FORMAT_VERSION = 2  # in 1, the any-instrument network took no source


@dataclass(frozen=True, eq=False, repr=False)
class ModelFile:
    """What a model file holds. `kind` says which network it is, `recipe` how it was made."""

    kind: str
    arrays: Weights
    recipe: dict[str, Any]
    format_version: int = FORMAT_VERSION

    def digest(self) -> str:
        """SHA-256 of the content."""
        digest = hashlib.sha256(json.dumps([self.kind, self.recipe], sort_keys=True).encode())
        for name, array in sorted(self._contiguous().items()):
            digest.update(f"{name}{array.dtype}{array.shape}".encode())
            digest.update(array)
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        description = {
            "format_version": self.format_version,
            "written_by": __version__,
            "kind": self.kind,
            "recipe": self.recipe,
            "sha256": self.digest(),
        }
        return safetensors.numpy.save(self._contiguous(), {"unsmear": json.dumps(description)})

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the file that `unfold` takes as its model."""
        with result_file(Path(path), overwrite=overwrite) as scratch:
            scratch.write_bytes(self.to_bytes())

    def __repr__(self) -> str:
        return f"<{self.kind} model {self.digest()[:12]}>"

    def _contiguous(self) -> Weights:
        return {name: np.asarray(array, order="C") for name, array in self.arrays.items()}


def read_model_file(path: Path, *kinds: str) -> ModelFile:
    """Read a model of one of these `kinds`, or say why it cannot be used."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such model file. Check the path.")
    damaged = InputError(f"{path}: the model is damaged, or not unsmear's. Copy it afresh or train it again.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            description = json.loads(file.metadata()["unsmear"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer = description["format_version"] > FORMAT_VERSION
        model = ModelFile(description["kind"], arrays, description["recipe"], description["format_version"])
        intact = model.digest() == description["sha256"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if newer:
        raise InputError(f"{path}: a newer release of unsmear wrote this model. Upgrade to use it.")
    if not intact:
        raise damaged
    if model.kind not in kinds:
        raise InputError(f"{path} is a model of kind '{model.kind}'; give one of kind {' or '.join(kinds)}.")
    return model
