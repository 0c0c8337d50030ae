"""Install the peers in environments of their own, measure everything, and write docs/figures.md.

Finished sections and trained networks are kept in work/; delete one to measure it again. ROOT comes from
conda-forge, so micromamba must be on the PATH. UNSMEAR_PEER_PYTHON and UNSMEAR_ROOT_PYTHON name existing
environments.
"""

import os
import platform
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version

from measure import HERE, WORK, kept

PEERS = ("bssunfold==0.31.0", "numba", "pyunfold==0.5.0", "keras", "tensorflow-cpu")
ROOT = "root_base=6.28.12"  # later builds lack TUnfold
PARTS = {
    "accuracy": "Unfolding readings: accuracy",
    "speed": "Unfolding readings: speed",
    "augmentation": "The data-augmentation paper",
    "events": "Events",
}
INTRODUCTION = """# Figures

`make benchmark` writes this page. It needs the reference data (the IAEA report's tables, Geant4 fields and
events, and the files of [own-files.md](own-files.md)) in `../shared`, which is not distributed, and about 80
minutes.
Machine: {cores} cores, {machine}, Python {python}, NumPy {numpy}, JAX {jax}.

For readings, errors are MSE ×10⁻⁴ / mean H*(10) error, of results as `unfold` returns them, with the noise
stated as the uncertainty (0.1% for none) and no calibration uncertainty. Each network is trained by the
default recipe without the spectra that it is tried on. But the mixture's families and shares, and the
weights of the loss, were chosen by a search in sight of the paper's split, the first fold of kinds, and the
reference and validation fields, so those figures flatter it. "MLEM at its best" starts from the training
library's mean, and is stopped with hindsight at its best count (up to 10,000) for each of the two errors.
"""


def install_peers():
    if "UNSMEAR_PEER_PYTHON" not in os.environ:
        python = WORK / "peers/bin/python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", WORK / "peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
        os.environ["UNSMEAR_PEER_PYTHON"] = str(python)
    if "UNSMEAR_ROOT_PYTHON" not in os.environ:
        python = WORK / "root/bin/python"
        if not python.exists():
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", WORK / "root", "-c", "conda-forge", ROOT],
                check=True,
            )
        os.environ["UNSMEAR_ROOT_PYTHON"] = str(python)


def main():
    install_peers()
    facts = {"cores": os.cpu_count(), "machine": platform.machine(), "python": platform.python_version()}
    page = [INTRODUCTION.format(**facts, numpy=version("numpy"), jax=version("jax")).strip()]
    for module, title in PARTS.items():
        page.append(f"## {title}")
        for name, section in import_module(module).SECTIONS.items():
            page.append(kept(f"section-{module}-{name}", section).strip())
            print(page[-1], end="\n\n", flush=True)
    (HERE.parent / "docs/figures.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
