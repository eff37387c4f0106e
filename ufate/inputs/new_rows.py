"""From a table's new rows to features, read and cleaned as the fitted rows were."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from ufate.inputs.encoder import TableEncoder
from ufate.inputs.features import FeatureParser
from ufate.inputs.spelling import text_of
from ufate.inputs.values import FileFormat


@dataclass(frozen=True, eq=False)
class RowReader:
    parser: FeatureParser
    tokens: TableEncoder
    scores: list[str]  # the columns that hold the user's own model's scores

    def of_arrays(self, X: Any, scores: Any = None) -> pd.DataFrame:
        return self.tokens.respelled(self.parser.of_arrays(X, scores, self.scores))

    def of_file(self, table: pd.DataFrame, form: FileFormat) -> pd.DataFrame:
        """From some rows of a file."""
        return self.tokens.respelled(self.parser.read_as(form)(table))

    def only(self, names: Collection[str], categories: Mapping[str, Collection[str]]) -> Self:
        """It then needs no other column, and holds nothing of one. Nor does it know any other than
        those `categories`, which are given as text."""

        def kept(by_column: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in by_column.items() if name in names}

        parser = replace(
            self.parser,
            kinds=kept(self.parser.kinds),
            relabel=kept(self.parser.relabel),
            date_formats=kept(self.parser.date_formats),
            units=kept(self.parser.units),
            widths=kept(self.parser.widths),
        )
        flagged = [name for name in self.tokens.flagged if name in names]
        known = {
            name: [each for each in self.tokens.categories[name] if text_of(each) in texts]
            for name, texts in categories.items()
        }
        tokens = TableEncoder(known, kept(self.tokens.scales), flagged)
        return replace(self, parser=parser, tokens=tokens)

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        parser, tokens = FeatureParser(**stored["parser"]), TableEncoder(**stored["tokens"])
        return cls(parser, tokens, stored["scores"])
