"""U-FaTE as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ufate.core.checks import check_choice, check_lengths, check_whole
from ufate.core.labels import (
    Codes,
    as_frame,
    encode_classes,
    positive_class,
    recode_classes,
    warn_if_reordered,
)
from ufate.kernel.device import choose_device
from ufate.kernel.problem import Problem, encode_sensitive, recode_sensitive
from ufate.methods.extractors import TableExtractor
from ufate.methods.probe import Probe
from ufate.methods.rows import Rows
from ufate.methods.training import Schedule, train
from ufate.methods.ufate_dst import DataSpace
from ufate.methods.ufate_lst import LabelSpace
from ufate.tables.coder import TableCoder

SPACES = {"data": DataSpace, "label": LabelSpace}


class UFaTE(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The paper's end-to-end model on a table: an extractor, a fair encoder and a probe.

    X is a DataFrame or a matrix, and may have missing values. Numeric columns are quantities;
    any other column, and a numeric one of dtype "category", gets an embedding.

    Args:
        lam: The weight λ of fairness against utility, in [0, 1).
        notion: "dp", "eo" or "eoo".
        space: "data" learns from X alone (the DST). "label" is the oracle that is also given Y
            and S (the LST), so its `transform` and `predict` need `y` and `sensitive_features`.
        pos_label: The positive class, which "eo" needs unless it is evident.
        sensitive_kernel: "categorical", or "gaussian" for one numeric column such as age.
        rff_dim: The number D of random Fourier features.
        gamma: The ridge γ of eq. 9.
        solve: Solve the encoder once an "epoch", or at every "step".
        hidden, width: The sizes of the extractor's hidden layers and of its output.
        epochs, batch_size, learning_rate, weight_decay: For AdamW, on a cosine schedule.
        seed: Fixes every random draw.
        device: "cpu", "cuda" or "auto".
    """

    def __init__(
        self,
        lam: float = 0.5,
        notion: str = "dp",
        *,
        space: str = "data",
        pos_label: Any = None,
        sensitive_kernel: str = "categorical",
        rff_dim: int = 256,
        gamma: float = 1e-3,
        solve: str = "epoch",
        hidden: int = 64,
        width: int = 32,
        epochs: int = 6,
        batch_size: int = 512,
        learning_rate: float = 3e-3,
        weight_decay: float = 2e-5,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.lam = lam
        self.notion = notion
        self.space = space
        self.pos_label = pos_label
        self.sensitive_kernel = sensitive_kernel
        self.rff_dim = rff_dim
        self.gamma = gamma
        self.solve = solve
        self.hidden = hidden
        self.width = width
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.seed = seed
        self.device = device

    def fit(self, X: Any, y: Any, *, sensitive_features: Any) -> Self:
        check_choice("space", self.space, SPACES)
        check_whole(2, hidden=self.hidden, width=self.width)
        schedule = Schedule(
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
        )
        device = choose_device(self.device)
        table, classes = as_frame(X, "X"), encode_classes(y)
        groups = encode_sensitive(sensitive_features, self.sensitive_kernel)
        check_lengths(X=table, y=classes, sensitive_features=groups)
        warn_if_reordered(X, y, sensitive_features)
        problem = Problem.of(
            classes,
            groups,
            notion=self.notion,
            positive=positive_class(classes.names, self.pos_label),
            sensitive_kernel=self.sensitive_kernel,
            device=device,
        )
        coder = TableCoder.fit(table)
        rows = Rows.of(coder(table), classes.codes, groups.codes, device)

        def build() -> DataSpace:
            extractor = TableExtractor(
                coder.n_tokens, coder.n_numbers, hidden=self.hidden, width=self.width
            )
            return SPACES[self.space](
                extractor,
                problem,
                lam=self.lam,
                rff_dim=self.rff_dim,
                gamma=self.gamma,
                solve=self.solve,
            )

        model = train(build, rows, schedule, self.seed)
        self.probe_ = Probe.fit(model.represent(rows), classes.codes, seed=self.seed)
        self.model_, self.coder_, self.groups_ = model, coder, groups.names
        self.classes_ = pd.Series(classes.names).to_numpy()
        self.n_features_in_ = table.shape[1]
        return self

    def transform(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> np.ndarray:
        """The fair representation Z, with a column for each class but one."""
        check_is_fitted(self)
        table = as_frame(X, "X")
        classes: Codes = np.zeros(len(table), dtype=np.int64)
        groups = classes  # placeholders, which the data space never reads
        if self.model_.sees_labels:
            if y is None or sensitive_features is None:
                raise ValueError("With space='label', pass y and sensitive_features beside X.")
            classes = recode_classes(y, tuple(self.classes_.tolist()), "y")
            groups = recode_sensitive(sensitive_features, self.groups_, self.sensitive_kernel)
            check_lengths(X=table, y=classes, sensitive_features=groups)
        return self.model_.represent(
            Rows.of(self.coder_(table), classes, groups, self.model_.mean.device)
        )

    def fit_transform(self, X: Any, y: Any, *, sensitive_features: Any) -> np.ndarray:
        self.fit(X, y, sensitive_features=sensitive_features)
        return self.transform(X, y, sensitive_features=sensitive_features)

    def predict_proba(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> np.ndarray:
        z = np.asarray(self.transform(X, y, sensitive_features=sensitive_features))
        return softmax(self.probe_.logits(z), axis=1)

    def predict(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> np.ndarray:
        chances = self.predict_proba(X, y, sensitive_features=sensitive_features)
        return self.classes_[chances.argmax(axis=1)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"z{index}" for index in range(len(self.classes_) - 1)], dtype=object)
