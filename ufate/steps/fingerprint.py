"""What a step depends on, as text that changes only when the step's result could.

Snakemake notices a change in a rule's `params`, but not one in an imported package.
"""

import ast
import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from ufate.bundle import PACKAGE
from ufate.digest import sha256


def fingerprint(settings: dict[str, Any], *modules: str) -> str:
    """The settings as canonical JSON, with a hash of the modules and of all that they import."""
    return json.dumps(settings | {"code": _code_hash(modules)}, sort_keys=True)


@cache
def stamp(path: Path, besides: Path | None = None) -> str:
    """Of a user's input: a file's content, or the names, sizes and times of a folder's files."""
    if not path.is_dir():
        return sha256(path)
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
def _code_hash(modules: tuple[str, ...]) -> str:
    code: dict[str, str] = {}
    pending = list(modules)
    while pending:
        if (module := pending.pop()) not in code:
            code[module], imports = _read(module)
            pending += imports
    return hashlib.sha256(json.dumps(code, sort_keys=True).encode()).hexdigest()[:16]


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's code without comments and docstrings, and the modules of ours that it imports."""
    tree = ast.parse(_file(module).read_bytes())
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    # A package's __init__ is no such file. Those hold the registries, which may grow freely.
    ours = [name for name in imports if name.startswith("ufate.") and _file(name).is_file()]
    return ast.unparse(tree), ours


def _file(module: str) -> Path:
    return PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
