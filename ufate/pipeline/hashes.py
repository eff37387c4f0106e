"""Hashes of what a step depends on besides its config: its code, and a user's files.

Snakemake notices a change in a rule's `params`, but not one in an imported package. So each rule
has the hash of its code as a param.
"""

import ast
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path

from ufate.package import PACKAGE

DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


@cache
def stamp(path: Path, besides: Path | None = None) -> str:
    """Of a user's input: a file's content, or the names, sizes and times of a folder's files."""
    if not path.is_dir():
        with path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    files = (
        Path(folder, name)
        for folder, _, names in os.walk(path, followlinks=True)
        for name in names
        if not name.startswith(".")
    )
    found = ((file, file.stat()) for file in files if file.exists())
    found = (each for each in found if not (besides and os.path.samestat(each[1], besides.stat())))
    states = sorted((str(file), state.st_size, state.st_mtime_ns) for file, state in found)
    return hashlib.sha256(repr(states).encode()).hexdigest()


@cache
def code_hash(*modules: str) -> str:
    """Of these modules, and of those that they import at any depth, ours or a user's.

    Docstrings, comments and layout don't count, and nor do installed libraries.
    """
    code: dict[str, str] = {}
    pending = [_find(name, installed=True) for name in modules]
    while pending:
        spec = pending.pop()
        # The version is only recorded, and decides nothing.
        if spec and spec.has_location and spec.name not in [*code, "ufate.package"]:
            code[spec.name], imported = _parsed(str(spec.origin), str(spec.parent))
            pending += imported
    return hashlib.sha256(repr(sorted(code.items())).encode()).hexdigest()[:16]


@cache
def _parsed(file: str, package: str) -> tuple[str, list[ModuleSpec | None]]:
    if not file.endswith(".py"):  # an extension module
        return stamp(Path(file)), []
    tree = ast.parse(Path(file).read_bytes())
    imported: list[ModuleSpec | None] = []
    for node in _statements(tree):
        imported += map(_find, _imported_by(node, package))
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree), imported


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. Expressions hold none, and walking those too would take most of the time."""
    yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield from _statements(child)


def _imported_by(node: ast.AST, package: str) -> Iterator[str]:
    names = []
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        source = resolve_name("." * node.level + (node.module or ""), package)
        wholes = (f"{source}.{alias.name}" for alias in node.names)
        names = [whole if _find(whole) else source for whole in wholes]
    for name in names:
        yield name
        # The packages around a user's module run too. Ours only export.
        while "." in name and not name.startswith("ufate."):
            yield (name := name.rpartition(".")[0])


@cache
def _find(name: str, installed: bool = False) -> ModuleSpec | None:
    """Without running it, or the packages around it."""
    parts = name.split(".")
    folders = [folder for folder in sys.path if installed or not _holds_libraries(folder)]
    folders = [str(PACKAGE.parent)] if parts[0] == "ufate" else folders
    for part in parts:
        if not (spec := PathFinder.find_spec(part, folders)):
            return None
        folders, spec.name = list(spec.submodule_search_locations or []), name
    return spec


@cache
def _holds_libraries(folder: str) -> bool:
    """Those of another environment too, as a cluster's modules put them on the path."""
    standard = Path(folder).is_relative_to(sysconfig.get_path("stdlib"))
    return standard or not {"site-packages", "dist-packages"}.isdisjoint(Path(folder).parts)
