"""The public functions: the unfairness of predictions, and the two limits."""

from collections.abc import Sequence
from typing import Any

from ufate.api.fitting import fit_arrays, warn_of_left_out_groups
from ufate.api.tradeoff import Tradeoff
from ufate.checks import listing
from ufate.frontier.curve import Curve
from ufate.frontier.options import Options, Payoffs
from ufate.frontier.ordered import counts_under
from ufate.frontier.ordered_lst import oracles_of
from ufate.inputs.arrays import table_of_arrays
from ufate.inputs.builder import make_audited
from ufate.inputs.frames import check_aligned
from ufate.inputs.predictions import label_codes, numbers_of
from ufate.inputs.split import TEST_SHARE
from ufate.metrics.strata import MIN_RELIABLE_ROWS
from ufate.notes import add_note
from ufate.posterior.crossfit import HALVED, FitSettings
from ufate.runtime import one_thread


def unfairness(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = Options.gap,
    utility: str | Payoffs = "accuracy",
    reference: Any = None,
    min_group: float = Options.min_group,
    favorable: Any = None,
    separately: bool = False,
    pos_label: Any = None,
    groups: Sequence[Any] | None = None,
    sample_weight: Any = None,
    clusters: Any = None,
) -> float:
    """The unfairness of predicted labels, as a fraction.

    Args:
        y_true: The true labels, of any type.
        y_pred: The predicted labels. Scores are refused, unless the utility is "squared".
        sensitive_features: The groups. Several columns mean their intersection.
        notion: "dp" (demographic parity), "eo" (equal opportunity), "eoo" (equalised odds) or
            "fpr" (equal false-positive rates).
        gap: How the groups' rates are compared: "max" (the default) or "mean" over pairs, their
            "std", or "ratio", which is 1 − the lowest rate of the positive decision / the highest.
        pos_label: The positive class, which "eo", "fpr" and "ratio" need unless it is evident.
        favorable: The decision that people want. Under "dp" a ratio is of its rate. Against a
            reference, a ratio then counts only the direction that harms, and otherwise both.
        separately: Compare each sensitive column's groups on their own, and take the largest gap.
        reference: The group to compare each other with, in place of all pairs, or a dict of one
            for each column.
        min_group: A group with fewer rows than this in a stratum is left out of the gap there,
            with a warning. By default 30. Under 1, it is a share of all the rows.
        groups: Use only the rows of these groups.
        sample_weight: A survey weight for each row.
        clusters: Rows that belong together. They widen intervals, and never change a gap.
        utility: With "squared", predictions are numbers, and the gap is the largest over all
            cut-offs.

    Example:
        >>> group = ["a"] * 50 + ["b"] * 50
        >>> hired = [1] * 25 + [0] * 25 + [1] * 10 + [0] * 40
        >>> round(unfairness([0, 1] * 50, hired, sensitive_features=group, notion="dp"), 2)
        0.3
    """
    options = Options.of(
        notions=[notion],
        gap=gap,
        utility=utility,
        reference=reference,
        min_group=min_group,
        favorable=favorable,
        separately=separately,
    )
    check_aligned({"y_true": y_true, "y_pred": y_pred})
    table, spec = table_of_arrays(
        y_true,
        sensitive_features,
        predictions={"y_pred": y_pred},
        pos_label=pos_label,
        groups=groups,
        sample_weight=sample_weight,
        clusters=clusters,
    )
    task, predictions, _ = make_audited(table, options.applied_to(spec))
    options.utility_of(task)  # which refuses payoffs for other classes
    warn_of_left_out_groups(task, options)
    rows, (resolved,) = task.rows("all"), options.notions_of(task)
    decisions: Any
    if options.numeric:
        decisions = numbers_of(predictions["y_pred"], task, rows)
    else:
        fix = "Threshold any scores first, and give the labels as y_true has them."
        decisions = label_codes(predictions["y_pred"], task.target.labels, fix=fix)
    counts = counts_under(resolved, task, rows, decisions)
    if resolved.gap == "ratio" and resolved.selects_nobody(counts):
        add_note("The model selects nobody, so it has no ratio. It counts as wholly unfair.")
        return 1.0
    return resolved.unfairness(counts)


def label_space_tradeoff(
    y: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = Options.gap,
    utility: str | Payoffs = "accuracy",
    max_selection: float | None = None,
    reference: Any = None,
    min_group: float = Options.min_group,
    favorable: Any = None,
    separately: bool = False,
    pos_label: Any = None,
    groups: Sequence[Any] | None = None,
    sample_weight: Any = None,
    clusters: Any = None,
) -> Tradeoff:
    """The exact LST of these rows: no classifier scored on them can lie above it.

    The arguments are as for `Study.fit`.

    Example:
        >>> group = ["a"] * 50 + ["b"] * 50
        >>> y = [1] * 40 + [0] * 10 + [1] * 20 + [0] * 30
        >>> lst = label_space_tradeoff(y, sensitive_features=group, notion="dp")
        >>> round(float(lst.accuracy_at(0)), 3), float(lst.accuracy_at(0.4))
        (0.8, 1.0)
    """
    options = Options.of(
        notions=[notion],
        gap=gap,
        utility=utility,
        max_selection=max_selection,
        reference=reference,
        min_group=min_group,
        favorable=favorable,
        separately=separately,
    )
    table, spec = table_of_arrays(
        y,
        sensitive_features,
        pos_label=pos_label,
        groups=groups,
        sample_weight=sample_weight,
        clusters=clusters,
    )
    task = make_audited(table, options.applied_to(spec)).task
    options.check(task)
    warn_of_left_out_groups(task, options)
    oracles = oracles_of(task, "all", options.notions_of(task)[0], options.utility_of(task))
    return _tradeoff(oracles.tradeoff())


def data_space_tradeoff(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    notion: str,
    gap: str = Options.gap,
    utility: str | Payoffs = "accuracy",
    max_selection: float | None = None,
    reference: Any = None,
    min_group: float = Options.min_group,
    favorable: Any = None,
    separately: bool = False,
    pos_label: Any = None,
    groups: Sequence[Any] | None = None,
    sample_weight: Any = None,
    clusters: Any = None,
    scores: Any = None,
    test_rows: Any = TEST_SHARE,
    seed: int = FitSettings.seed,
    n_jobs: int = FitSettings.n_jobs,
    thorough: bool = False,
) -> Tradeoff:
    """The best utility that a classifier reaches from X alone, within each level of unfairness.

    It is the `dst` of `Study.fit` with the same arguments, without the time for a study's tables.

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> group = rng.integers(2, size=2000)
        >>> skill = rng.normal(size=2000) + group
        >>> X = np.column_stack([skill + rng.normal(0, 0.5, 2000), group])
        >>> dst = data_space_tradeoff(X, skill > 0.5, sensitive_features=group, notion="dp")
        >>> print(f"{dst.best.accuracy:.1f}", dst.cost_at(0).low > 0)
        0.9 True
        >>> dst.classifier(max_unfairness=0.2).predict([[3.0, 0], [-3.0, 1]])
        array([ True, False])
    """
    tradeoffs = data_space_tradeoffs(
        X,
        y,
        sensitive_features=sensitive_features,
        notions=[notion],
        gap=gap,
        utility=utility,
        max_selection=max_selection,
        reference=reference,
        min_group=min_group,
        favorable=favorable,
        separately=separately,
        pos_label=pos_label,
        groups=groups,
        sample_weight=sample_weight,
        clusters=clusters,
        scores=scores,
        test_rows=test_rows,
        seed=seed,
        n_jobs=n_jobs,
        thorough=thorough,
    )
    return tradeoffs[notion]


def data_space_tradeoffs(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    notions: str | Sequence[str] | None = None,
    gap: str = Options.gap,
    utility: str | Payoffs = "accuracy",
    max_selection: float | None = None,
    reference: Any = None,
    min_group: float = Options.min_group,
    favorable: Any = None,
    separately: bool = False,
    pos_label: Any = None,
    groups: Sequence[Any] | None = None,
    sample_weight: Any = None,
    clusters: Any = None,
    scores: Any = None,
    test_rows: Any = TEST_SHARE,
    seed: int = FitSettings.seed,
    n_jobs: int = FitSettings.n_jobs,
    thorough: bool = False,
) -> dict[str, Tradeoff]:
    """`data_space_tradeoff` for several `notions`, at little more than the cost of one.

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> X, group = rng.normal(size=(1000, 2)), rng.integers(2, size=1000)
        >>> list(data_space_tradeoffs(X, X.sum(axis=1) > group, sensitive_features=group))
        ['dp', 'eo', 'eoo']
    """
    options = Options.of(
        notions=notions,
        gap=gap,
        utility=utility,
        max_selection=max_selection,
        reference=reference,
        min_group=min_group,
        favorable=favorable,
        separately=separately,
    )
    frontier = fit_arrays(
        X,
        y,
        sensitive_features,
        options,
        FitSettings(seed, n_jobs, thorough),
        [HALVED],
        pos_label=pos_label,
        groups=groups,
        sample_weight=sample_weight,
        clusters=clusters,
        scores=scores,
        test_rows=test_rows,
    )
    with one_thread():
        return {name: _tradeoff(rules.tradeoff("all")) for name, rules in frontier.rules.items()}


def _tradeoff(curve: Curve) -> Tradeoff:
    if curve.small_groups:
        add_note(
            f"Under {curve.notion.name!r} the groups {listing(curve.small_groups)} have fewer than "
            f"{MIN_RELIABLE_ROWS} scored rows, overall or in some class. Their rates are noisy, "
            "and raise the least unfairness that can be resolved."
        )
    return Tradeoff(curve)
