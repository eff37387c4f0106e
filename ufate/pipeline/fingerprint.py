"""What a step depends on, as text that changes only when the step's result could.

Snakemake notices a change in a rule's `params`, but not one in an imported package. So the params
hold a hash of the definitions that the step's function can reach, without their wording.
"""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ufate.pipeline import PACKAGE

# These carry a result or refuse an input, but never decide a number.
PLUMBING = {
    "ufate.core.checks",
    "ufate.core.progress",
    "ufate.core.storage",
    "ufate.kernel.device",
    "ufate.pipeline.command",
}
TELLING = ("check_", "warn", "log.", "logging.")  # calls that only tell the user something


class Module(NamedTuple):
    definitions: dict[str, list[ast.stmt]]  # methods as Class.method; "" holds loose statements
    imports: dict[str, tuple[str, str]]  # a local name → its module, and its name there if any


def fingerprint(settings: dict[str, Any], *entries: str) -> str:
    """The settings as canonical JSON, with a hash of the code behind each `module:name`."""
    return json.dumps(settings | {"code": code_hash(*entries)}, sort_keys=True)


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
def code_hash(*entries: str) -> str:
    """A method counts if its class does, and anything that counts names such an attribute."""
    pending = [tuple(entry.split(":")) for entry in entries]
    reached: dict[tuple[str, ...], str] = {}
    attributes: set[str] = set()
    while pending:
        while pending:
            if (key := pending.pop()) not in reached:
                reached[key], names, used = _definition(*key)
                pending += names
                attributes |= used
        for module in {module for module, _ in reached}:
            methods = (each.partition(".") for each in _module(module).definitions)
            own = (
                (module, f"{owner}.{name}")
                for owner, _, name in methods
                if name in attributes and (module, owner) in reached
            )
            pending += [key for key in own if key not in reached]
    # Where a definition lives is no part of what it does.
    return hashlib.sha256(repr(sorted(filter(None, reached.values()))).encode()).hexdigest()[:16]


@cache
def _definition(module: str, name: str) -> tuple[str, list[tuple[str, ...]], set[str]]:
    """Its code, the definitions that it names, and the attributes that it names."""
    definitions, imports = _module(module)
    code, names, attributes = definitions.get(name, []), {(module, "")}, set()
    if name in imports:
        names.add(imports[name])
    functions = (each for each in code if isinstance(each, ast.FunctionDef))
    known = {*definitions, *imports} - {arg.arg for each in functions for arg in each.args.args}
    for node in (each for statement in code for each in ast.walk(statement)):
        if isinstance(node, ast.Name) and node.id in known:
            names.add((module, node.id))
        elif isinstance(node, ast.Attribute):
            attributes.add(node.attr)
            source, inner = imports.get(getattr(node.value, "id", ""), ("", "-"))
            if not inner:
                names.add((source, node.attr))
    return "\n".join(map(ast.unparse, code)), list(names), attributes


@cache
def _module(module: str) -> Module:
    found, file = Module({}, {}), _file(module)
    if module in PLUMBING or not file:
        return found
    tree = ast.parse(file.read_bytes())
    for node in _statements(tree):
        for alias in node.names if isinstance(node, ast.ImportFrom) else []:
            source = str(getattr(node, "module", ""))
            whole = f"{getattr(node, 'module', '')}.{alias.name}"
            found.imports[alias.asname or alias.name] = (
                (whole, "") if _file(whole) else (source, alias.name)
            )
    for node in _Behaviour().visit(tree).body:
        if _is_telling_name(name := getattr(node, "name", "")):
            continue
        if isinstance(node, ast.Assign | ast.AnnAssign):
            # A registry may grow freely: a job's settings hold the entry that it uses.
            if file.stem == "__init__" and isinstance(node.value, ast.Dict):
                continue
            bound = (
                n.id
                for n in ast.walk(node)
                if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            )
            for each in bound:
                found.definitions.setdefault(each, []).append(node)
            continue
        # A base class of another library's may call any method.
        if isinstance(node, ast.ClassDef) and not node.bases:
            for method in list(node.body):
                if isinstance(method, ast.FunctionDef) and not method.name.startswith("__"):
                    node.body.remove(method)
                    found.definitions.setdefault(f"{name}.{method.name}", []).append(method)
        found.definitions.setdefault(name, []).append(node)
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. `ast.walk` would spend its time on their expressions."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for each in getattr(node, field, []):
            yield each
            yield from _statements(each)


@cache
def _file(module: str) -> Path | None:
    path = PACKAGE.parent.joinpath(*module.split("."))
    files = (path.with_name(f"{path.name}.py"), path / "__init__.py")
    return next(filter(Path.is_file, files), None) if module.startswith("ufate.") else None


class _Behaviour(ast.NodeTransformer):
    """Drops what cannot change a finished job's result: docs, types, messages and refusals."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr):
            return node
        if isinstance(node, ast.Import | ast.ImportFrom) or _is_telling(node):
            return None
        if isinstance(node, ast.If) and not node.orelse:
            test = ast.unparse(node.test)
            refuses = isinstance(node.body[-1], ast.Raise) or all(map(_is_telling, node.body))
            if test in ("TYPE_CHECKING", "__name__ == '__main__'") or (
                refuses and ":=" not in test
            ):
                return None
            node.body = [] if refuses else node.body
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
        for annotation in {"annotation", "returns"} & set(node._fields):
            setattr(node, annotation, ast.Constant(None))
        return self.generic_visit(node)


def _is_telling(node: ast.AST) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    called = ast.unparse(value.func) if isinstance(value, ast.Call) else ""
    return isinstance(value, ast.Constant) or _is_telling_name(called)


def _is_telling_name(name: str) -> bool:
    return name.lstrip("_").startswith(TELLING)
