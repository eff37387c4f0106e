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
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = merged(base[key], value)
        else:
            result[key] = value
    return result


def with_variants(methods: Config) -> Config:
    """Each variant gets the settings of its base that it does not change."""

    def resolved(name: str, descendants: tuple[str, ...] = ()) -> Config:
        settings = methods[name]
        if name in METHODS or "base" not in settings:
            return settings
        chain = (*descendants, name)  # a base among these would make a cycle
        possible_bases = [
            key for key in methods if key not in chain and "predictions" not in methods[key]
        ]
        base = settings["base"]
        check_choice(f"method_settings.{name}.base", base, possible_bases)
        inherited = resolved(base, chain)
        return merged(inherited, settings) | {"base": inherited.get("base", base)}

    return {name: resolved(name) for name in methods}


def schema_of(name: str, methods: Config, schema: Config) -> Config:
    """The schema of one entry of `method_settings`."""
    method_schemas = schema["properties"]["method_settings"]["properties"]
    settings = methods[name]
    if name in METHODS:
        return method_schemas[name]
    if not any(kind in settings for kind in KINDS):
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
        base_schema = method_schemas[settings["base"]]
        return base_schema | {"properties": base_schema["properties"] | {"base": {}}}
    return schema["$defs"]["own_class" if "class" in settings else "own_predictions"]


def check(name: str, settings: Config) -> None:
    """Checks the class or the file of a method that is to run."""
    if "class" in settings:
        n_lambdas = len(settings.get("lambdas", ()))
        custom.check_options(settings["class"], options_of(settings), n_lambdas)
        network_keys = {"training", "scored_by"} & set(settings)
        if network_keys and not custom.is_network(custom.load_class(settings["class"])):
            key = min(network_keys)
            raise ValueError(f"method_settings.{name} has {key}, which only a network takes.")
    elif "predictions" in settings and not Path(settings["predictions"]).is_file():
        raise ValueError(
            f"method_settings.{name}.predictions is {settings['predictions']!r}, "
            "which is not a file."
        )
