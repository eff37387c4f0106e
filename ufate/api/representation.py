"""U-FaTE as a scikit-learn estimator."""

from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ufate.api.estimators import TableEstimator
from ufate.checks import check_choice, check_lengths, check_whole
from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.encoder import TableEncoder
from ufate.inputs.features import FeatureParser
from ufate.inputs.frames import check_aligned
from ufate.inputs.labels import recode_classes, recode_groups, recode_levels
from ufate.methods.device import choose_device
from ufate.methods.extractors import TableExtractor
from ufate.methods.kernel.problem import Problem, is_continuous
from ufate.methods.probe import Probe
from ufate.methods.rows import Rows
from ufate.methods.training import Schedule, train
from ufate.methods.u_fate import DataSpace, LabelSpace
from ufate.metrics.labels import Codes

SPACES = {"data": DataSpace, "label": LabelSpace}


class UFaTE(TransformerMixin, ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """The paper's end-to-end model on a table: an extractor, a fair encoder and a probe.

    X is read as by `Study.fit`. Each categorical column gets an embedding.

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
        epochs, batch_size, learning_rate, weight_decay: For AdamW, on a cosine schedule. Without
            a batch size there are 80 steps an epoch, of 32 to 512 rows.
        seed: Fixes every random draw.
        device: "cpu", "cuda" or "auto".

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> X, group = rng.normal(size=(1000, 3)), rng.integers(2, size=1000)
        >>> model = UFaTE(lam=0.5).fit(X, X[:, 0] > 0, sensitive_features=group)
        >>> model.transform(X).shape, model.score(X, X[:, 0] > 0) > 0.9
        ((1000, 1), True)
    """

    # A Pipeline's `fit_transform` needs the same request of `transform` as of `fit`.
    __metadata_request__transform: ClassVar = {"sensitive_features": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}
    __metadata_request__predict_proba: ClassVar = {"sensitive_features": True}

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
        batch_size: int | None = None,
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
        schedule = Schedule(self.epochs, self.batch_size, self.learning_rate, self.weight_decay)
        device = choose_device(self.device)
        inputs = self._fit_inputs(X, y, sensitive_features=sensitive_features)
        continuous = is_continuous(self.sensitive_kernel)
        task = task_of_arrays(
            **inputs, test_rows=0, pos_label=self.pos_label, continuous=continuous
        )
        problem = Problem.of(task, self.notion, self.sensitive_kernel, device)
        encoder = TableEncoder.fit(task.features)
        rows = Rows.of(encoder(task.features), task.y.codes, task.s.codes, device)

        def build() -> DataSpace:
            extractor = TableExtractor(
                encoder.n_tokens, encoder.n_numbers, hidden=self.hidden, width=self.width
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
        self.probe_ = Probe.fit(model.represent(rows), task.y.codes, seed=self.seed)
        self.model_ = model
        self.encoder_ = encoder
        self.parser_ = cast(FeatureParser, task.parser)
        self.groups_ = task.s.names
        self.sensitive_columns_ = task.sensitive_columns
        self.classes_ = pd.Series(task.y.names).to_numpy()
        return self

    def transform(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> np.ndarray:
        """The fair representation Z, with a column for each class but one."""
        check_is_fitted(self)
        table = self.parser_.of_arrays(self._table(X, reset=False))
        classes: Codes = np.zeros(len(table), dtype=np.int64)
        groups = classes  # placeholders, which the data space never reads
        if self.model_.sees_labels:
            if y is None or sensitive_features is None:
                raise ValueError("With space='label', pass y and sensitive_features beside X.")
            check_aligned({"X": X, "y": y, "sensitive_features": sensitive_features})
            classes = recode_classes(y, tuple(self.classes_.tolist()))
            if self.sensitive_kernel == "gaussian":
                groups = recode_levels(sensitive_features, self.groups_)
            else:
                groups = recode_groups(sensitive_features, self.groups_, self.sensitive_columns_)
            check_lengths(X=table, y=classes, sensitive_features=groups)
        rows = Rows.of(self.encoder_(table), classes, groups, self.model_.mean.device)
        return self.model_.represent(rows)

    def fit_transform(self, X: Any, y: Any, *, sensitive_features: Any) -> np.ndarray:
        self.fit(X, y, sensitive_features=sensitive_features)
        return self.transform(X, y, sensitive_features=sensitive_features)

    def predict_proba(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> np.ndarray:
        z = np.asarray(self.transform(X, y, sensitive_features=sensitive_features))
        return softmax(self.probe_.logits(z), axis=1)

    def predict(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> np.ndarray:
        proba = self.predict_proba(X, y, sensitive_features=sensitive_features)
        return self.classes_[proba.argmax(axis=1)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        # The mixin checks `input_features` against the fit's.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"z{index}" for index in range(len(self.classes_) - 1)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
