"""Writing parameter files: TOML, which `formats.settings` reads."""

from collections.abc import Mapping
from pathlib import Path


def write_parameters(
    path: Path, generator: str, sections: Mapping[str, Mapping[str, float]], comment: str = ""
) -> None:
    """Numbers keep all their digits, so the file gives the same spectra again."""
    lines = [f"# {comment}"] if comment else []
    lines.append(f'generator = "{generator}"')
    for section, values in sections.items():
        lines += ["", f"[{section}]", *(f"{name} = {value}" for name, value in values.items())]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
