"""What can be read off the code: which packages it imports, and whether it trusts the locale."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from installing.check_release import lower_bounds
from installing.environment import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
COURSE = ["colab", "notebooks"]
NEEDS_THE_COURSE = ["vrp_kit/teach", "vrp_kit/ui", "notebooks"]  # the rest needs no extra
PROGRAMS = {"jupyterlab", "ipykernel"}  # that are run, and not imported

providers = cache(packages_distributions)


def name_of(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def declared(*extras):
    lines = sum((PROJECT["optional-dependencies"][x] for x in extras), PROJECT["dependencies"])
    return set(map(name_of, lines)) - {"vrp-kit"}


@cache
def nodes_of(path):
    """Of a module, or of a notebook's code."""
    if path.suffix == ".py":
        return list(ast.walk(ast.parse(path.read_bytes())))
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    return list(ast.walk(ast.parse("".join(map(TransformerManager().transform_cell, cells)))))


def files_in(*folders):
    found = {path for x in folders for y in ("*.py", "*.ipynb") for path in (ROOT / x).rglob(y)}
    return {path for path in found if not {"benchmarks", ".ipynb_checkpoints"} & set(path.parts)}


def imported_by(files):
    """The packages of others that these files import, by the names under which pip knows them."""
    nodes = [node for path in files for node in nodes_of(path)]
    modules = {x.name for node in nodes if isinstance(node, ast.Import) for x in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    others = {module.split(".")[0] for module in modules} - sys.stdlib_module_names
    others -= {"vrp_kit", "installing", "thesis_helpers"}  # a test writes the last one itself
    others -= {path.stem for path in files if path.parent.name in ("promises", "pretrained")}
    return {name_of(providers().get(module, [module])[0]) for module in others}


def test_every_import_is_declared():
    library = files_in("vrp_kit", "pretrained") - files_in(*NEEDS_THE_COURSE)
    assert imported_by(library) <= declared()
    assert imported_by(files_in(*NEEDS_THE_COURSE)) <= declared(*COURSE)
    assert imported_by(files_in("tests", "installing")) <= declared(*COURSE, "test")


def test_users_install_nothing_that_only_tests_need():
    assert declared(*COURSE) - imported_by(files_in("vrp_kit", "notebooks")) == PROGRAMS


def test_whatever_users_install_has_a_lower_bound_and_a_tested_version():
    tested = re.findall(r"^[\w-]+(?===)", (ROOT / "constraints.txt").read_text("ascii"), re.M)
    assert declared(*COURSE, "test") - set(map(name_of, tested)) == set()
    assert declared(*COURSE, "test") == lower_bounds().keys()


def trusts_the_locale(call):
    """Whether a call reads or writes text without naming its encoding."""
    name = ast.unparse(call.func)
    method = name.rpartition(".")[2]
    keywords = {keyword.arg for keyword in call.keywords}
    if "encoding" in keywords:
        return False
    if method == "open" and name not in ("Image.open", "archive.open"):  # which are always binary
        words = [*call.args, *(keyword.value for keyword in call.keywords)]
        return not any(re.fullmatch(r"'[rwax]\+?b\+?'", ast.unparse(word)) for word in words)
    arguments_without = {"read_text": 0, "write_text": 1, "TextIOWrapper": 1}
    return len(call.args) == arguments_without.get(method) or bool(
        method in ("run", "Popen", "check_output") and keywords & {"text", "universal_newlines"}
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("open(path)", True),
        ("path.open('w')", True),
        ("path.read_text()", True),
        ("path.write_text(text)", True),
        ("subprocess.run(command, text=True)", True),
        ("path.open('rb')", False),
        ("path.read_text('utf-8')", False),
        ("open(path, encoding='utf-8')", False),
    ],
)
def test_a_missing_encoding_is_noticed(code, expected):
    assert trusts_the_locale(ast.parse(code).body[0].value) == expected


def test_text_is_never_read_or_written_in_the_locales_encoding():
    calls = [
        f"{path.relative_to(ROOT)}: {ast.unparse(node)}"
        for path in files_in("vrp_kit", "notebooks", "pretrained", "installing")
        for node in nodes_of(path)
        if isinstance(node, ast.Call) and trusts_the_locale(node)
    ]
    assert calls == []
