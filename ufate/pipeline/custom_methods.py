"""The entries that a user adds to `method_settings`: a variant, a class, or a file of decisions."""

import re
from pathlib import Path

from ufate.checks import check_choice
from ufate.methods import custom
from ufate.methods.registry import METHODS
from ufate.pipeline.plan import Config, options_of

KINDS = ("base", "class", "predictions")
NAME = r"(?!(dst|lst)$)[A-Za-z0-9][A-Za-z0-9_.+-]*"


def merged(base: Config, changes: Config) -> Config:
    """As an overlay is merged into a config."""
    nested = (key for key in changes if isinstance(changes[key], dict))
    inner = {
        key: merged(base[key], changes[key]) for key in nested if isinstance(base.get(key), dict)
    }
    return base | changes | inner


def with_variants(methods: Config) -> Config:
    """Each variant gets the settings of its base that it does not change."""

    def resolved(name: str, chain: tuple[str, ...] = ()) -> Config:
        settings = methods[name]
        if name in METHODS or "base" not in settings:
            return settings
        others = (key for key in methods if key not in (name, *chain))
        bases = [key for key in others if "predictions" not in methods[key]]
        check_choice(f"method_settings.{name}.base", base := settings["base"], bases)
        inherited = resolved(base, (*chain, name))
        return merged(inherited, settings) | {"base": inherited.get("base", base)}

    return {name: resolved(name) for name in methods}


def schema_of(name: str, methods: Config, schema: Config) -> Config:
    ours, settings = schema["properties"]["method_settings"]["properties"], methods[name]
    if name in METHODS:
        return ours[name]
    if not settings.keys() & KINDS:
        try:
            check_choice("A config key under method_settings", name, METHODS)
        except ValueError as error:
            raise ValueError(
                f"{error} A method of your own needs base, class or predictions."
            ) from None
    if not re.fullmatch(NAME, name):
        raise ValueError(
            f"The method {name!r} needs a name of letters, digits and the marks _ . + -, since it "
            "becomes a folder's. dst and lst are taken."
        )
    if settings.get("base") in METHODS:
        base = ours[settings["base"]]
        return base | {"properties": base["properties"] | {"base": {}}}
    return schema["$defs"]["own_class" if "class" in settings else "own_predictions"]


def check(name: str, settings: Config) -> None:
    """Of a method that is to run."""
    if "class" in settings:
        n_lambdas = len(settings.get("lambdas", ()))
        custom.check_options(settings["class"], options_of(settings), n_lambdas)
        idle = {"training", "scored_by"} & set(settings)
        if idle and not custom.is_network(custom.load_class(settings["class"])):
            raise ValueError(f"method_settings.{name} has {min(idle)}, which only a network takes.")
    elif "predictions" in settings and not Path(settings["predictions"]).is_file():
        raise ValueError(
            f"method_settings.{name}.predictions is {settings['predictions']!r}, "
            "which is not a file."
        )
