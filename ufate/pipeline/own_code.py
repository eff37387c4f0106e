"""A hash of a user's class, so that editing it reruns its jobs."""

import ast
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path

from ufate.methods.own import load_class
from ufate.pipeline.fingerprint import code_hash


@cache
def own_code_hash(target: str) -> str:
    """Of the class's file, the user's files that it imports at any depth, and what they use of
    ours. Comments and layout don't count, and nor do installed libraries."""
    own, trees = load_class(target), {}
    ours = {f"{each.__module__}:{each.__name__}" for each in own.__mro__}
    pending = [sys.modules[name].__spec__ for name in (target.partition(":")[0], own.__module__)]
    while pending:
        spec = pending.pop()
        if not spec or spec.name in trees or not str(spec.origin).endswith(".py"):
            continue
        tree = ast.parse(Path(str(spec.origin)).read_bytes())
        trees[spec.name] = ast.dump(tree)
        for source, name in _imports(tree, spec.parent):
            ours.add(f"{source}:{name}")
            pending += _users_modules(f"{source}.{name}")
    used = code_hash(*sorted(each for each in ours if each.startswith("ufate.")))
    return hashlib.sha256(repr([sorted(trees.values()), used]).encode()).hexdigest()[:16]


def _imports(tree: ast.AST, package: str | None) -> Iterator[tuple[str, str]]:
    """Each module, with the name that is taken from it if any."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((source, alias.name) for alias in node.names)


def _users_modules(dotted: str) -> Iterator[ModuleSpec]:
    """A module and the packages around it, found without running them."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    folders = [each for each in sys.path if not any(map(Path(each).is_relative_to, installed))]
    parts = dotted.strip(".").split(".")
    for end in range(len(parts) * (parts[0] != "ufate")):
        if not (spec := PathFinder.find_spec(parts[end], folders)):
            return
        folders, spec.name = list(spec.submodule_search_locations or []), ".".join(parts[: end + 1])
        yield spec
