"""Hashes of what a step depends on besides its config: its code, and a user's files.

Snakemake notices a change in a rule's `params`, but not one in an imported package. So each rule
has the hash of its code as a param.
"""

import ast
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from ufate import storage
from ufate.package import PACKAGE

DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
STAMPS = Path(".snakemake/stamps")


class _Code(NamedTuple):
    source: str  # without comments and docstrings
    imports: list[ModuleSpec | None]  # None for a library


@cache
def stamp(path: Path) -> str:
    """Of the bytes of a user's file, or of the names and bytes of a folder's files."""
    if not path.is_dir():
        return storage.sha256(path)
    files = (
        Path(folder, name)
        for folder, _, names in os.walk(path, followlinks=True)
        for name in names
        if not name.startswith(".")
    )
    return stamp_within(path, sorted(str(file.relative_to(path)) for file in files))


def stamp_within(folder: Path, names: Sequence[str]) -> str:
    """Of these files' names and bytes. They are read again only if a size or a time has changed."""
    states = {name: (folder / name).stat() for name in names if (folder / name).is_file()}
    sizes_and_times = [
        (name, state.st_size, state.st_mtime_ns, state.st_ctime_ns)
        for name, state in states.items()
    ]
    note = STAMPS / _digest([str(folder.resolve()), list(names), sizes_and_times])
    if not note.exists():
        checksums = {name: storage.sha256(folder / name) for name in states}
        contents = [(name, checksums.get(name, False)) for name in names]  # False: it is missing
        storage.write_text(note, _digest(contents))
    return note.read_text()


@cache
def code_hash(*modules: str) -> str:
    """Docstrings, comments and layout don't count, and nor do installed libraries."""
    sources = [(name, _code_of(spec).source) for name, spec in imported_code(*modules).items()]
    return _digest(sorted(sources))[:16]


def imported_code(*modules: str) -> dict[str, ModuleSpec]:
    """These modules, and those that they import at any depth, ours or a user's."""
    specs: dict[str, ModuleSpec] = {}
    pending = [_find(name, installed=True) for name in modules]
    while pending:
        spec = pending.pop()
        if spec is None or not spec.has_location or spec.name in specs:
            continue
        if spec.name == "ufate.package":  # the version is only recorded, and decides nothing
            continue
        specs[spec.name] = spec
        pending += _code_of(spec).imports
    return specs


def users_files(module: str) -> dict[str, Path]:
    """Those of `imported_code` that are neither ours nor a library's, by their paths on import."""
    files = {}
    for name, spec in imported_code(module).items():
        if _find(name) and name.partition(".")[0] != "ufate":
            file = Path(str(spec.origin))
            depth = len(name.split("."))
            if spec.submodule_search_locations:  # a package, whose file is its __init__.py
                depth += 1
            files[Path(*file.parts[-depth:]).as_posix()] = file
    return files


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _code_of(spec: ModuleSpec) -> _Code:
    return _parsed(str(spec.origin), str(spec.parent))


@cache
def _parsed(file: str, package: str) -> _Code:
    if not file.endswith(".py"):  # an extension module
        return _Code(stamp(Path(file)), [])
    tree = ast.parse(Path(file).read_bytes())
    imported: list[ModuleSpec | None] = []
    for node in _statements(tree):
        imported += map(_find, _imported_by(node, package))
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return _Code(ast.unparse(tree), imported)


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
        for alias in node.names:
            submodule = f"{source}.{alias.name}"
            names.append(submodule if _find(submodule) else source)
    for name in names:
        yield name
        # The packages around a user's module run too. Ours only export.
        while "." in name and not name.startswith("ufate."):
            name = name.rpartition(".")[0]
            yield name


@cache
def _find(name: str, installed: bool = False) -> ModuleSpec | None:
    """Without running it, or the packages around it."""
    parts = name.split(".")
    if parts[0] == "ufate":
        folders = [str(PACKAGE.parent)]
    else:
        folders = [folder for folder in sys.path if installed or not _holds_libraries(folder)]
    for part in parts:
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return None
        folders = list(spec.submodule_search_locations or [])
        spec.name = name
    return spec


@cache
def _holds_libraries(folder: str) -> bool:
    """Those of another environment too, as a cluster's modules put them on the path."""
    standard = Path(folder).is_relative_to(sysconfig.get_path("stdlib"))
    return standard or not {"site-packages", "dist-packages"}.isdisjoint(Path(folder).parts)
