"""Checks of users' input, with errors that name the cause."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Sized
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Self


def listing(values: Iterable[Any], most: int = 8) -> str:
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def readable(path: Any) -> str:
    """A file's name need not be UTF-8, but a page must."""
    return os.fsencode(path).decode(errors="replace")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value in list(choices):
        return
    spellings = {str(choice).lower(): choice for choice in choices}
    nearest = get_close_matches(str(value).lower(), spellings, n=1)
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    raise ValueError(f"{name} must be one of {listing(choices, 20)}, not {value!r}.{hint}")


def check_lambda(lam: Any) -> None:
    if not (isinstance(lam, Real) and 0 <= float(lam) < 1):
        raise ValueError(f"λ (lam) must be a number in [0, 1), not {lam!r}.")


def check_positive(**values: Any) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise ValueError(f"{name} must be a positive number, not {value!r}.")


def check_whole(at_least: int, **values: Any) -> None:
    for name, value in values.items():
        if not (isinstance(value, Integral) and int(value) >= at_least):
            raise ValueError(f"{name} must be a whole number from {at_least} up, not {value!r}.")


def check_lengths(**columns: Sized) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column):,} rows" for name, column in columns.items())
        raise ValueError(f"The lengths differ: {lengths}.")


class ErrorCollector:
    """Gathers the errors of checks that don't depend on each other, and raises them as one."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        if isinstance(error, ValueError):
            self._keep(error)
        if self.messages and (error is None or isinstance(error, ValueError)):
            raise CollectedError(self.messages) from None

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._keep(error)

    def _keep(self, error: ValueError) -> None:
        messages = error.errors if isinstance(error, CollectedError) else [str(error)]
        self.messages += [message for message in messages if message not in self.messages]


class CollectedError(ValueError):
    def __init__(self, errors: list[str]) -> None:
        super().__init__(errors)
        self.errors = list(errors)

    def __str__(self) -> str:
        if len(self.errors) == 1:
            return self.errors[0]
        return "\n- ".join([f"{len(self.errors)} things are wrong:", *self.errors])
