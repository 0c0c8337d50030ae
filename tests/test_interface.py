"""What users meet: exported types, the arguments that messages name, and the flags."""

import ast
import inspect
import re
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

import pytest
import typer

import unsmear
from unsmear.cli.main import app_for
from unsmear.common.flags import FlagKind
from unsmear.common.wording import OPTION, argument_of

PACKAGE = Path(unsmear.__file__).parent
ROOT = Path(__file__).resolve().parents[1]
PRODUCTS = {"neutron": unsmear, "studies": unsmear, "events": unsmear.events}


def exports(*packages):
    named = {name: getattr(package, name) for package in packages for name in package.__all__}
    return {name: each for name, each in named.items() if inspect.isclass(each) or inspect.isfunction(each)}


def public_functions(exported):
    """A function itself; or a class's public methods and properties."""
    if not inspect.isclass(exported):
        return [exported]
    members = [member for name, member in inspect.getmembers(exported) if not name.startswith("_")]
    unwrapped = [
        member.fget
        if isinstance(member, property)
        else member.func
        if isinstance(member, cached_property)
        else member
        for member in members
    ]
    return [
        each for each in unwrapped if inspect.isroutine(each) and "unsmear" in str(inspect.getmodule(each))
    ]


@cache
def nodes(folder):
    files = sorted((PACKAGE / folder).rglob("*.py"))
    return [(file, node) for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]


@pytest.mark.parametrize("package", [unsmear, unsmear.events], ids=lambda package: package.__name__)
def test_every_type_that_is_taken_or_returned_is_exported(package):
    ours = {node.name for _, node in nodes(".") if isinstance(node, ast.ClassDef)}
    hidden = ours - exports(unsmear, package).keys()
    found = {
        (function.__qualname__, name)
        for exported in exports(package).values()
        for function in public_functions(exported)
        for name in re.findall(r"(\w+)\b(?!\.)", str(list(function.__annotations__.values())))
    }
    assert ours & {name for _, name in found}
    assert sorted((function, name) for function, name in found if name in hidden) == []


@pytest.mark.parametrize("package", [unsmear, unsmear.events], ids=lambda package: package.__name__)
def test_everything_exported_has_a_docstring(package):
    generated = re.compile(r"\w+\(.*\)$")  # what dataclass writes where there is none
    docstrings = {name: each.__doc__ for name, each in exports(package).items()}
    assert [name for name, text in docstrings.items() if not text or generated.match(text)] == []


def options_in_messages(folder):
    docstrings = {node.value for _, node in nodes(folder) if isinstance(node, ast.Expr)}
    return {
        (option, str(file.relative_to(PACKAGE)))
        for file, node in nodes(folder)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
        for option in OPTION.findall(node.value)
        if file.name != "wording.py"
    }


def arguments(*packages):
    names = set()
    for package in packages:
        for name, exported in exports(package).items():
            if is_dataclass(exported):
                names |= {form for field in fields(exported) for form in (field.name, f"{name}.{field.name}")}
            for function in public_functions(exported):
                names |= inspect.signature(function).parameters.keys()
    return names


def command_options(command):
    own = {option for parameter in command.params for option in [*parameter.opts, *parameter.secondary_opts]}
    return own.union(*map(command_options, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("folder", ["common", *PRODUCTS])
def test_an_option_in_a_message_is_one_of_the_command_and_an_argument_in_python(folder):
    mentioned = options_in_messages(folder)
    assert mentioned
    options = command_options(typer.main.get_command(app_for()))
    assert sorted(each for each in mentioned if each[0] not in options) == []
    known = arguments(*([PRODUCTS[folder]] if folder in ("neutron", "events") else [unsmear, unsmear.events]))
    assert sorted(each for each in mentioned if not set(argument_of(each[0]).split(" and ")) <= known) == []


def flag_codes():
    for product in ("neutron", "events"):
        table = vars(import_module(f"unsmear.{product}.flags")).values()
        yield from ((product, row.code) for row in table if isinstance(row, FlagKind))


def text_of(files):
    return "".join(file.read_text(encoding="utf-8") for file in files)


def test_flags_are_made_in_the_two_tables_alone():
    makers = {
        str(file.relative_to(PACKAGE).as_posix())
        for file, node in nodes(".")
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "FlagKind"
    }
    assert makers == {"neutron/flags.py", "events/flags.py"}


def test_every_flag_is_explained_in_the_docs():
    docs = text_of((ROOT / "docs").glob("*.md"))
    assert [code for _, code in flag_codes() if not re.search(f"`{code}[`:]", docs)] == []


def test_every_flag_is_named_in_a_test_of_its_product():
    tests = {product: text_of((ROOT / "tests" / product).rglob("*.py")) for product in ("neutron", "events")}
    assert [
        code for product, code in flag_codes() if not re.search(f'["; ]{code}[":;]', tests[product])
    ] == []
