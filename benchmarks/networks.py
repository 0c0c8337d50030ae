"""Networks that are trained without the library spectra that they are tried on."""

import json

from cases import library_fields
from measure import UNSMEAR, run_process
from sections import kept_file

from unsmear.neutron import tables
from unsmear.neutron.io.energy.spectra import write_spectra

_TABLES = list(dict.fromkeys(entry.table for entry in tables.index()))
_TRAINED_ON = {
    "paper": lambda entry: entry.side == "library",
    "even-tables": lambda entry: _TABLES.index(entry.table) % 2 == 0,
    "odd-tables": lambda entry: _TABLES.index(entry.table) % 2 == 1,
}
TABLE_FOLDS = ("even-tables", "odd-tables")
_USES = (
    "neutron/methods/network",
    "neutron/generators/mixture",
    "neutron/methods/gaussian.py",
    "neutron/training.py",
    "neutron/sources.py",
    "neutron/data",
    "common/learning",
)


def side(split, *, trained_on):
    names = {entry.name for entry in tables.index() if _TRAINED_ON[split](entry) == trained_on}
    return library_fields().where(lambda name, _: name in names)


def network(split):
    """The network's file. A .json beside it has the processor time that it took."""

    def make(path):
        library = path.with_suffix(".csv")
        write_spectra(library, side(split, trained_on=True).spectra)
        run = run_process(UNSMEAR, "train", "--library", library, "--out", path)
        path.with_suffix(".json").write_text(json.dumps({"seconds": run.cpu_seconds}))

    return kept_file(f"{split}.safetensors", make, uses=_USES)
