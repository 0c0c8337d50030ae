"""The rules of docs/contributing.md that a program can check."""

import ast
import subprocess
import sys
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import unsmear

PACKAGE = Path(unsmear.__file__).parent
LEVELS = [{"cli"}, {"studies"}, {"neutron", "events"}, {"common"}]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names}
FILES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.glob("*/**/*.py")
}


@cache
def tree(module):
    return ast.parse(FILES[module].read_text(encoding="utf-8"))


def imported(nodes):
    """The modules and names of unsmear that these nodes import, without the prefix."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "write imports in full"
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.removeprefix("unsmear.") for name in names if name.startswith("unsmear."))


def layer(module):
    return module.partition(".")[0]


def test_imports_run_down_the_layers_so_no_circle_crosses_a_border():
    pairs = {(module, layer(to)) for module in FILES for to in imported(ast.walk(tree(module)))}
    assert len(pairs) > 100
    assert [(at, to) for at, to in pairs if to != layer(at) and LEVEL.get(to, -1) <= LEVEL[layer(at)]] == []


def test_only_the_command_imports_the_package_as_a_whole():
    importers = {
        layer(module)
        for module in FILES
        for node in ast.walk(tree(module))
        if isinstance(node, ast.Import) and "unsmear" in [alias.name for alias in node.names]
    }
    assert importers == {"cli"}


def test_modules_load_in_no_circle():
    graph = {
        module: {
            to for to in imported(tree(module).body) if to in FILES and not f"{module}.".startswith(f"{to}.")
        }
        for module in FILES
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)


def reached_from(*packages):
    found, waiting = set(), [module for module in FILES if module.startswith(packages)]
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += set(imported(ast.walk(tree(module)))) & FILES.keys()
    return found


def test_common_holds_only_what_both_products_use():
    common = {module for module in FILES if layer(module) == "common" and FILES[module].stem != "__init__"}
    assert common - reached_from("neutron.", "cli.neutron.") == set()
    assert common - reached_from("events.", "cli.events.") == set()


def test_no_class_name_has_two_meanings():
    places = defaultdict(list)
    for module in FILES:
        for node in ast.walk(tree(module)):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(module)
    assert len(places) > 50
    assert {name: modules for name, modules in places.items() if len(modules) > 1} == {}


def modules_after(tmp_path, *arguments):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from unsmear.cli.main import "
        "main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode in (0, 3), done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_unfolding_loads_nothing_heavy_even_to_find_an_outlier(tmp_path):
    (tmp_path / "typo.csv").write_text("bare,3in,4in,5in,6in,8in\n83,1390,2000,21000,1870,1210\n")
    modules = modules_after(tmp_path, "unfold", "typo.csv", "--response", "ptb")
    assert "outlier:5in" in (tmp_path / "typo-unfolded/summary.csv").read_text(encoding="utf-8")
    assert not modules & {"jax", "scipy.stats", "scipy.interpolate"}


def test_no_report_loads_nothing_that_only_the_page_needs(tmp_path):
    (tmp_path / "maze.csv").write_text("bare,3in,5in,8in,12in\n70.2,166,228,148,52.7\n")
    modules = modules_after(tmp_path, "unfold", "maze.csv", "--response", "ptb", "--no-report")
    assert "numpy" in modules
    assert not modules & {"matplotlib", "jinja2"}


def test_help_loads_no_numerical_library(tmp_path):
    assert not modules_after(tmp_path, "--help") & {"numpy", "polars", "matplotlib"}


def test_a_command_loads_none_of_the_other_product(tmp_path):
    assert not [name for name in modules_after(tmp_path, "unfold", "--help") if "cli.events" in name]
    assert not [name for name in modules_after(tmp_path, "events", "unfold", "--help") if "neutron" in name]
