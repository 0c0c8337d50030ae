"""Every ```sh and ```python block of the docs runs, page by page, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
STEP = re.compile(r"^cat > (\S+) <<'EOF'\n(.*?)^EOF$|^unsmear ([^\n]*)", re.MULTILINE | re.DOTALL)


def pages_with_examples():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        if BLOCK.search(text):
            yield pytest.param(text, id=page.name, marks=[pytest.mark.reference] * ("measured/" in text))


@pytest.mark.parametrize("text", list(pages_with_examples()))
def test_examples_run(text, run, reference):
    if "measured/" in text:
        Path("measured").symlink_to(reference / "measured")
    names = {}
    for language, block in BLOCK.findall(text):
        if language == "python":
            exec(block, names)
            continue
        for name, content, command in STEP.findall(block.replace("\\\n", " ")):
            if name:
                Path(name).write_text(content, encoding="utf-8")
            else:
                expected = re.search(r"# exit status (\d)", command)
                done = run(*shlex.split(command, comments=True))
                assert done.status == (int(expected[1]) if expected else 0), f"{command}\n{done.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
